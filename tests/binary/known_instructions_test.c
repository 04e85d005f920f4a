/* What a decoder remembers must be what Capstone would say. A new decoder remembers nothing. */
#include "binary/disasm/instruction_decoder.h"

#include "base/memory.h"
#include "binary/elf/elf_image.h"
#include "support/check.h"

static struct instruction_decoder *create_decoder(enum assembly_syntax syntax)
{
    struct instruction_decoder *decoder = NULL;
    assert_ok(instruction_decoder_create("x86_64", syntax, &decoder));
    return decoder;
}

static void check_instruction(struct instruction_decoder *used, enum assembly_syntax syntax, struct slice code,
                              uint64_t address)
{
    CLEANUP(instruction_decoder_destroy_at) struct instruction_decoder *fresh = create_decoder(syntax);
    struct decoded_instruction expected = instruction_decode(fresh, code, address);
    struct decoded_instruction found = instruction_decode(used, code, address);
    assert_int_equal(found.size, expected.size);
    assert_int_equal(found.target, expected.target);
    assert_string_equal(found.mnemonic ?: "", expected.mnemonic ?: "");
    assert_string_equal(found.operands ?: "", expected.operands ?: "");
}

/* From every byte, so that much of it is what no compiler writes. */
static void check_code(struct slice code, uint64_t address)
{
    for (enum assembly_syntax syntax = SYNTAX_INTEL; syntax <= SYNTAX_ATT; syntax++) {
        CLEANUP(instruction_decoder_destroy_at) struct instruction_decoder *used = create_decoder(syntax);
        for (size_t offset = 0; offset < code.size; offset++)
            check_instruction(used, syntax, slice_skip(code, offset), address + offset);
    }
}

static void remembers_real_code(UNUSED void **state)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    assert_ok(elf_image_open("/proc/self/exe", &image));
    const struct elf_section *text = elf_image_find_section(image, ".text");
    check_code(slice_take(text->bytes, 10000), text->address);
}

/* jne, call, je, loop, xbegin, bnd jmp, a push, and a call that is cut short. */
static void does_not_repeat_a_target(UNUSED void **state)
{
#define BRANCHES "\x75\xfe\xe8\xf0\xff\xff\xff\x0f\x84\x01\0\0\0\xe2\x05\xc7\xf8\x01\0\0\0\xf2\xe9\x01\0\0\0\x6a\x20"
    const uint64_t addresses[] = {0, 0x1000, INT32_MAX - 40, UINT64_C(1) << 40, UINT64_MAX - 40};
    for (size_t i = 0; i < ARRAY_COUNT(addresses); i++)
        check_code(SLICE(BRANCHES BRANCHES BRANCHES "\xe8\x01"), addresses[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(remembers_real_code),
                                       cmocka_unit_test(does_not_repeat_a_target)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "binary/disasm/instruction_decoder.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "base/memory.h"
#include "binary/elf/elf_image.h"
#include "support/check.h"

static void sizes_and_targets_need_no_text(UNUSED void **state)
{
    Dl_info libc;
    assert_true(dladdr((void *)gnu_get_libc_version, &libc));
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    CLEANUP(instruction_decoder_destroy_at) struct instruction_decoder *full = NULL, *quick = NULL;
    assert_null(elf_image_open(libc.dli_fname, &image));
    assert_null(instruction_decoder_create("", SYNTAX_INTEL, &full));
    assert_null(instruction_decoder_create("", SYNTAX_NONE, &quick));

    const struct elf_section *text = elf_image_find_section(image, ".text");
    size_t compared = 0, targets = 0;
    for (size_t at = 0; at < text->bytes.size;) {
        struct slice code = slice_skip(text->bytes, at);
        struct decoded_instruction found = instruction_decode(quick, code, text->address + at);
        struct decoded_instruction expected = instruction_decode(full, code, text->address + at);
        if (expected.mnemonic && (found.size != expected.size || found.target != expected.target))
            fail_msg("%s %s at %#zx", expected.mnemonic, expected.operands, (size_t)text->address + at);
        compared += expected.mnemonic != NULL;
        targets += expected.target != 0;
        at += MAX(found.size, 1U);
    }
    assert_true(compared > 100000 && targets > 10000);
}

static void an_instruction_that_is_cut_short_has_no_size(UNUSED void **state)
{
    CLEANUP(instruction_decoder_destroy_at) struct instruction_decoder *quick = NULL;
    assert_null(instruction_decoder_create("x86_64", SYNTAX_NONE, &quick));
    struct slice call = {"\xe8\xf0\xff\xff\xff", 5};
    assert_int_equal(instruction_decode(quick, call, 0x1000).target, 0xff5);
    assert_int_equal(instruction_decode(quick, slice_take(call, 4), 0x1000).size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_and_targets_need_no_text),
        cmocka_unit_test(an_instruction_that_is_cut_short_has_no_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

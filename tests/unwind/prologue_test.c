/* The rule at a call in a function that has no table and never returns, on x86-64 code that is made up here. */
#include "base/buffer.h"
#include "support/check.h"
#include "unwind/infer.h"

enum { LOAD_ADDRESS = 0x400000, STACK_ADDRESS = 0x7000000, NO_RULE = 0 };

#define PUSH_RBX "\x53"
#define PUSH_RBP "\x55"
#define POP_RBX "\x5b"
#define SUBTRACT(bytes) "\x48\x83\xec" bytes
#define CALL "\xff\xd0"
#define RETURN "\xc3"
#define TRAP "\x0f\x0b"

static bool read_code(void *context, const struct code_region *region, uint64_t address, void *bytes, size_t size)
{
    memcpy(bytes, (const char *)context + (address - region->start), size);
    return true;
}

/* The size of the frame, with its return address, where the two pieces of code meet. */
static int32_t frame_between(const char *before, const char *after)
{
    AUTO_FREE char *code = string_printf("%s%s", before, after);
    struct code_region region = {LOAD_ADDRESS, LOAD_ADDRESS + strlen(code)};
    region.cfi = cfi_table_create(&(struct cfi_sections){0}, &cpu_x86_64);
    struct code_source source = {.cpu = &cpu_x86_64, .read = read_code, .context = code};
    struct registers registers = {0};
    registers_set(&registers, cpu_x86_64.pc, LOAD_ADDRESS + strlen(before));
    registers_set(&registers, cpu_x86_64.sp, STACK_ADDRESS);
    struct walker walker;
    walker_init(&walker, &source, &registers, (struct stack_copy){0});
    walker.region = &region;
    walker.interrupted = false;
    union rule_storage storage;
    const struct cfi_rule *rule = infer_rule(&walker, &storage);
    int32_t size = rule ? rule->cfa_operand : NO_RULE;
    cfi_table_destroy(region.cfi);
    return size;
}

static void the_whole_prologue_counts(UNUSED void **state)
{
    assert_int_equal(frame_between(PUSH_RBP PUSH_RBX SUBTRACT("\x18") CALL CALL, TRAP), 48);
}

static void the_function_before_does_not(UNUSED void **state)
{
    assert_int_equal(frame_between(PUSH_RBP PUSH_RBX SUBTRACT("\x08") RETURN PUSH_RBX CALL, TRAP), 16);
    assert_int_equal(frame_between(SUBTRACT("\x10") CALL PUSH_RBX CALL, TRAP), 16);
}

static void nor_does_the_return_of_the_next(UNUSED void **state)
{
    assert_int_equal(frame_between(SUBTRACT("\x28") CALL, CALL PUSH_RBX CALL POP_RBX RETURN), 48);
}

static void pushed_arguments_are_no_prologue(UNUSED void **state)
{
    assert_int_equal(frame_between(SUBTRACT("\x08") PUSH_RBX CALL, TRAP), NO_RULE);
}

static void a_prologue_out_of_sight_gives_no_rule(UNUSED void **state)
{
    assert_int_equal(frame_between(CALL CALL, TRAP), NO_RULE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_whole_prologue_counts),
        cmocka_unit_test(the_function_before_does_not),
        cmocka_unit_test(nor_does_the_return_of_the_next),
        cmocka_unit_test(pushed_arguments_are_no_prologue),
        cmocka_unit_test(a_prologue_out_of_sight_gives_no_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The search through machine code, on Arm instructions that are made up here. */
#include "support/check.h"
#include "unwind/cpu.h"

enum { LOAD_ADDRESS = 0x400000, PAGE_WORDS = 1024, BUDGET = 8 };

#define A64_RETURN UINT32_C(0xd65f03c0)

static uint32_t code[2 * PAGE_WORDS];

static bool read_code(UNUSED void *context, const struct code_region *region, uint64_t address, void *bytes,
                      size_t size)
{
    memcpy(bytes, (const char *)code + (address - region->start), size);
    return true;
}

static uint32_t jump(size_t from, size_t to)
{
    return 0x14000000 | ((uint32_t)(to - from) & 0x3ffffff);
}

/* cbz x0 */
static uint32_t branch(size_t from, size_t to)
{
    return 0xb4000000 | ((uint32_t)(to - from) & 0x7ffff) << 5;
}

/* Two places jump to each other, and the way to the return waits behind them. If they shared a slot in the table of
 * visited targets, the loop would use up the budget. */
static void test_a_loop_across_pages_is_entered_once(UNUSED void **state)
{
    struct code_region region = {LOAD_ADDRESS, LOAD_ADDRESS + sizeof code};
    struct code_source source = {.cpu = &cpu_aarch64, .read = read_code};
    size_t first = PAGE_WORDS - 1;
    code[first - 2] = A64_RETURN;
    code[first - 1] = branch(first - 1, first - 2);
    for (size_t second = PAGE_WORDS; second < first + PAGE_WORDS; second++) {
        code[first] = jump(first, second);
        code[second] = jump(second, first);
        struct code_reader reader = {&source, &region};
        union rule_storage storage;
        assert_true(cpu_aarch64.derive_rule(&reader, LOAD_ADDRESS + 4 * (first - 1), false, BUDGET, &storage));
        assert_int_equal(storage.rule.cfa_register, cpu_aarch64.sp);
        assert_int_equal(storage.rule.cfa_operand, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_loop_across_pages_is_entered_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

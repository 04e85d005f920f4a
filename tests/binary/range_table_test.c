#include "binary/names/range_table.h"

#include "support/check.h"

static void check_against_a_scan(const range_table *table, uint64_t address)
{
    const struct range_entry *found = range_table_find(table, address);
    for (size_t i = table->count; i--;) {
        if (address < table->items[i].start || address >= table->items[i].end)
            continue;
        assert_ptr_equal(found, &table->items[i]);
        found = range_table_find_next(found, address);
    }
    assert_null(found);
}

static void finds_every_range_that_holds_an_address(UNUSED void **state)
{
    const uint64_t base = UINT64_C(0x7fffffffff00);
    uint64_t seed = 1;
    for (uint32_t count = 0; count < 400; count = count * 2 + 1) {
        CLEANUP(vector_deinit) range_table table = {0};
        for (uint32_t id = 0; id < count; id++) {
            uint64_t start = base + random_next(&seed) % 1000;
            range_table_add(&table, start, start + 1 + random_next(&seed) % (id % 10 ? 5 : 300), id);
        }
        range_table_sort(&table);
        assert_int_equal(table.count, count);
        for (size_t i = 1; i < table.count; i++) {
            const struct range_entry *a = &table.items[i - 1], *b = a + 1;
            assert_true(a->start < b->start || (a->start == b->start && a->id < b->id));
        }
        for (uint64_t address = base - 1; address < base + 1301; address++)
            check_against_a_scan(&table, address);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_every_range_that_holds_an_address)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

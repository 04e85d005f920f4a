#include "record/engines/perf/period_ledger.h"
#include "support/check.h"

static int64_t add(struct period_ledger *ledger, uint64_t event_id, uint64_t stream_id, int64_t period)
{
    period_ledger_add(ledger, event_id, stream_id, &period);
    return period;
}

static int64_t read_count(const void *counts, uint64_t event_id)
{
    return ((const int64_t *)counts)[event_id];
}

static void a_sample_stands_for_the_period_before_it_in_its_stream(UNUSED void **state)
{
    CLEANUP(period_ledger_deinit) struct period_ledger ledger = {0};
    assert_int_equal(add(&ledger, 0, 10, 15), 1);
    assert_int_equal(add(&ledger, 0, 11, 4), 1);
    assert_int_equal(add(&ledger, 0, 10, 3000), 15);
    assert_int_equal(add(&ledger, 0, 11, 320), 4);
    assert_int_equal(add(&ledger, 0, 10, 400), 3000);
}

static void the_rest_of_each_count_is_shared_in_full(UNUSED void **state)
{
    CLEANUP(period_ledger_deinit) struct period_ledger ledger = {0};
    add(&ledger, 0, 10, 20);
    add(&ledger, 0, 10, 3000);
    add(&ledger, 1, 11, 50);
    add(&ledger, 0, 12, 1000);
    add(&ledger, 2, 13, 7);
    period_ledger_settle(&ledger, read_count, (const int64_t[]){22 + 101, 1 + 30, 0});
    assert_int_equal(ledger.streams.items[0].unsampled, 75);
    assert_int_equal(ledger.streams.items[1].unsampled, 30);
    assert_int_equal(ledger.streams.items[2].unsampled, 26);
    assert_int_equal(ledger.streams.items[3].unsampled, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_stands_for_the_period_before_it_in_its_stream),
        cmocka_unit_test(the_rest_of_each_count_is_shared_in_full),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

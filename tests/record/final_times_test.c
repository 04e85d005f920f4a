#include "base/clock.h"
#include "record/engines/perf/final_times.h"
#include "support/check.h"

enum { CPUS = 3 };

static int64_t report(final_times *sums, uint32_t tid, uint32_t shard, int64_t time_ns, int64_t cpu_ns)
{
    return final_times_add(sums, (struct final_time){tid, shard, time_ns, cpu_ns, CPUS - 1});
}

static void an_event_that_follows_its_thread_tells_all(UNUSED void **state)
{
    CLEANUP(vector_deinit) final_times sums = {0};
    assert_int_equal(final_times_add(&sums, (struct final_time){.tid = 7, .cpu_ns = 30}), 30);
    assert_int_equal(sums.count, 0);
}

static void threads_and_sets_of_events_are_summed_apart(UNUSED void **state)
{
    CLEANUP(vector_deinit) final_times sums = {0};
    for (int64_t cpu = 0; cpu < CPUS; cpu++) {
        bool is_last = cpu == CPUS - 1;
        assert_int_equal(report(&sums, 7, 1, cpu, 10 + cpu), is_last ? 33 : -1);
        assert_int_equal(report(&sums, 7, 2, cpu, 10 + cpu), is_last ? 33 : -1);
        assert_int_equal(report(&sums, 8, 1, cpu, 100 * cpu), is_last ? 300 : -1);
    }
    assert_int_equal(sums.count, 0);
}

static void what_a_lost_report_left_is_not_given_to_the_next_thread(UNUSED void **state)
{
    CLEANUP(vector_deinit) final_times sums = {0};
    assert_int_equal(report(&sums, 7, 1, 0, 500), -1);
    assert_int_equal(report(&sums, 7, 1, 1, 500), -1);
    assert_int_equal(report(&sums, 8, 1, 2, 500), -1);
    for (int64_t cpu = 0; cpu < CPUS; cpu++)
        assert_int_equal(report(&sums, 7, 1, NS_PER_SECOND + cpu, 1), cpu == CPUS - 1 ? CPUS : -1);
    assert_int_equal(sums.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_event_that_follows_its_thread_tells_all),
        cmocka_unit_test(threads_and_sets_of_events_are_summed_apart),
        cmocka_unit_test(what_a_lost_report_left_is_not_given_to_the_next_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/engines/perf/thread_filter.h"
#include "support/check.h"

static bool accepts(const struct thread_filter *filter, uint32_t pid, uint32_t tid, int64_t time_ns)
{
    return thread_filter_accepts(filter, (struct task_moment){pid, tid, time_ns});
}

static void a_thread_counts_until_its_exit_in_whichever_order_they_are_told(UNUSED void **state)
{
    CLEANUP(thread_filter_deinit) struct thread_filter filter = {0};
    thread_filter_note(&filter, (struct task_moment){5, 6, 200}, true);
    thread_filter_note(&filter, (struct task_moment){5, 6, 100}, false);
    assert_true(accepts(&filter, 5, 6, 150));
    assert_false(accepts(&filter, 5, 6, 201));
    assert_false(accepts(&filter, 6, 6, 150));

    /* Another thread calls exec, and takes over the tid. */
    thread_filter_note(&filter, (struct task_moment){5, 6, 300}, false);
    assert_true(accepts(&filter, 5, 6, 400));
}

static void only_threads_that_ended_before_the_last_sweep_are_forgotten(UNUSED void **state)
{
    CLEANUP(thread_filter_deinit) struct thread_filter filter = {0};
    thread_filter_note(&filter, (struct task_moment){5, 5, 100}, false);
    thread_filter_note(&filter, (struct task_moment){5, 6, 200}, true);
    thread_filter_sweep(&filter, 10 * NS_PER_SECOND);
    assert_true(accepts(&filter, 5, 6, 150));
    thread_filter_sweep(&filter, 20 * NS_PER_SECOND);
    assert_int_equal(filter.threads.count, 1);
    assert_true(accepts(&filter, 5, 5, 30 * NS_PER_SECOND));
}

static void after_a_loss_a_pid_that_a_stranger_has_taken_is_dropped(UNUSED void **state)
{
    uint32_t pid = (uint32_t)getpid(), parent = (uint32_t)getppid();
    CLEANUP(thread_filter_deinit) struct thread_filter filter = {.start_ns = clock_now_ns()};
    thread_filter_note(&filter, (struct task_moment){pid, pid, 1}, false);
    thread_filter_note(&filter, (struct task_moment){parent, parent, clock_now_ns()}, false);
    thread_filter_recover(&filter);
    assert_false(accepts(&filter, pid, pid, clock_now_ns()));
    assert_true(accepts(&filter, parent, parent, clock_now_ns()));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_counts_until_its_exit_in_whichever_order_they_are_told),
        cmocka_unit_test(only_threads_that_ended_before_the_last_sweep_are_forgotten),
        cmocka_unit_test(after_a_loss_a_pid_that_a_stranger_has_taken_is_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "base/clock.h"
#include "profile/builder.h"
#include "record/core/cpu_accounting.h"
#include "support/check.h"

#define MS NS_PER_MS
enum { THREAD_COUNT = 4, PID = 1 };

/* Tids count from 1. The clock 0 is the process's. A clock of -1 belongs to a thread that is gone. */
struct world {
    struct profile *profile;
    struct cpu_accounting *accounting;
    struct thread_clock clocks[THREAD_COUNT + 1];
    int64_t events_ns;
    stack_id work, other_work;
};

static bool read_clock(void *context, UNUSED uint32_t pid, uint32_t tid, struct thread_clock *clock)
{
    struct world *world = context;
    *clock = world->clocks[tid];
    return clock->cpu_ns >= 0;
}

static int64_t read_time_so_far(void *context, UNUSED uint32_t tid)
{
    return ((const struct world *)context)->events_ns;
}

static int set_up(void **state)
{
    struct world *world = *state = memory_new(struct world);
    struct profile *profile = world->profile = profile_create();
    world->accounting = cpu_accounting_create(profile);
    for (uint32_t tid = 1; tid <= THREAD_COUNT; tid++)
        profile_add_thread(profile, (struct thread){.pid = PID, .tid = tid});
    world->work = profile_intern_stack(profile, 0, profile_intern_frame(profile, 0, SLICE("work")));
    world->other_work = profile_intern_stack(profile, 0, profile_intern_frame(profile, 0, SLICE("other")));
    return 0;
}

static int tear_down(void **state)
{
    struct world *world = *state;
    cpu_accounting_destroy(world->accounting);
    profile_destroy(world->profile);
    memory_free(world);
    return 0;
}

static struct world *open_world(void **state, bool charge_unsampled)
{
    struct world *world = *state;
    cpu_accounting_open(world->accounting, &(struct cpu_accounting_options){MS, charge_unsampled, read_clock, world});
    return world;
}

/* As root. */
static struct world *open_fully_sampled_world(void **state, size_t cpu_count)
{
    struct world *world = *state;
    cpu_accounting_open(world->accounting, &(struct cpu_accounting_options){MS, true, read_clock, world, cpu_count});
    return world;
}

/* Thread 1 has been born. */
static struct world *open_world_with_shared_timers(void **state, size_t sampled_cpus)
{
    struct world *world = *state;
    cpu_accounting_open(world->accounting, &(struct cpu_accounting_options){MS, true, read_clock, world, sampled_cpus,
                                                                            .shares_timers = true});
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    return world;
}

static void add_samples(struct world *world, thread_id thread, int count, int64_t each_ns)
{
    for (int i = 0; i < count; i++)
        cpu_accounting_add_time(world->accounting, (struct row){1, thread, world->work, each_ns, 1});
}

static void reconcile(struct world *world, enum reconcile_mode mode)
{
    cpu_accounting_read_clocks(world->accounting, mode);
    cpu_accounting_reconcile(world->accounting, mode, clock_now_ns());
}

static void end_thread(struct world *world, uint32_t tid, int64_t cpu_ns)
{
    world->clocks[tid].cpu_ns = -1;
    cpu_accounting_end_thread(world->accounting, tid, clock_now_ns() + cpu_ns, cpu_ns);
}

/* With a `stack` of 0, the time that no sample saw. */
static int64_t charged(const struct world *world, thread_id thread, stack_id stack)
{
    const struct metric *cpu = profile_find_metric(world->profile, "cpu");
    int64_t sum = 0;
    for (size_t i = 0; i < cpu->row_count; i++)
        if (cpu->threads[i] == thread && (stack ? cpu->stacks[i] == stack : metric_row_samples(cpu, i) == 0))
            sum += cpu->values[i];
    return sum;
}

static void unsampled_time_is_charged_as_it_goes_and_exactly_at_the_end(void **state)
{
    struct world *world = open_world(state, true);
    world->clocks[1].cpu_ns = 500 * MS;
    cpu_accounting_attach_thread(world->accounting, PID, 1, 1);
    cpu_accounting_add_time(world->accounting, (struct row){1, 1, world->work, MS, 1});
    world->clocks[1].cpu_ns = 503 * MS;
    reconcile(world, RECONCILE_RUNNING);
    assert_int_equal(charged(world, 1, 0), 0);

    world->clocks[1].cpu_ns = 600 * MS;
    reconcile(world, RECONCILE_RUNNING);
    assert_in_range(charged(world, 1, 0), 90 * MS, 99 * MS);
    end_thread(world, 1, 120 * MS);
    reconcile(world, RECONCILE_RUNNING);
    assert_int_equal(charged(world, 1, 0), 119 * MS);
}

static void paused_time_counts_for_nothing(void **state)
{
    struct world *world = open_world(state, true);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    world->clocks[1].cpu_ns = 70 * MS;
    end_thread(world, 2, 30 * MS);
    reconcile(world, RECONCILE_PAUSE);
    end_thread(world, 1, 75 * MS);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 5 * MS);
    assert_int_equal(charged(world, 2, 0), 0);
}

static void a_sample_longer_than_its_thread_is_not_counted_twice(void **state)
{
    struct world *world = open_world(state, true);
    for (uint32_t tid = 1; tid <= THREAD_COUNT; tid++) {
        cpu_accounting_start_thread(world->accounting, PID, tid, tid);
        if (tid == 1)
            cpu_accounting_add_time(world->accounting, (struct row){1, tid, world->work, MS, 1});
        end_thread(world, tid, MS / 2);
    }
    reconcile(world, RECONCILE_FULLY);
    assert_in_range(profile_find_metric(world->profile, "cpu")->total, 2 * MS - 10, 2 * MS);
}

static void time_that_a_hypervisor_took_is_not_charged_at_an_exit(void **state)
{
    struct world *world = open_fully_sampled_world(state, 2);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    add_samples(world, 1, 100, MS);
    end_thread(world, 1, 135 * MS);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, world->work), 100 * MS);
    assert_in_range(charged(world, 1, 0), 0, 5 * MS);
}

static void periods_that_were_begun_are_charged_at_an_exit(void **state)
{
    struct world *world = open_fully_sampled_world(state, 16);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    end_thread(world, 1, 15 * MS);

    /* Of a very deep stack, one sample stands for many periods. */
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    add_samples(world, 2, 2, 32 * MS);
    end_thread(world, 2, 95 * MS);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 15 * MS);
    assert_int_equal(charged(world, 2, 0), 31 * MS);
}

static void the_time_of_lost_samples_is_charged_at_an_exit(void **state)
{
    struct world *world = open_fully_sampled_world(state, 2);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    add_samples(world, 1, 100, MS);
    end_thread(world, 1, 135 * MS);
    cpu_accounting_note_loss(world->accounting);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 35 * MS);
}

static void a_thread_runs_no_longer_than_has_passed_since_its_clock_was_read(void **state)
{
    struct world *world = open_world(state, true);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    world->clocks[1].cpu_ns = 60000 * MS;
    int64_t before_ns = clock_now_ns();
    reconcile(world, RECONCILE_RUNNING);
    int64_t end_ns = clock_now_ns() + 100 * MS;
    cpu_accounting_end_thread(world->accounting, 1, end_ns, 66000 * MS);
    reconcile(world, RECONCILE_FULLY);
    assert_in_range(charged(world, 1, 0), 60100 * MS, 60010 * MS + end_ns - before_ns);
}

static void a_thread_that_calls_exec_takes_the_first_ones_tid(void **state)
{
    struct world *world = open_world(state, true);
    cpu_accounting_attach_thread(world->accounting, PID, 1, 1);
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    int64_t exec_ns = clock_now_ns();
    world->clocks[1].cpu_ns = 50 * MS;
    world->clocks[2].cpu_ns = -1;
    cpu_accounting_read_clocks(world->accounting, RECONCILE_RUNNING);
    cpu_accounting_end_thread(world->accounting, 1, exec_ns, 2 * MS);
    cpu_accounting_reconcile(world->accounting, RECONCILE_RUNNING, exec_ns);
    cpu_accounting_exec(world->accounting, PID, 3);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 2 * MS);
    assert_int_equal(charged(world, 3, 0), 50 * MS);
}

static void without_a_final_time_the_first_thread_does_not_get_that_of_an_exec(void **state)
{
    struct world *world = open_world(state, true);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    add_samples(world, 1, 2, MS);
    add_samples(world, 2, 50, MS);
    world->clocks[1].cpu_ns = 50 * MS;
    world->clocks[2].cpu_ns = -1;
    cpu_accounting_read_clocks(world->accounting, RECONCILE_RUNNING);
    cpu_accounting_end_thread(world->accounting, 1, clock_now_ns(), -1);
    cpu_accounting_exec(world->accounting, PID, 3);
    world->clocks[1].cpu_ns = 60 * MS;
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 0);
    assert_int_equal(charged(world, 3, 0), 10 * MS);
}

/* Thread 2 has taken over the tid, and two reconciliations come before the report of its exec. */
static struct world *open_world_in_an_exec(void **state, bool is_exit_reported)
{
    struct world *world = open_world(state, true);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    add_samples(world, 1, 2, MS);
    add_samples(world, 2, 50, MS);
    if (is_exit_reported)
        cpu_accounting_end_thread(world->accounting, 1, clock_now_ns() - 100 * MS, -1);
    else
        cpu_accounting_note_exec_call(world->accounting, PID, 2, false);
    world->clocks[1].cpu_ns = 50 * MS;
    world->clocks[2].cpu_ns = -1;
    reconcile(world, RECONCILE_RUNNING);
    reconcile(world, RECONCILE_RUNNING);
    world->clocks[1].cpu_ns = 60 * MS;
    return world;
}

static void an_exec_that_is_reported_late_counts_once(void **state)
{
    struct world *world = open_world_in_an_exec(state, true);
    cpu_accounting_exec(world->accounting, PID, 3);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 0);
    assert_int_equal(charged(world, 3, 0), 10 * MS);
}

static void an_exec_of_which_only_the_call_is_reported_counts_once(void **state)
{
    struct world *world = open_world_in_an_exec(state, false);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 0);
    assert_int_equal(charged(world, 2, 0), 10 * MS);
}

static void the_first_thread_does_not_get_the_time_of_an_unknown_caller_of_exec(void **state)
{
    struct world *world = open_world(state, true);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    cpu_accounting_end_thread(world->accounting, 1, clock_now_ns(), -1);
    world->clocks[1].cpu_ns = 50 * MS;
    cpu_accounting_read_clocks(world->accounting, RECONCILE_RUNNING);
    cpu_accounting_exec(world->accounting, PID, 3);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0) + charged(world, 3, 0), 0);
}

static void the_first_thread_keeps_its_time_if_an_exec_fails(void **state)
{
    struct world *world = open_world(state, true);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    cpu_accounting_note_exec_call(world->accounting, PID, 2, false);
    world->clocks[1].cpu_ns = 50 * MS;
    reconcile(world, RECONCILE_RUNNING);
    cpu_accounting_note_exec_call(world->accounting, PID, 2, true);
    end_thread(world, 2, 7 * MS);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 50 * MS);
    assert_int_equal(charged(world, 2, 0), 7 * MS);
}

static void a_first_thread_that_ends_before_the_others_is_charged_while_they_run(void **state)
{
    struct world *world = open_world(state, true);
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    cpu_accounting_end_thread(world->accounting, 1, clock_now_ns() - 100 * MS, -1);
    world->clocks[1].cpu_ns = 50 * MS;
    reconcile(world, RECONCILE_RUNNING);
    reconcile(world, RECONCILE_RUNNING);
    assert_int_equal(charged(world, 1, 0), 50 * MS);
}

static void what_a_process_uses_beyond_its_threads_goes_to_its_first(void **state)
{
    struct world *world = open_world(state, true);
    world->clocks[0].cpu_ns = 500 * MS;
    cpu_accounting_attach_process(world->accounting, PID);
    cpu_accounting_attach_thread(world->accounting, PID, 2, 2);
    world->clocks[0].cpu_ns = 700 * MS;
    reconcile(world, RECONCILE_PAUSE);

    add_samples(world, 2, 10, MS);
    end_thread(world, 2, 12 * MS);
    world->clocks[0].cpu_ns = 742 * MS;
    reconcile(world, RECONCILE_RUNNING);
    world->clocks[0].cpu_ns = -1;
    reconcile(world, RECONCILE_RUNNING);

    /* Another process has taken the pid. */
    world->clocks[0].cpu_ns = 9000 * MS;
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 2, 0), 2 * MS);
    assert_int_equal(charged(world, 1, 0), 30 * MS);
}

static void the_samples_of_a_shared_timer_are_fitted_to_the_clock(void **state)
{
    struct world *world = open_world_with_shared_timers(state, 2);
    add_samples(world, 1, 100, MS);
    world->clocks[1] = (struct thread_clock){80 * MS, .runs = 10000};
    reconcile(world, RECONCILE_RUNNING);
    assert_int_equal(charged(world, 1, world->work), 80 * MS);

    add_samples(world, 1, 100, MS);
    world->clocks[1] = (struct thread_clock){200 * MS, .runs = 20000};
    reconcile(world, RECONCILE_RUNNING);
    assert_int_equal(charged(world, 1, world->work), 200 * MS);

    add_samples(world, 1, 100, MS);
    end_thread(world, 1, 320 * MS);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, world->work), 320 * MS);
    assert_int_equal(charged(world, 1, 0), 0);
    assert_int_equal(cpu_accounting_count_runs(world->accounting), 20000);
}

static void what_chance_cannot_explain_stays_unsampled(void **state)
{
    struct world *world = open_world_with_shared_timers(state, 2);
    add_samples(world, 1, 100, MS);
    world->clocks[1] = (struct thread_clock){130 * MS, .runs = 1};
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, world->work), 104 * MS);
    assert_int_equal(charged(world, 1, 0), 26 * MS);

    add_samples(world, 1, 100, MS);
    world->clocks[1] = (struct thread_clock){250 * MS, .runs = 10000};
    cpu_accounting_note_loss(world->accounting);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, world->work), 204 * MS);
    assert_int_equal(charged(world, 1, 0), 46 * MS);
}

static void samples_in_user_mode_do_not_take_the_kernels_time(void **state)
{
    struct world *world = open_world_with_shared_timers(state, 0);
    add_samples(world, 1, 100, MS);
    world->clocks[1] = (struct thread_clock){120 * MS, .runs = 10000};
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, world->work), 100 * MS);
    assert_int_equal(charged(world, 1, 0), 20 * MS);
}

static void a_sample_that_the_clock_may_not_show_yet_keeps_its_value(void **state)
{
    struct world *world = open_world_with_shared_timers(state, 2);
    cpu_accounting_read_clocks(world->accounting, RECONCILE_FULLY);
    cpu_accounting_add_time(world->accounting, (struct row){clock_now_ns(), 1, world->work, MS, 1});
    cpu_accounting_reconcile(world->accounting, RECONCILE_FULLY, clock_now_ns());
    assert_int_equal(charged(world, 1, world->work), MS);
}

static bool is_first_thread(UNUSED uint32_t pid, uint32_t tid)
{
    return tid == 1;
}

static void a_thread_that_sleeps_at_the_end_takes_no_time_from_others(void **state)
{
    struct world *world = *state;
    cpu_accounting_open(world->accounting,
                        &(struct cpu_accounting_options){MS, true, read_clock, world, 2, .shares_timers = true,
                                                         .is_asleep = is_first_thread});
    cpu_accounting_start_thread(world->accounting, PID, 1, 1);
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    world->clocks[1].cpu_ns = MS / 10;
    end_thread(world, 2, MS / 5);
    cpu_accounting_read_clocks(world->accounting, RECONCILE_FULLY);
    cpu_accounting_add_time(world->accounting, (struct row){clock_now_ns(), 1, world->work, MS, 1});
    cpu_accounting_reconcile(world->accounting, RECONCILE_FULLY, clock_now_ns());
    assert_int_equal(charged(world, 1, world->work), MS / 10);
    assert_int_equal(charged(world, 2, 0), MS / 5);
}

static void a_short_thread_alive_at_a_reconciliation_takes_no_time_from_others(void **state)
{
    struct world *world = open_world_with_shared_timers(state, 2);
    cpu_accounting_start_thread(world->accounting, PID, 2, 2);
    world->clocks[1].cpu_ns = MS / 10;
    int64_t sampled_ns = clock_now_ns();
    cpu_accounting_read_clocks(world->accounting, RECONCILE_RUNNING);
    cpu_accounting_add_time(world->accounting, (struct row){sampled_ns, 1, world->work, MS, 1});
    cpu_accounting_add_time(world->accounting, (struct row){clock_now_ns(), 1, world->work, MS, 1});
    cpu_accounting_reconcile(world->accounting, RECONCILE_RUNNING, clock_now_ns());
    end_thread(world, 1, MS / 5);
    end_thread(world, 2, MS / 5);
    reconcile(world, RECONCILE_RUNNING);
    assert_int_equal(charged(world, 1, world->work), MS / 5);
    assert_int_equal(charged(world, 2, 0), MS / 5);
}

static void the_time_that_events_miss_at_switches_is_kept_at_an_exit(void **state)
{
    struct world *world = *state;
    cpu_accounting_open(world->accounting, &(struct cpu_accounting_options){MS, true, read_clock, world,
                                                                            .read_time_so_far = read_time_so_far});
    cpu_accounting_attach_thread(world->accounting, PID, 1, 1);
    world->clocks[1].cpu_ns = 1000 * MS;
    world->events_ns = 800 * MS;
    reconcile(world, RECONCILE_RUNNING);
    end_thread(world, 1, 850 * MS);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(charged(world, 1, 0), 1050 * MS);
}

static void samples_keep_the_time_that_events_miss_at_switches(void **state)
{
    struct world *world = open_world_with_shared_timers(state, 2);
    world->clocks[1] = (struct thread_clock){1000 * MS, .runs = 100000};
    reconcile(world, RECONCILE_RUNNING);
    cpu_accounting_add_time(world->accounting, (struct row){clock_now_ns() + 1, 1, world->work, 50 * MS, 1});
    end_thread(world, 1, 850 * MS);
    reconcile(world, RECONCILE_FULLY);
    assert_int_equal(profile_find_metric(world->profile, "cpu")->total, 1050 * MS);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(unsampled_time_is_charged_as_it_goes_and_exactly_at_the_end),
        TEST(paused_time_counts_for_nothing),
        TEST(a_sample_longer_than_its_thread_is_not_counted_twice),
        TEST(time_that_a_hypervisor_took_is_not_charged_at_an_exit),
        TEST(periods_that_were_begun_are_charged_at_an_exit),
        TEST(the_time_of_lost_samples_is_charged_at_an_exit),
        TEST(a_thread_runs_no_longer_than_has_passed_since_its_clock_was_read),
        TEST(a_thread_that_calls_exec_takes_the_first_ones_tid),
        TEST(without_a_final_time_the_first_thread_does_not_get_that_of_an_exec),
        TEST(an_exec_that_is_reported_late_counts_once),
        TEST(an_exec_of_which_only_the_call_is_reported_counts_once),
        TEST(the_first_thread_does_not_get_the_time_of_an_unknown_caller_of_exec),
        TEST(the_first_thread_keeps_its_time_if_an_exec_fails),
        TEST(a_first_thread_that_ends_before_the_others_is_charged_while_they_run),
        TEST(what_a_process_uses_beyond_its_threads_goes_to_its_first),
        TEST(the_samples_of_a_shared_timer_are_fitted_to_the_clock),
        TEST(what_chance_cannot_explain_stays_unsampled),
        TEST(samples_in_user_mode_do_not_take_the_kernels_time),
        TEST(a_sample_that_the_clock_may_not_show_yet_keeps_its_value),
        TEST(a_thread_that_sleeps_at_the_end_takes_no_time_from_others),
        TEST(a_short_thread_alive_at_a_reconciliation_takes_no_time_from_others),
        TEST(the_time_that_events_miss_at_switches_is_kept_at_an_exit),
        TEST(samples_keep_the_time_that_events_miss_at_switches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

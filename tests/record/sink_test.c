/* A subscriber beside the perf engine, which records a real command. */
#include "record/core/sink.h"

#include <time.h>

#include "record/core/cpu_accounting.h"
#include "record/engines/perf/engine.h"
#include "support/check.h"

struct heard {
    VECTOR(struct thread_event) events;
    size_t samples;
};

static void take_sample(void *context, UNUSED struct task_moment at, stack_id stack)
{
    ((struct heard *)context)->samples += stack != 0;
}

static void take_thread_event(void *context, const struct thread_event *event)
{
    vector_push(&((struct heard *)context)->events, *event);
}

/* The shell counts for a while, and then waits for a child that sleeps. Returns the shell's pid. */
static uint32_t record(struct heard *heard, bool wants_switches)
{
    const char *command[] = {"sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done; sleep 0.1; true", NULL};
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    struct recording recording = {&(struct record_options){command},
                                  &perf_engine,
                                  .profile = profile,
                                  .collector = collector_create(),
                                  .tracker = tracker_create(profile, &(struct tracker_options){0}),
                                  .accounting = cpu_accounting_create(profile)};
    recording.sink = (struct sink){&recording.target, recording.tracker, recording.accounting};
    vector_push(&recording.sink.subscribers, {heard, take_sample, take_thread_event, wants_switches});
    launch_init(&recording.launch);
    cpu_set_init(&recording.cpus, SYSFS_ROOT);

    void *engine = NULL;
    struct error *refusal = perf_engine.create(&recording, &engine);
    if (!refusal) {
        assert_ok(launch_start_from_thread(&recording.launch, command, perf_engine.before_fork, engine));
        vector_push(&recording.target.pids, (uint32_t)recording.launch.pid);
        assert_ok(perf_engine.attach(engine));
        assert_ok(launch_release(&recording.launch));
        for (bool has_exited = false; !has_exited; collector_deliver(recording.collector)) {
            nanosleep(&(struct timespec){.tv_nsec = NS_PER_MS}, NULL);
            has_exited = launch_has_exited(&recording.launch);
        }
        launch_wait(&recording.launch);
    }
    collector_destroy(recording.collector);
    perf_engine.destroy(engine);
    sink_deinit(&recording.sink);
    cpu_accounting_destroy(recording.accounting);
    tracker_destroy(recording.tracker);
    launch_deinit(&recording.launch);
    target_deinit(&recording.target);
    cpu_set_deinit(&recording.cpus);
    error_destroy(refusal);
    return (uint32_t)recording.launch.pid;
}

static void a_subscriber_gets_samples_and_each_life_in_order(UNUSED void **state)
{
    struct heard heard = {0};
    uint32_t shell = record(&heard, false);
    if (!shell)
        skip();
    assert_true(heard.samples > 0);
    assert_int_equal(heard.events.count, 5);
    uint32_t child = heard.events.items[1].at.pid;
    assert_int_equal(heard.events.items[1].cause.tid, shell);
    const uint32_t expected[][2] = {
        {THREAD_EXEC, shell}, {THREAD_START, child}, {THREAD_EXEC, child}, {THREAD_EXIT, child}, {THREAD_EXIT, shell}};
    for (size_t i = 0; i < ARRAY_COUNT(expected); i++) {
        assert_int_equal(heard.events.items[i].type, expected[i][0]);
        assert_int_equal(heard.events.items[i].at.tid, expected[i][1]);
    }
    vector_deinit(&heard.events);
}

static void switches_alternate_and_time_a_sleep(UNUSED void **state)
{
    struct heard heard = {0};
    uint32_t shell = record(&heard, true);
    if (!shell)
        skip();
    int64_t longest_block_ns = 0;
    const struct thread_event *last = NULL;
    vector_for_each (event, &heard.events) {
        if (event->at.tid == shell || event->type < THREAD_SWITCH_IN)
            continue;
        assert_int_equal(event->type == THREAD_SWITCH_IN, !last || last->type != THREAD_SWITCH_IN);
        if (last && last->type == THREAD_BLOCKED)
            longest_block_ns = MAX(longest_block_ns, event->at.time_ns - last->at.time_ns);
        last = event;
    }
    assert_true(longest_block_ns > 50 * NS_PER_MS);
    vector_deinit(&heard.events);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_subscriber_gets_samples_and_each_life_in_order),
        cmocka_unit_test(switches_alternate_and_time_a_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

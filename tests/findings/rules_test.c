/* The rules at their thresholds, and in cases that no short program shows. */
#include "profile/wait.h"
#include "query/findings/findings.h"
#include "support/check.h"
#include "support/sketch.h"

struct fixture {
    struct profile *profile;
    struct sketch_query result;
    struct findings findings;
    struct file_names files;
};

static void forget_query(struct fixture *fixture)
{
    findings_deinit(&fixture->findings);
    sketch_query_deinit(&fixture->result);
}

static int set_up(void **state)
{
    struct fixture *fixture = *state = memory_new(struct fixture);
    fixture->profile = profile_create();
    fixture->profile->run = (struct run){.cpu_count = 2, .start_ns = 1, .end_ns = 1 + NS_PER_SECOND};
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    forget_query(fixture);
    profile_destroy(fixture->profile);
    memory_free(fixture);
    return 0;
}

/* A sample for each millisecond, spread over the run. */
static void run(struct fixture *fixture, const char *thread, const char *stack, int64_t ms)
{
    for (int64_t i = 0; i < ms; i++)
        sketch_row(fixture->profile, "cpu", thread, stack,
                   (struct row){1 + i * NS_PER_SECOND / ms, .value = NS_PER_MS, .samples = 1});
}

static void wait_in(struct fixture *fixture, const char *thread, const char *stack, int64_t ms, struct wait_facts facts)
{
    sketch_row(
        fixture->profile, "wait", thread, stack,
        (struct row){1, .value = ms * NS_PER_MS, .samples = 1, .labels = wait_facts_intern(fixture->profile, &facts)});
}

static string_id text(struct fixture *fixture, const char *string)
{
    return profile_intern_string(fixture->profile, string);
}

static thread_id thread_named(struct fixture *fixture, const char *name)
{
    return profile_intern_thread(fixture->profile, (struct thread){.name = text(fixture, name)});
}

/* The first finding of that kind whose text has these words, or NULL. */
static const struct finding *find(struct fixture *fixture, const char *options, enum finding_kind kind,
                                  const char *words)
{
    forget_query(fixture);
    assert_ok(sketch_query_init(&fixture->result, fixture->profile, options));
    query_findings(fixture->result.query, fixture->files, &fixture->findings);
    vector_for_each (finding, &fixture->findings.list)
        if (finding->kind == kind && strstr(finding->text, words))
            return finding;
    return NULL;
}

static const struct finding *expect(struct fixture *fixture, const char *options, enum finding_kind kind,
                                    const char *words)
{
    const struct finding *finding = find(fixture, options, kind, words);
    if (!finding)
        vector_for_each (other, &fixture->findings.list)
            print_error("found instead: %s\n", other->text);
    assert_non_null(finding);
    return finding;
}

static void a_share_counts_from_its_threshold(void **state)
{
    run(*state, "main", "main:1;work:7", 851);
    run(*state, "main", "main:2;parse:20;xmalloc:3;libc.so!__GI___libc_malloc;libc.so!mmap", 100);
    run(*state, "main", "main:3;print:30;libc.so!free", 49);
    assert_null(find(*state, "", FINDING_ALLOCATION, ""));
    run(*state, "main", "main:3;print:30;libc.so!free", 2);
    const char *words = "15% of CPU is malloc and free; 10% is under parse main.c:20";
    assert_int_equal(expect(*state, "", FINDING_ALLOCATION, words)->value, 151 * NS_PER_MS);
    assert_null(find(*state, "", FINDING_SYSCALL, ""));
    expect(*state, "hide-library invert", FINDING_ALLOCATION, words);
    assert_null(find(*state, "exclude-subtree=parse", FINDING_ALLOCATION, ""));
}

static void the_users_function_is_no_system_call_for_its_name(void **state)
{
    run(*state, "main", "main:1;libc.so!poll;handle_signal:9", 200);
    assert_null(find(*state, "", FINDING_SYSCALL, ""));
    expect(*state, "", FINDING_HOTSPOT, "handle_signal main.c:9");
}

static void findings_are_ranked_by_time(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "main", "main:1;libc.so!__memmove_avx_unaligned_erms", 200);
    run(fixture, "main", "main:2;libz.so!deflate;libz.so!longest_match", 400);
    wait_in(fixture, "main", "main:3;libc.so!fsync", 300,
            (struct wait_facts){WAIT_IO, .call = text(fixture, "fsync"), .file = text(fixture, "/data/log")});
    expect(fixture, "metric=wait", FINDING_HOTSPOT, "67% of CPU is in longest_match (libz.so), under main main.c:2");
    const struct finding *list = fixture->findings.list.items;
    assert_int_equal(fixture->findings.list.count, 3);
    assert_string_equal(list[0].next, "sear report --view callers --function longest_match");
    assert_string_equal(list[1].text, "main waited 300 ms for fsync on /data/log, in main main.c:3");
    assert_string_equal(list[1].next, "sear report --view tree --where wait=io --metric wait");
    assert_int_equal(list[2].kind, FINDING_COPY);
}

static void many_small_callees_are_scattered(void **state)
{
    for (int i = 0; i < 16; i++) {
        assert_null(find(*state, "", FINDING_FRAGMENTED, ""));
        AUTO_FREE char *stack = string_printf("main:1;update:5;step_%d", i);
        run(*state, "main", stack, 20);
    }
    expect(*state, "", FINDING_FRAGMENTED, "over 16 small functions, called by update");
}

static void contention_shows_without_waits(void **state)
{
    run(*state, "a", "add:4;libc.so!pthread_mutex_lock", 100);
    run(*state, "a", "add:5", 100);
    assert_null(find(*state, "", FINDING_LOCK, ""));
    run(*state, "a", "add:4;libc.so!pthread_mutex_lock;libc.so!__lll_lock_wait", 50);
    expect(*state, "", FINDING_LOCK, "60% of CPU is taking and releasing locks, under add main.c:4");
}

static void a_deadlock_comes_first_and_once(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "main", "main:1", 900);
    struct wait_facts facts = {WAIT_LOCK, .is_deadlocked = true, .lock = text(fixture, "left"), .lock_address = 8,
                               .holder = thread_named(fixture, "b")};
    wait_in(fixture, "a", "pay:4;libc.so!pthread_mutex_lock", 500, facts);
    facts.lock = text(fixture, "right");
    facts.lock_address = 16;
    facts.holder = thread_named(fixture, "a");
    wait_in(fixture, "b", "refund:9;libc.so!pthread_mutex_lock", 500, facts);
    const struct finding *finding = expect(fixture, "", FINDING_LOCK, "Deadlock: 2 threads");
    assert_ptr_equal(finding, fixture->findings.list.items);
    assert_non_null(strstr(finding->evidence, "b wants right in refund main.c:9"));
    assert_null(find(fixture, "", FINDING_LOCK, " for left"));
}

static void many_locks_of_one_line_add_up(void **state)
{
    for (uint64_t bucket = 1; bucket <= 3; bucket++) {
        AUTO_FREE char *name = string_printf("mutex 0x%d0", (int)bucket);
        wait_in(*state, "a", "insert:4;libc.so!pthread_mutex_lock", 50,
                (struct wait_facts){WAIT_LOCK, .lock = text(*state, name), .lock_address = bucket});
    }
    expect(*state, "", FINDING_LOCK, "a waited 150 ms for several locks, in insert main.c:4");
}

static void waits_that_hold_nothing_up_are_no_finding(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "main", "main:1", 900);
    wait_in(fixture, "signals", "watch:3;libc.so!read", 990, (struct wait_facts){WAIT_IO});
    wait_in(fixture, "pool", "take:5;libc.so!pthread_cond_wait", 990,
            (struct wait_facts){WAIT_CONDITION, .is_idle = true, .lock = text(fixture, "jobs")});
    assert_null(find(fixture, "", FINDING_IO, ""));
    assert_null(find(fixture, "", FINDING_LOCK, ""));
}

static void a_busy_machine_is_not_the_programs_fault(void **state)
{
    const struct wait_facts ready = {WAIT_PREEMPTED};
    run(*state, "w-0", "work:1", 500);
    wait_in(*state, "w-1", FRAME_PREEMPTED, 1000, ready);
    assert_null(find(*state, "", FINDING_OVERSUBSCRIBED, ""));
    expect(*state, "", FINDING_QUALITY, "because of other programs");
    for (int i = 0; i < 4; i++)
        wait_in(*state, "w-2", FRAME_PREEMPTED, 1000, ready);
    run(*state, "w-0", "work:1", 500);
    expect(*state, "", FINDING_OVERSUBSCRIBED, "6 threads wanted 2 cores, and waited 5.00 s");
    assert_null(find(*state, "", FINDING_QUALITY, ""));
}

static void only_the_cores_that_it_may_use_count(void **state)
{
    struct fixture *fixture = *state;
    fixture->profile->run.cpu_count = 64;
    run(fixture, "w-0", "work:1", 1000);
    for (int i = 0; i < 3; i++)
        wait_in(fixture, "w-1", FRAME_PREEMPTED, 1000, (struct wait_facts){WAIT_PREEMPTED});
    assert_null(find(fixture, "", FINDING_OVERSUBSCRIBED, ""));
    fixture->profile->run.usable_cpu_count = 1;
    const struct finding *finding = expect(fixture, "", FINDING_OVERSUBSCRIBED, "4 threads wanted 1 core,");
    assert_non_null(strstr(finding->evidence, "leaves them 1 of the machine's 64. They are busiest in work"));

    /* Two that run at once show that the count is too low. */
    run(fixture, "w-2", "work:1", 1000);
    assert_null(find(fixture, "", FINDING_OVERSUBSCRIBED, ""));
}

static void only_threads_with_one_job_are_compared(void **state)
{
    run(*state, "app-1", "libc.so!start_thread;serve:1", 900);
    run(*state, "app-2", "libc.so!start_thread;flush_logs:2", 50);
    run(*state, "other", "libc.so!start_thread;serve:1", 50);
    assert_null(find(*state, "", FINDING_IMBALANCE, ""));
    run(*state, "app-3", "libc.so!start_thread;serve:1", 100);
    expect(*state, "", FINDING_IMBALANCE, "app-1 works 900 ms, 1.8 times the mean of app-* (2 threads)");
}

static void time_without_stacks_may_be_work(void **state)
{
    struct profile *profile = ((struct fixture *)*state)->profile;
    run(*state, "app-1", "serve:1", 900);
    run(*state, "app-2", "serve:1", 100);
    expect(*state, "", FINDING_IMBALANCE, "1.8 times the mean");
    stack_id unsampled = profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_UNSAMPLED));
    struct metric *cpu = profile_find_metric(profile, "cpu");
    assert_ok(metric_append(cpu, (struct row){1, 2, unsampled, 400 * NS_PER_MS}));
    assert_null(find(*state, "", FINDING_IMBALANCE, ""));
    assert_ok(metric_append(cpu, (struct row){1, 1, unsampled, 600 * NS_PER_MS}));
    expect(*state, "", FINDING_IMBALANCE, "1.8 times the mean");
}

static void very_many_rows_are_sampled(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "app-1", "serve:1", 1);
    run(fixture, "app-2", "serve:1", 1);
    struct metric *cpu = profile_find_metric(fixture->profile, "cpu");
    for (int64_t row = 0; row < 800000; row++)
        assert_ok(metric_append(cpu, (struct row){row, row % 4 ? 1 : 2, cpu->stacks[0], NS_PER_MS, 1}));
    int64_t excess_ms = expect(fixture, "", FINDING_IMBALANCE, "1.5 times the mean")->value / NS_PER_MS;
    assert_in_range(excess_ms, 195000, 205000);
}

static void spinning_at_a_barrier_is_no_work(void **state)
{
    run(*state, "app-1", "main:1;libgomp.so!GOMP_parallel;region:4", 900);
    run(*state, "app-2", "libc.so!start_thread;libgomp.so!gomp_barrier_wait", 900);
    expect(*state, "", FINDING_IMBALANCE, "2.0 times the mean of its OpenMP team (2 threads)");
    assert_null(find(*state, "", FINDING_HOTSPOT, "gomp"));
}

static void each_flaw_of_a_recording_is_told(void **state)
{
    struct fixture *fixture = *state;
    struct profile *profile = fixture->profile;
    run(fixture, "main", "main:1", 1000);
    profile->quality = (struct quality){.engine = text(fixture, "perf"), .complete = 951, .lost = 10};
    profile->quality.truncated[TRUNCATION_STACK_COPY] = 49;
    assert_null(find(fixture, "", FINDING_QUALITY, ""));

    profile->quality.lost = 250;
    expect(fixture, "", FINDING_QUALITY, "250 samples were lost, 20% of all");
    profile->quality.truncated[TRUNCATION_NO_RULE] = 100;
    assert_non_null(strstr(expect(fixture, "", FINDING_QUALITY, "14% of stacks")->advice, "unwind tables"));

    module_id module = profile_intern_module(profile, SLICE("/opt/libfast.so"), SLICE(""), MODULE_USER);
    stack_id unnamed = profile_intern_stack(profile, sketch_stack(profile, "main:2"),
                                            profile_intern_location(profile, module, 0x40, 0));
    stack_id unsampled = profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_UNSAMPLED));
    struct metric *cpu = profile_find_metric(profile, "cpu");
    assert_ok(metric_append(cpu, (struct row){1, 1, unnamed, 500 * NS_PER_MS, 500}));
    assert_ok(metric_append(cpu, (struct row){1, 1, unsampled, 500 * NS_PER_MS}));
    expect(fixture, "", FINDING_QUALITY, "25% of CPU is in code without symbols, mostly in libfast.so");
    expect(fixture, "", FINDING_QUALITY, "25% of CPU has no stacks: threads ended");
    profile->run.system_ns = 400 * NS_PER_MS;
    expect(fixture, "", FINDING_QUALITY, "25% of CPU has no stacks: it is in the kernel");
}

static void commands_keep_the_files_and_the_selection(void **state)
{
    struct fixture *fixture = *state;
    run(fixture, "a b", "main:1;it's", 200);
    const char *names[] = {"my run.10.sear", "my run.11.sear", "my run.2.sear", "my run.3.sear", "other.sear"};
    fixture->files = (struct file_names){names, 4};
    assert_string_equal(expect(fixture, "thread=a*", FINDING_HOTSPOT, "")->next,
                        "sear report --view callers --function 'it'\\''s' --thread 'a*' 'my run.'*.sear");
    fixture->files.count = 5;
    assert_non_null(strstr(expect(fixture, "", FINDING_HOTSPOT, "")->next, "'my run.3.sear' other.sear"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_share_counts_from_its_threshold),
        TEST(the_users_function_is_no_system_call_for_its_name),
        TEST(findings_are_ranked_by_time),
        TEST(many_small_callees_are_scattered),
        TEST(contention_shows_without_waits),
        TEST(a_deadlock_comes_first_and_once),
        TEST(many_locks_of_one_line_add_up),
        TEST(waits_that_hold_nothing_up_are_no_finding),
        TEST(a_busy_machine_is_not_the_programs_fault),
        TEST(only_the_cores_that_it_may_use_count),
        TEST(only_threads_with_one_job_are_compared),
        TEST(time_without_stacks_may_be_work),
        TEST(very_many_rows_are_sampled),
        TEST(spinning_at_a_barrier_is_no_work),
        TEST(each_flaw_of_a_recording_is_told),
        TEST(commands_keep_the_files_and_the_selection),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

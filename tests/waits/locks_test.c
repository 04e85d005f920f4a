/* Locks, deadlocks and totals, from rows whose answers are known. */
#include "query/waits/locks.h"

#include "profile/builder.h"
#include "support/check.h"

struct scene {
    struct profile *profile;
    struct metric *metric;
    struct query_engine *engine;
    struct query *query;
    thread_id threads[3];
};

static void scene_init(struct scene *scene)
{
    struct profile *profile = profile_create();
    *scene = (struct scene){profile, profile_intern_metric(profile, SLICE(METRIC_NAME_WAIT), SLICE(UNIT_NANOSECONDS),
                                                           METRIC_TIMED | METRIC_INTERVALS)};
    const char *const names[] = {"worker-1", "worker-2", "saver"};
    for (uint32_t i = 0; i < ARRAY_COUNT(names); i++)
        scene->threads[i] =
            profile_add_thread(profile, (struct thread){1, i + 1, profile_intern_string(profile, names[i])});
    profile->run.start_ns = 1000;
}

static void scene_deinit(struct scene *scene)
{
    query_destroy(scene->query);
    query_engine_destroy(scene->engine);
    profile_destroy(scene->profile);
}

static stack_id stack_in(struct scene *scene, const char *function)
{
    module_id module = profile_intern_module(scene->profile, SLICE("/app"), SLICE(""), MODULE_USER);
    return profile_intern_stack(scene->profile, 0,
                                profile_intern_frame(scene->profile, module, slice_from_string(function)));
}

struct planned_wait {
    int thread;
    int64_t start_ns, length_ns;
    uint64_t count;
    const char *lock;
    struct wait_facts facts;
};

static void add_wait(struct scene *scene, struct planned_wait wait)
{
    wait.facts.lock = profile_intern_string(scene->profile, wait.lock);
    struct row row = {1000 + wait.start_ns,
                      scene->threads[wait.thread],
                      stack_in(scene, "get"),
                      wait.length_ns,
                      wait.count,
                      wait_facts_intern(scene->profile, &wait.facts)};
    assert_null(metric_append(scene->metric, row));
}

static const struct query *ask(struct scene *scene, struct selection selection)
{
    profile_finish(scene->profile);
    scene->engine = query_engine_create(scene->profile);
    assert_null(query_create(scene->engine, &selection, &scene->query));
    return scene->query;
}

static void add_contention(struct scene *scene)
{
    struct wait_facts saving = {.holder = scene->threads[2], .holder_stack = stack_in(scene, "save")};
    add_wait(scene, (struct planned_wait){0, 0, 300, 1, "mu", saving});
    add_wait(scene, (struct planned_wait){1, 100, 400, 1, "mu"});
    add_wait(scene, (struct planned_wait){0, 300, 200, 0, "mu"});
    add_wait(scene, (struct planned_wait){1, 600, 900, 9, "mu"});
    add_wait(scene, (struct planned_wait){2, 0, 5000, 1, "cv", {WAIT_CONDITION, .is_idle = true}});
}

static void test_slices_join_and_sums_do_not_count_as_long(UNUSED void **state)
{
    CLEANUP(scene_deinit) struct scene scene;
    scene_init(&scene);
    add_contention(&scene);
    CLEANUP(lock_table_deinit) struct lock_table table;
    query_locks(ask(&scene, (struct selection){0}), &table);

    assert_int_equal(table.locks.count, 2);
    const struct lock *lock = table.locks.items;
    assert_string_equal(profile_text(scene.profile, lock->name), "mu");
    assert_int_equal(lock->wait_ns, 1800);
    assert_int_equal(lock->count, 11);
    assert_int_equal(lock->longest_ns, 500);
    assert_string_equal(lock->pool, "worker-*");
    assert_int_equal(lock->thread_count, 2);
    assert_int_equal(lock->holders.count, 1);
    assert_int_equal(lock->holders.items[0].wait_ns, 300);
    assert_true(lock[1].is_idle);
}

static void test_a_range_of_time_cuts_waits(UNUSED void **state)
{
    CLEANUP(scene_deinit) struct scene scene;
    scene_init(&scene);
    add_contention(&scene);
    const struct query *query =
        ask(&scene, (struct selection){.has_from = true, .has_to = true, .from_ns = 250, .to_ns = 350});
    CLEANUP(wait_summary_deinit) struct wait_summary summary;
    query_wait_summary(query, &summary);
    assert_int_equal(summary.active_ns[WAIT_LOCK], 200);
    assert_int_equal(summary.idle_ns[WAIT_CONDITION], 100);
    assert_int_equal(summary.active.count, 1);
    assert_int_equal(summary.active.items[0].longest_ns, 100);

    double states[4][2][THREAD_STATE_COUNT] = {0};
    query_thread_states(query, 200, 400, 2, &states[0][0][0]);
    assert_int_equal((int)states[scene.threads[0]][0][THREAD_LOCK], 50);
    assert_int_equal((int)states[scene.threads[2]][1][THREAD_IDLE], 50);
}

static void test_a_deadlock_is_a_cycle_at_one_time(UNUSED void **state)
{
    CLEANUP(scene_deinit) struct scene scene;
    scene_init(&scene);
    struct wait_facts behind[3];
    for (size_t i = 0; i < ARRAY_COUNT(behind); i++)
        behind[i] = (struct wait_facts){.holder = scene.threads[i], .is_deadlocked = true};
    add_wait(&scene, (struct planned_wait){2, 0, 50, 1, "a", behind[1]});
    add_wait(&scene, (struct planned_wait){0, 100, 100, 1, "b", behind[1]});
    add_wait(&scene, (struct planned_wait){1, 150, 750, 1, "a", behind[0]});
    add_wait(&scene, (struct planned_wait){0, 200, 800, 0, "b", behind[1]});
    CLEANUP(lock_table_deinit) struct lock_table table;
    query_locks(ask(&scene, (struct selection){0}), &table);

    assert_int_equal(table.deadlocks.count, 1);
    assert_int_equal(table.deadlocks.items[0].links.count, 2);
    assert_int_equal(table.deadlocks.items[0].start_ns, 150);
    assert_int_equal(table.deadlocks.items[0].duration_ns, 750);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_slices_join_and_sums_do_not_count_as_long),
        cmocka_unit_test(test_a_range_of_time_cuts_waits),
        cmocka_unit_test(test_a_deadlock_is_a_cycle_at_one_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include <unistd.h>

#include "base/clock.h"
#include "record/sources/waits/sched_table.h"
#include "support/check.h"

#define MS NS_PER_MS
enum { RING_SIZE = 4096, PID = 10, TID = 11 };
enum { IN = 0, BLOCKS = PERF_RECORD_MISC_SWITCH_OUT, PREEMPTED = BLOCKS | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT };

/* Two CPUs, and one thread that runs. Times count from a second ago. */
struct fixture {
    struct perf_rings rings;
    struct sched_table table;
    int64_t start_ns;
    size_t checked_events;
};

static int set_up(void **state)
{
    struct fixture *fixture = *state = memory_new(struct fixture);
    fixture->rings.size = RING_SIZE;
    for (int cpu = 0; cpu < 2; cpu++) {
        struct perf_event_mmap_page *control = (void *)memory_new_array(char, (size_t)getpagesize() + RING_SIZE);

        /* So that the first record lies around the end. */
        control->data_head = control->data_tail = RING_SIZE - 8;
        vector_push(&fixture->rings.each, (struct perf_ring){.control = control});
    }
    sched_table_init(&fixture->table, false);
    fixture->table.switches.rings = &fixture->rings;
    fixture->start_ns = clock_now_ns() - 1000 * MS;
    sched_table_add(&fixture->table, (struct task_moment){PID, TID, fixture->start_ns}, STATE_RUNNING);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    sched_table_deinit(&fixture->table);
    vector_for_each (ring, &fixture->rings.each)
        memory_free(ring->control);
    vector_deinit(&fixture->rings.each);
    memory_free(fixture);
    return 0;
}

static void add_switch(struct fixture *fixture, size_t cpu, uint16_t flags, int64_t time_ns)
{
    struct {
        struct perf_event_header header;
        uint32_t pid, tid;
        int64_t time_ns;
    } record = {{PERF_RECORD_SWITCH, flags, sizeof record}, PID, TID, fixture->start_ns + time_ns};
    struct perf_event_mmap_page *control = fixture->rings.each.items[cpu].control;
    for (size_t at = 0; at < sizeof record; at += 8, control->data_head += 8)
        memcpy((char *)control + getpagesize() + control->data_head % RING_SIZE, (const char *)&record + at, 8);
}

static size_t events_left(const struct fixture *fixture)
{
    return fixture->table.events.size / sizeof(struct wait_event) - fixture->checked_events;
}

static const struct wait_event *expect(struct fixture *fixture, enum wait_event_type type, int64_t from_ns,
                                       int64_t to_ns)
{
    assert_true(events_left(fixture));
    const struct wait_event *event = (const void *)fixture->table.events.data;
    event += fixture->checked_events++;
    assert_int_equal(event->type, type);
    assert_int_equal(event->start_ns - fixture->start_ns, from_ns);
    assert_int_equal(event->at.time_ns - fixture->start_ns, to_ns);
    return event;
}

static void a_wait_that_ends_on_another_cpu_has_its_exact_length(void **state)
{
    struct fixture *fixture = *state;
    add_switch(fixture, 1, BLOCKS, 10 * MS);
    add_switch(fixture, 0, IN, 30 * MS);
    add_switch(fixture, 0, PREEMPTED, 40 * MS);
    add_switch(fixture, 1, IN, 45 * MS);
    sched_table_catch_up(&fixture->table);
    expect(fixture, WAIT_EVENT_END, 10 * MS, 30 * MS);
    expect(fixture, WAIT_EVENT_PREEMPTED, 40 * MS, 45 * MS);
    assert_int_equal(events_left(fixture), 0);
}

static void a_record_that_is_written_twice_counts_once(void **state)
{
    struct fixture *fixture = *state;
    add_switch(fixture, 0, BLOCKS, 10 * MS);
    add_switch(fixture, 0, BLOCKS, 10 * MS + 1);
    add_switch(fixture, 0, IN, 30 * MS);
    add_switch(fixture, 0, IN, 30 * MS + 1);
    sched_table_catch_up(&fixture->table);
    expect(fixture, WAIT_EVENT_END, 10 * MS, 30 * MS);
    assert_int_equal(events_left(fixture), 0);
}

static void short_waits_are_summed_and_sent_before_the_thread_is_gone(void **state)
{
    struct fixture *fixture = *state;
    for (int64_t i = 1; i <= 3; i++) {
        add_switch(fixture, 0, BLOCKS, i * MS);
        add_switch(fixture, 0, IN, i * MS + 100);
    }
    sched_table_catch_up(&fixture->table);
    assert_int_equal(events_left(fixture), 0);

    sched_table_remove(&fixture->table, TID, fixture->start_ns + 9 * MS);
    struct wait_sum sum = expect(fixture, WAIT_EVENT_SUMS, MS, 3 * MS + 100)->sums.blocked;
    assert_int_equal(sum.total_ns, 300);
    assert_int_equal(sum.count, 3);
    expect(fixture, WAIT_EVENT_GONE, 9 * MS, 9 * MS);
}

static void a_thread_that_has_run_and_blocked_again_has_changed(void **state)
{
    struct fixture *fixture = *state;
    add_switch(fixture, 0, BLOCKS, 10 * MS);
    add_switch(fixture, 1, IN, 3600000 * MS); /* later than any reading */
    sched_table_catch_up(&fixture->table);
    uint64_t generation = sched_table_find(&fixture->table, TID)->generation;
    sched_table_catch_up(&fixture->table);
    assert_non_null(sched_table_find_unchanged(&fixture->table, TID, generation));

    add_switch(fixture, 0, IN, 20 * MS);
    add_switch(fixture, 0, BLOCKS, 21 * MS);
    sched_table_catch_up(&fixture->table);
    assert_int_equal(sched_table_find(&fixture->table, TID)->state, STATE_BLOCKED);
    assert_null(sched_table_find_unchanged(&fixture->table, TID, generation));
}

static void a_full_ring_makes_every_state_unknown(void **state)
{
    struct fixture *fixture = *state;
    for (int64_t i = 0; i < RING_SIZE / 24; i++)
        add_switch(fixture, 0, i % 2 ? IN : BLOCKS, i);
    sched_table_catch_up(&fixture->table);
    assert_true(fixture->table.has_lost_records);
    assert_int_equal(sched_table_find(&fixture->table, TID)->state, STATE_UNKNOWN);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wait_that_ends_on_another_cpu_has_its_exact_length),
        TEST(a_record_that_is_written_twice_counts_once),
        TEST(short_waits_are_summed_and_sent_before_the_thread_is_gone),
        TEST(a_thread_that_has_run_and_blocked_again_has_changed),
        TEST(a_full_ring_makes_every_state_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

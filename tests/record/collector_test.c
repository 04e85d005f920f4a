#include "base/clock.h"
#include "linux/perf_event/collector.h"
#include "record/engines/perf/overlap_filter.h"
#include "record/engines/perf/ring_budget.h"
#include "support/check.h"

/* A feed that gives events of one size at the listed times, and adds those that come back to a shared list. */
struct scripted_feed {
    struct feed feed;
    u64_vector times, *handled;
    size_t event_size, refused;
};

static void drain(void *context, struct collector *collector)
{
    struct scripted_feed *script = context;
    vector_for_each (time, &script->times) {
        char *bytes = collector_reserve(collector, &script->feed, (int64_t)*time, script->event_size);
        if (bytes)
            memcpy(bytes + script->event_size - sizeof *time, time, sizeof *time);
        script->refused += !bytes;
    }
    vector_deinit(&script->times);
}

static void handle(void *context, struct slice bytes, int64_t time_ns)
{
    struct scripted_feed *script = context;
    assert_int_equal(bytes.size, script->event_size);
    assert_memory_equal(bytes.data + bytes.size - sizeof time_ns, &time_ns, sizeof time_ns);
    vector_push(script->handled, (uint64_t)time_ns);
}

static void events_of_all_feeds_come_in_order_of_time(UNUSED void **state)
{
    CLEANUP(vector_deinit) u64_vector handled = {0};
    struct scripted_feed small = {{drain, handle, &small}, .handled = &handled, .event_size = 13};
    struct scripted_feed huge = {{drain, handle, &huge}, .handled = &handled, .event_size = 3 << 20};
    struct collector *collector = collector_create();
    collector_add_feed(collector, &small.feed);
    collector_add_feed(collector, &huge.feed);
    vector_push(&small.times, 30);
    vector_push(&small.times, INT64_MAX);
    vector_push(&small.times, 10);
    vector_push(&huge.times, 20);

    collector_deliver(collector);
    assert_int_equal(handled.count, 3);
    collector_deliver(collector);
    assert_int_equal(handled.count, 4);
    assert_memory_equal(handled.items, ((uint64_t[]){10, 20, 30, INT64_MAX}), 4 * sizeof(uint64_t));
    collector_destroy(collector);
}

static void a_full_queue_refuses_samples_but_keeps_room_for_mappings(UNUSED void **state)
{
    CLEANUP(vector_deinit) u64_vector handled = {0};
    struct scripted_feed samples = {{drain, handle, &samples}, .handled = &handled, .event_size = 60000};
    struct scripted_feed mappings = {{drain, handle, &mappings, true}, .handled = &handled, .event_size = 60000};
    struct collector *collector = collector_create();
    collector_add_feed(collector, &samples.feed);
    collector_add_feed(collector, &mappings.feed);
    vector_resize(&samples.times, 5000);
    vector_resize(&mappings.times, 50);
    collector_deliver(collector);
    assert_in_range(samples.refused, 3000, 4500);
    assert_int_equal(mappings.refused, 0);
    assert_int_equal(handled.count + samples.refused, 5050);

    samples.refused = 0;
    vector_resize(&samples.times, 500);
    collector_deliver(collector);
    assert_int_equal(samples.refused, 0);
    collector_destroy(collector);
}

static void small_rings_hold_fewer_samples_then_lower_the_rate_and_then_the_copy(UNUSED void **state)
{
    assert_int_equal(sample_budget_for(2 << 20, 999).stack_bytes, FULL_STACK_COPY);
    struct sample_budget usual = sample_budget_for(512 << 10, 999), small = sample_budget_for(256 << 10, 999);
    struct sample_budget tiny = sample_budget_for(64 << 10, 999);
    assert_true(usual.rate_hz == 999 && usual.stack_bytes == FULL_STACK_COPY);
    assert_true(small.rate_hz == 500 && small.stack_bytes == FULL_STACK_COPY);
    assert_true(tiny.rate_hz == 500 && tiny.stack_bytes > 15000 && tiny.stack_bytes < 16384 &&
                tiny.stack_bytes % 8 == 0);
    assert_int_equal(sample_budget_for(64 << 10, 99).rate_hz, 99);
}

static void of_two_copies_of_an_event_one_is_heard(UNUSED void **state)
{
    CLEANUP(overlap_filter_deinit) struct overlap_filter filter = {0};
    int64_t time_ns = 0;
    for (; time_ns < 30 * NS_PER_SECOND; time_ns += NS_PER_SECOND) {
        assert_true(overlap_filter_accepts(&filter, 7, 0, 0, 100, time_ns));
        assert_false(overlap_filter_accepts(&filter, 7, 0, 0, 200, time_ns + 1));
        assert_true(overlap_filter_accepts(&filter, 7, 1, 0, 201, time_ns + 1));
    }

    /* The tid is reused, by a thread that has only the other copy. */
    while (!overlap_filter_accepts(&filter, 7, 0, 0, 200, time_ns))
        assert_true((time_ns += NS_PER_SECOND) < 45 * NS_PER_SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_of_all_feeds_come_in_order_of_time),
        cmocka_unit_test(a_full_queue_refuses_samples_but_keeps_room_for_mappings),
        cmocka_unit_test(small_rings_hold_fewer_samples_then_lower_the_rate_and_then_the_copy),
        cmocka_unit_test(of_two_copies_of_an_event_one_is_heard),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

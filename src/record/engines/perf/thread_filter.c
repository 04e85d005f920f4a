#include "record/engines/perf/thread_filter.h"

#include "base/clock.h"
#include "linux/perf_event/descendants.h"

#define SWEEP_INTERVAL_NS NS_PER_SECOND

static int64_t last_seen_ns(const struct u64_entry *thread)
{
    return (int64_t)(thread->value / 2);
}

static bool has_exited(const struct u64_entry *thread)
{
    return thread->value % 2;
}

void thread_filter_deinit(struct thread_filter *filter)
{
    u64_map_deinit(&filter->threads);
}

void thread_filter_note(struct thread_filter *filter, struct task_moment at, bool is_exit)
{
    struct u64_entry *thread = u64_map_insert(&filter->threads, pack_ids(at.pid, at.tid));
    thread->value = MAX(thread->value, 2 * (uint64_t)at.time_ns + is_exit);
}

bool thread_filter_accepts(const struct thread_filter *filter, struct task_moment at)
{
    const struct u64_entry *thread = u64_map_find(&filter->threads, pack_ids(at.pid, at.tid));
    return thread && (!has_exited(thread) || at.time_ns <= last_seen_ns(thread));
}

void thread_filter_sweep(struct thread_filter *filter, int64_t time_ns)
{
    if (time_ns - filter->swept_ns < SWEEP_INTERVAL_NS)
        return;
    CLEANUP(vector_deinit) u64_vector ended = {0};
    u64_map_for_each (thread, &filter->threads)
        if (has_exited(thread) && last_seen_ns(thread) < filter->swept_ns)
            vector_push(&ended, thread->key);
    vector_for_each (key, &ended)
        u64_map_remove(&filter->threads, *key);
    filter->swept_ns = time_ns;
}

void thread_filter_recover(struct thread_filter *filter)
{
    CLEANUP(descendants_deinit) struct descendants family = {.start_ns = filter->start_ns};
    u64_map_for_each (thread, &filter->threads) {
        if (!has_exited(thread))
            descendants_add(&family, (uint32_t)(thread->key >> 32), last_seen_ns(thread));

        /* Unless it is found again, we can vouch for no sample after its last record. */
        thread->value |= 1;
    }
    CLEANUP(vector_deinit) task_moments found = {0};
    descendants_recover(&family, &found);
    vector_for_each (at, &found)
        thread_filter_note(filter, *at, false);
}

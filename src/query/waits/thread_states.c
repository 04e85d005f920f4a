/* What each thread was doing: in all, and over time. */
#include "query/numeric/buckets.h"
#include "query/timeline/timeline.h"
#include "query/waits/wait_rows.h"

const char *const thread_state_names[THREAD_STATE_COUNT + 1] = {"running", "runnable", "lock", "io",
                                                                "sleep",   "blocked",  "idle"};

enum thread_state thread_state_in_wait(const struct wait_facts *facts)
{
    static const enum thread_state states[WAIT_CLASS_COUNT] = {
        [WAIT_LOCK] = THREAD_LOCK,          [WAIT_CONDITION] = THREAD_BLOCKED, [WAIT_IO] = THREAD_IO,
        [WAIT_SLEEP] = THREAD_SLEEP,        [WAIT_POLL] = THREAD_BLOCKED,      [WAIT_JOIN] = THREAD_BLOCKED,
        [WAIT_PREEMPTED] = THREAD_RUNNABLE, [WAIT_OTHER] = THREAD_BLOCKED,
    };
    return facts->is_idle ? THREAD_IDLE : states[facts->class];
}

void query_thread_state_totals(const struct query *query, int64_t *totals)
{
    CLEANUP(query_destroy_at) struct query *own = NULL;
    const struct query *cpu = query_on_metric(query, "cpu", &own);
    for (size_t thread = 0; cpu && thread < query->profile->threads.count; thread++)
        totals[thread * THREAD_STATE_COUNT + THREAD_RUNNING] += query_thread_weights(cpu)[thread].value;

    CLEANUP(wait_rows_deinit) struct wait_rows rows;
    wait_rows_init(&rows, query);
    for (struct wait_interval row; wait_rows_next(&rows, &row);)
        totals[(size_t)row.thread * THREAD_STATE_COUNT + thread_state_in_wait(row.facts)] += row.wait_ns;
}

void query_thread_states(const struct query *query, int64_t from_ns, int64_t to_ns, size_t bucket_count, double *values)
{
    query_thread_waits(query, from_ns, to_ns, bucket_count, values);
    CLEANUP(query_destroy_at) struct query *own = NULL;
    const struct query *cpu = query_on_metric(query, "cpu", &own);
    if (!cpu)
        return;
    size_t count = query->profile->threads.count * bucket_count;
    AUTO_FREE double *running = memory_new_array(double, count);
    query_timeline(cpu, from_ns, to_ns, bucket_count, running);
    for (size_t i = 0; i < count; i++)
        values[i * THREAD_STATE_COUNT + THREAD_RUNNING] += running[i];
}

void query_thread_waits(const struct query *query, int64_t from_ns, int64_t to_ns, size_t bucket_count, double *values)
{
    if (to_ns <= from_ns || !bucket_count)
        return;
    CLEANUP(wait_rows_deinit) struct wait_rows rows;
    wait_rows_init(&rows, query);
    if (!rows.query || !(rows.query->metric->flags & METRIC_TIMED))
        return;
    const double bucket_ns = ((double)to_ns - (double)from_ns) / (double)bucket_count;
    for (struct wait_interval row; wait_rows_next(&rows, &row);) {
        int64_t time_ns = saturating_subtract(row.time_ns, query->profile->run.start_ns);
        double start = (double)saturating_subtract(time_ns, from_ns) / bucket_ns;
        double *states = values + row.thread * bucket_count * THREAD_STATE_COUNT + thread_state_in_wait(row.facts);
        buckets_spread(states, bucket_count, THREAD_STATE_COUNT, start, start + (double)row.wait_ns / bucket_ns,
                       bucket_ns);
    }
}

#include "query/zones/zone_split.h"

#include "profile/wait.h"
#include "query/numeric/arrays.h"

static int compare_rows(const void *left, const void *right)
{
    return COMPARE(((const struct tally_row *)left)->start_ns, ((const struct tally_row *)right)->start_ns);
}

/* A row that overlaps the one before it is pressed into the time that is left. */
static void sum_up(struct time_tally *tally)
{
    vector_sort(&tally->rows, compare_rows);
    int64_t sum_ns = 0, end_ns = INT64_MIN;
    vector_for_each (row, &tally->rows) {
        row->start_ns = MAX(row->start_ns, end_ns);
        end_ns = row->end_ns = MAX(row->end_ns, row->start_ns);
        row->before_ns = sum_ns;
        sum_ns += row->value_ns;
    }
}

static const struct metric *find_timed(const struct profile *profile, const char *name)
{
    const struct metric *metric = profile_find_metric(profile, name);
    bool serves = metric && (metric->flags & METRIC_TIMED) && !metric->scale &&
                  slice_is(profile_slice(profile, metric->unit), UNIT_NANOSECONDS);
    return serves ? metric : NULL;
}

void zone_splitter_init(struct zone_splitter *splitter, const struct profile *profile, thread_id only_thread)
{
    /* Estimated waits are not where they happened, and samples are. */
    const struct metric *waits = find_timed(profile, METRIC_NAME_WAIT);
    bool counts_waits = waits && !(waits->flags & METRIC_ESTIMATED);
    const struct metric *metric = counts_waits ? waits : find_timed(profile, "cpu");
    *splitter = (struct zone_splitter){profile, .counts_waits = counts_waits};
    if (!metric)
        return;
    splitter->basis = counts_waits ? ZONE_SPLIT_MEASURED : ZONE_SPLIT_ESTIMATED;
    splitter->single = memory_new_array(struct time_tally, profile->threads.count);
    splitter->summed = memory_new_array(struct time_tally, profile->threads.count);
    for (size_t index = 0; index < metric->row_count; index++) {
        struct row row = metric_row(metric, index);
        if (row.value <= 0 || (only_thread && row.thread != only_thread))
            continue;
        int64_t length_ns = metric->flags & METRIC_INTERVALS ? MIN(row.value, PROFILE_MAX_TIME_NS) : 0;
        struct time_tally *tally = &(row.samples > 1 ? splitter->summed : splitter->single)[row.thread];
        vector_push(&tally->rows, (struct tally_row){row.time_ns, row.time_ns + length_ns, 0, row.value});
    }
    for (thread_id thread = 0; thread < profile->threads.count; thread++) {
        sum_up(&splitter->single[thread]);
        sum_up(&splitter->summed[thread]);
    }
}

void zone_splitter_deinit(struct zone_splitter *splitter)
{
    for (thread_id thread = 0; splitter->single && thread < splitter->profile->threads.count; thread++) {
        vector_deinit(&splitter->single[thread].rows);
        vector_deinit(&splitter->summed[thread].rows);
    }
    memory_free(splitter->single);
    memory_free(splitter->summed);
}

/* How many rows start before `time_ns`. */
static inline size_t count_before(struct time_tally *tally, int64_t time_ns)
{
    const struct tally_row *rows = tally->rows.items;
    size_t low = tally->near, high = tally->rows.count;
    if ((!low || rows[low - 1].start_ns < time_ns) && (low == high || rows[low].start_ns >= time_ns))
        return low;
    return tally->near = partition_point(at, 0, high, rows[at].start_ns < time_ns);
}

static inline int64_t sum_until(struct time_tally *tally, int64_t time_ns)
{
    size_t count = count_before(tally, time_ns);
    if (!count)
        return 0;
    const struct tally_row *row = &tally->rows.items[count - 1];
    return row->before_ns + row->value_ns - MAX(row->end_ns - time_ns, 0);
}

int64_t zone_splitter_measure(struct zone_splitter *splitter, const struct span *span)
{
    if (!splitter->single)
        return 0;
    struct time_tally *single = &splitter->single[span->thread], *summed = &splitter->summed[span->thread];
    int64_t end_ns = span_end_ns(span);
    int64_t until_end_ns = sum_until(single, end_ns) + sum_until(summed, end_ns);
    return until_end_ns - sum_until(single, span->start_ns) - sum_until(summed, span->start_ns);
}

void zone_splitter_divide(const struct zone_splitter *splitter, int64_t length_ns, int64_t measured_ns, int64_t *cpu_ns,
                          int64_t *wait_ns)
{
    measured_ns = MIN(measured_ns, length_ns);
    *wait_ns = splitter->counts_waits ? measured_ns : length_ns - measured_ns;
    *cpu_ns = length_ns - *wait_ns;
    if (splitter->basis == ZONE_SPLIT_NONE)
        *cpu_ns = *wait_ns = 0;
}

bool query_span_split(const struct query *query, const struct span *span, int64_t *cpu_ns, int64_t *wait_ns)
{
    CLEANUP(zone_splitter_deinit) struct zone_splitter splitter;
    zone_splitter_init(&splitter, query->profile, span->thread);
    zone_splitter_divide(&splitter, span->duration_ns, zone_splitter_measure(&splitter, span), cpu_ns, wait_ns);
    return splitter.basis != ZONE_SPLIT_NONE && span_ending_thread(query->profile, span) == span->thread;
}

/* Which rows a selection keeps, by their thread, time and labels; and which modules it names. */
#pragma once

#include "query/numeric/saturating.h"
#include "query/select/metric.h"
#include "query/select/selection.h"

/* A bit for each key that --where names: whether a list of labels has the key, and with a wanted value. */
struct label_verdict {
    uint64_t present, wanted;
};

struct row_filter {
    bool *threads; /* NULL for all */
    bool by_time;
    int64_t from_ns, to_ns;            /* on the profile's clock */
    struct label_verdict *label_lists; /* by labels_id; NULL without --where */
    uint64_t *thread_labels;           /* what each thread, or else the run, has wanted */
    uint64_t all_keys;                 /* each of which must have a wanted value */
};

struct error *row_filter_init(struct row_filter *filter, const struct profile *profile,
                              const struct selection *selection, const struct query_metric *metric) MUST_CHECK;
void row_filter_deinit(struct row_filter *filter);

static inline bool row_filter_is_empty(const struct row_filter *filter)
{
    return !filter->threads && !filter->by_time && !filter->label_lists;
}

static inline bool row_filter_keeps_thread(const struct row_filter *filter, thread_id thread)
{
    return !filter->threads || filter->threads[thread];
}

/* Only with --where. For a key that `labels` lacks, the thread's label counts, and then the run's. */
static inline bool row_filter_wants_labels(const struct row_filter *filter, thread_id thread, labels_id labels)
{
    struct label_verdict own = filter->label_lists[labels];
    return !(filter->all_keys & ~(own.wanted | (filter->thread_labels[thread] & ~own.present)));
}

/* By thread and labels alone. */
static inline bool row_filter_admits(const struct row_filter *filter, thread_id thread, labels_id labels)
{
    return row_filter_keeps_thread(filter, thread) &&
           (!filter->label_lists || row_filter_wants_labels(filter, thread, labels));
}

/* Whether the row is kept. An interval's value is cut to the time range. */
static inline bool row_filter_keeps(const struct row_filter *filter, const struct metric *metric, size_t row,
                                    int64_t *value)
{
    if (!row_filter_keeps_thread(filter, metric->threads[row]))
        return false;
    if (filter->label_lists && !row_filter_wants_labels(filter, metric->threads[row], metric_row_labels(metric, row)))
        return false;
    *value = metric->values[row];
    if (!filter->by_time)
        return true;
    int64_t start = metric->times_ns[row];
    if (!(metric->flags & METRIC_INTERVALS) || *value <= 0)
        return start >= filter->from_ns && start < filter->to_ns;
    int64_t end = saturating_add(start, *value);
    if (end <= filter->from_ns || start >= filter->to_ns)
        return false;
    *value = MIN(end, filter->to_ns) - MAX(start, filter->from_ns);
    return true;
}

/* Sets `wanted[module]` for each module that --module names. */
struct error *select_modules(const struct profile *profile, const struct selection *selection, bool *wanted) MUST_CHECK;

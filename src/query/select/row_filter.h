/* Which rows a selection keeps, by their thread, time and labels; and which modules it names. */
#pragma once

#include "query/select/query.h"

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
    uint64_t all_keys;
};

struct error *row_filter_init(struct row_filter *filter, const struct query *query) MUST_CHECK;
void row_filter_deinit(struct row_filter *filter);

static inline bool row_filter_is_empty(const struct row_filter *filter)
{
    return !filter->threads && !filter->by_time && !filter->label_lists;
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}

static inline int64_t saturating_subtract(int64_t a, int64_t b)
{
    int64_t difference;
    return __builtin_sub_overflow(a, b, &difference) ? (b > 0 ? INT64_MIN : INT64_MAX) : difference;
}

/* Whether the row is kept. An interval's value is cut to the time range. */
static inline bool row_filter_keeps(const struct row_filter *filter, const struct metric *metric, size_t row,
                                    int64_t *value)
{
    if (filter->threads && !filter->threads[metric->threads[row]])
        return false;
    if (filter->label_lists) {
        struct label_verdict own = filter->label_lists[metric_row_labels(metric, row)];
        if ((own.wanted | (filter->thread_labels[metric->threads[row]] & ~own.present)) != filter->all_keys)
            return false;
    }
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
struct error *select_modules(const struct query *query, bool *wanted) MUST_CHECK;

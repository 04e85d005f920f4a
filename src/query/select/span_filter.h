/* Which spans a selection keeps, and the rows that --zone leaves of a metric. */
#pragma once

#include "query/select/row_filter.h"

struct time_window {
    int64_t start_ns, end_ns;
};

/* In order, and apart. */
typedef VECTOR(struct time_window) time_windows;

struct span_filter {
    const struct profile *profile;
    struct row_filter conditions; /* borrows the tables of the rows' filter, and has `all_keys` of its own */

    /* With --zone. */
    bool *named_kinds;
    int64_t least_ns;      /* of a selected instance */
    time_windows *windows; /* by thread: when it was in a selected instance */
};

/* `rows` is the filter of the same selection and metric, and must outlive this one. Where spans decide which rows
 * remain, it loses the conditions of --where that are about them. */
struct error *span_filter_init(struct span_filter *filter, const struct profile *profile,
                               const struct selection *selection, const struct query_metric *metric,
                               struct row_filter *rows) MUST_CHECK;
void span_filter_deinit(struct span_filter *filter);

bool span_filter_keeps(const struct span_filter *filter, const struct span *span);

/* Whether a marker or a counter's value is selected. */
bool span_filter_keeps_moment(const struct span_filter *filter, thread_id thread, int64_t time_ns);

/* Whether --zone, if it is given, names this kind or has an instance in this period of the thread's. */
bool span_filter_reaches(const struct span_filter *filter, thread_id thread, span_kind_id kind, int64_t start_ns,
                         int64_t duration_ns);

/* Only with --zone. Appends to `kept` what falls into the selected instances of the rows of `all`, which have times. */
struct error *span_filter_cut_rows(const struct span_filter *filter, const struct metric *all, struct metric *kept)
    MUST_CHECK;

/* The same for the metric `zone`, with or without --zone. Its rows may be joined, and have no labels, so those of
 * `kept` come from the spans again. */
void span_filter_make_zone_rows(const struct span_filter *filter, const struct span_nesting *nesting,
                                const struct metric *all, struct metric *kept);

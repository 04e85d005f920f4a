/* Which spans a selection keeps, and the rows that --zone leaves of a metric. For src/query alone. */
#pragma once

#include "query/select/row_filter.h"
#include "query/zones/zones.h"

/* What the queries of an engine share. It is made when first needed. */
struct zone_index {
    struct span_nesting nesting;
    span_kind_id *zone_of_kind;
    struct lane_index *lanes; /* see query_lanes() */
};

struct zone_index *query_zone_index(const struct query *query);
void zone_index_destroy(struct zone_index *index);

struct time_window {
    int64_t start_ns, end_ns;
};

/* In order, and apart. */
typedef VECTOR(struct time_window) time_windows;

/* The index of the first that ends after `time_ns`. */
size_t time_windows_find(const time_windows *windows, int64_t time_ns);

struct zone_filter {
    struct row_filter spans; /* its labels are its own, and its threads the query's */

    /* With --zone. */
    bool *named_kinds;
    int64_t least_ns;      /* of a selected instance */
    time_windows *windows; /* by thread: when it was in a selected instance */

    /* The query's metric, where its rows had to be cut or made anew. */
    struct query_metric metric;
};

/* Follows row_filter_init(). It may replace the query's metric, and takes from the row filter the conditions of --where
 * that are about spans. */
struct error *zone_filter_init(struct zone_filter *filter, struct query *query) MUST_CHECK;
void zone_filter_deinit(struct zone_filter *filter, const struct profile *profile);

/* Whether a marker or a counter's value is selected. */
bool query_keeps_moment(const struct query *query, thread_id thread, int64_t time_ns);

/* Whether --zone, if it is given, names this kind or has an instance in this period of the thread's. */
bool query_zone_reaches(const struct query *query, thread_id thread, span_kind_id kind, int64_t start_ns,
                        int64_t duration_ns);

/* In zone_rows.c. */
struct error *zone_filter_replace_metric(struct zone_filter *filter, struct query *query) MUST_CHECK;

/* By thread, time and labels alone. */
static inline bool zone_filter_passes(const struct zone_filter *filter, const struct span *span)
{
    const struct row_filter *rows = &filter->spans;
    if (rows->threads && !rows->threads[span->thread])
        return false;
    if (span->start_ns >= rows->to_ns || (span_end_ns(span) <= rows->from_ns && span->start_ns < rows->from_ns))
        return false;
    if (!rows->label_lists)
        return true;
    struct label_verdict own = rows->label_lists[span->labels];
    return !(rows->all_keys & ~(own.wanted | (rows->thread_labels[span->thread] & ~own.present)));
}

/* Moves the length of this rank, from 0, to its place, with none longer before it and none shorter after. */
int64_t select_length(int64_t *lengths, size_t count, size_t rank);

/* The rank of a percentile, given in millionths, among `count` lengths. */
static inline size_t percentile_rank(size_t count, uint32_t millionths)
{
    uint64_t needed = ((uint64_t)count * millionths + 999999) / 1000000;
    return needed ? (size_t)needed - 1 : 0;
}

/* Statistics of spans: zones, frames, system calls and traced calls. Spans of one name and category are one *zone*.
 *
 * These take a query of any metric, and count the spans of its threads and labels that reach into its time, each with
 * its whole length. With --zone, only the instances that it selects count, and the spans inside them. Times count from
 * the start of the run. See query/zones/zone_lanes.h for timelines. */
#pragma once

#include "query/select/query.h"

/* A zone's id is the first of the profile's span kinds that belongs to it. */
span_kind_id query_zone_of(const struct query *query, span_kind_id kind);

/* The id of a zone with exactly this name, or 0. */
span_kind_id query_find_zone(const struct query *query, const char *name);

/* Whether the span counts. */
static inline bool query_keeps_span(const struct query *query, const struct span *span)
{
    return span_filter_keeps(&query->spans, span);
}

enum { ZONE_SLOWEST_KEPT = 10 };

/* A percentile is the length of an instance: the shortest that this share of them do not exceed. */
struct zone_cost {
    span_kind_id zone;
    const char *name; /* foreign text */
    enum span_category category;
    uint64_t count;
    int64_t total_ns; /* an instance inside another of its zone counts once */
    int64_t self_ns;  /* outside the spans in it */
    int64_t mean_ns, min_ns, p50_ns, p90_ns, p99_ns, p999_ns, max_ns;
    int64_t cpu_ns, wait_ns; /* parts of the total; neither has the instances that ended on another thread */
    uint32_t slowest[ZONE_SLOWEST_KEPT]; /* indexes into the profile's spans, the slowest first */
    size_t slowest_count;
};

/* Where the split into CPU and wait comes from. */
enum zone_split {
    ZONE_SPLIT_NONE,
    ZONE_SPLIT_ESTIMATED, /* samples of CPU time */
    ZONE_SPLIT_MEASURED,  /* recorded waits */
};

struct zone_table {
    VECTOR(struct zone_cost) zones;
    enum zone_split split;
};

/* The zones of every category that have instances, by total. `table` is overwritten. */
void query_zone_costs(const struct query *query, struct zone_table *table);
void zone_table_deinit(struct zone_table *table);

/* How one instance's time divides. False if that is unknown. It reads all of the thread's rows. */
bool query_span_split(const struct query *query, const struct span *span, int64_t *cpu_ns, int64_t *wait_ns);

/* Replaces the content of `instances` with the indexes of a zone's spans, in no set order. */
void query_zone_instances(const struct query *query, span_kind_id zone, u32_vector *instances);

/* A bar of a histogram, or a column of a graph over time. */
struct zone_bin {
    int64_t from_ns, to_ns; /* lengths or times; `to_ns` is excluded */
    uint64_t count;
    uint32_t slowest; /* an index into the profile's spans, if there are any */
};

typedef VECTOR(struct zone_bin) zone_bins;

/* Replaces the content of `bins` with at most `limit`, by length, on a logarithmic scale. */
void zone_histogram(const struct profile *profile, const u32_vector *instances, size_t limit, zone_bins *bins);

/* The same with `count` even bins of [from_ns, to_ns), by start. */
void zone_series(const struct profile *profile, const u32_vector *instances, int64_t from_ns, int64_t to_ns,
                 size_t count, zone_bins *bins);

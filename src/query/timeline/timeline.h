/* Cost over time. Times here count from the start of the run, as --time does. */
#pragma once

#include "query/select/query.h"

/* Adds each selected row to `values[thread * bucket_count + bucket]`, where the buckets share [from_ns, to_ns) evenly.
 * An interval is spread over its buckets. The caller supplies a zeroed row for every thread of the profile. */
void query_timeline(const struct query *query, int64_t from_ns, int64_t to_ns, size_t bucket_count, double *values);

/* A call that went on over consecutive rows. */
struct chart_box {
    int64_t start, end;
    function_id function;
    uint32_t depth; /* from 0 */
    bool inlined;
};

typedef VECTOR(struct chart_box) chart_boxes;

/* One thread's stacks in time order, for a flame chart. Without METRIC_TIMED, rows lie side by side as stored, each as
 * wide as its value. */
struct chart;

struct chart *chart_create(const struct query *query, thread_id thread);
void chart_destroy(struct chart *chart);

/* From the start of the first row to the end of the last. */
void chart_extent(const struct chart *chart, int64_t *start, int64_t *end);

/* Replaces the content of `boxes` with what lies in [from, to), each box before those inside it. Of the rows within one
 * `resolution`, such as a pixel, it looks at one. */
void chart_draw(const struct chart *chart, int64_t from, int64_t to, int64_t resolution, chart_boxes *boxes);

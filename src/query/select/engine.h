/* What the queries of one profile share. Make one engine for each profile, after profile_finish(), and a new one when
 * the profile has changed. It must outlive its queries. Not thread-safe: queries fill its caches. */
#pragma once

#include "query/select/row_sums.h"
#include "query/select/span_index.h"

struct query_engine {
    const struct profile *profile;
    struct function_table functions;
    struct profile_stacks stacks;
    VECTOR(struct query_metric) metrics;
    const struct query_metric *default_metric;

    /* Private. */
    struct span_index spans; /* all zeros until first needed */

    /* The latest sums over all rows, and over some. Most queries differ from the one before only in their shape. */
    struct cached_sums {
        struct buffer key; /* tells the metric and the filter */
        struct row_sums *sums;
    } cached[2];
};

struct query_engine *query_engine_create(const struct profile *profile);
void query_engine_destroy(struct query_engine *engine);
void query_engine_destroy_at(struct query_engine **engine);

/* There is always one: a profile without metrics gets an empty one. */
const struct query_metric *query_engine_metrics(const struct query_engine *engine, size_t *count);

/* NULL finds the default. An unknown name gives NULL. */
const struct query_metric *query_engine_find_metric(const struct query_engine *engine, const char *name);

/* Made when first needed. It lasts as long as the engine. */
struct span_index *query_engine_spans(struct query_engine *engine);

/* The sums of a selection's rows, given its metric and its filter. The caller releases them. */
struct row_sums *query_engine_sum_rows(struct query_engine *engine, const struct selection *selection,
                                       const struct query_metric *metric, const struct row_filter *filter);

/* What the queries of one profile share. Make one engine for each profile, after profile_finish(), and a new one when
 * the profile has changed. It must outlive its queries. Not thread-safe: queries fill its caches. */
#pragma once

#include "query/select/row_sums.h"

struct query_engine;
struct span_index;

struct query_engine *query_engine_create(const struct profile *profile);
void query_engine_destroy(struct query_engine *engine);
void query_engine_destroy_at(struct query_engine **engine);

/* There is always one: a profile without metrics gets an empty one. */
const struct query_metric *query_engine_metrics(const struct query_engine *engine, size_t *count);

/* NULL finds the default. An unknown name gives NULL. */
const struct query_metric *query_engine_find_metric(const struct query_engine *engine, const char *name);

/* The indexes of the profile that queries are built on. They last as long as the engine. */
struct function_table *query_engine_functions(struct query_engine *engine);
struct profile_stacks *query_engine_stacks(struct query_engine *engine);
struct span_index *query_engine_spans(struct query_engine *engine);

/* The sums of a selection's rows, given its metric and its filter. The caller releases them. */
struct row_sums *query_engine_sum_rows(struct query_engine *engine, const struct selection *selection,
                                       const struct query_metric *metric, const struct row_filter *filter);

/* A selection applied to a profile: the rows that remain, and their reshaped stacks. Every view starts here.
 *
 *     CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
 *     CLEANUP(query_destroy_at) struct query *query = NULL;
 *     TRY(query_create(engine, &selection, &query));
 *
 * Then see costs.h (functions, lines, addresses, modules), call_tree.h (trees and flame graphs), threads.h, rows.h
 * (for exporters), timeline.h and extract.h. A query never changes the profile, and several can live at once. */
#pragma once

#include "query/select/engine.h"
#include "query/select/selection.h"

/* The name of function 0, which holds the rows that have no frame, or none left. */
#define FRAME_NO_STACK "[no stack]"

struct query {
    const struct profile *profile;
    struct query_engine *engine;
    struct selection selection; /* its own copy */
    const struct query_metric *metric;
    int64_t total; /* of what remains */
    uint64_t samples;
    struct query_state *state; /* for src/query alone */
};

/* An unknown metric, thread, process, module, label or function is an error that lists the nearest ones. */
struct error *query_create(struct query_engine *engine, const struct selection *selection, struct query **query)
    MUST_CHECK;
void query_destroy(struct query *query);
void query_destroy_at(struct query **query);

/* The same selection on another metric; NULL if the profile lacks it, or the selection does not apply to it. */
struct query *query_for_metric(const struct query *query, const char *metric);

/* Results name functions by the profile's ids. With --merge-templates one instance stands for all, so take names from
 * here, not from the profile. They are foreign text, and last as long as the engine. */
const char *query_function_name(const struct query *query, function_id function);
const char *query_function_short_name(const struct query *query, function_id function);
const char *query_function_linkage_name(const struct query *query, function_id function);

/* The module's name, or "". */
const char *query_function_module(const struct query *query, function_id function);

enum frame_kind query_function_kind(const struct query *query, function_id function);

/* The id under which this query's results list a function of the profile. */
function_id query_function_id(const struct query *query, function_id function);

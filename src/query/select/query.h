/* A selection applied to a profile: the rows that remain, and their reshaped stacks. Every view starts here.
 *
 *     CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
 *     CLEANUP(query_destroy_at) struct query *query = NULL;
 *     TRY(query_create(engine, &selection, &query));
 *
 * Then see trees/ (tables of functions and lines, call trees) and the other folders beside this one, and rows.h for
 * single rows. A query never changes the profile, and several can live at once.
 *
 * Making one has two steps. The filters choose rows, which are summed over the trie of all the profile's stacks: that
 * costs by the row, and the engine keeps the result. Then the transforms mark that trie's nodes, and what they leave is
 * copied: that costs by the node. Most views are one more pass over `trie`. */
#pragma once

#include "query/select/engine.h"
#include "query/select/span_filter.h"
#include "query/stacks/reshape.h"

struct query {
    const struct profile *profile;
    struct query_engine *engine;
    struct selection selection; /* its own copy */
    const struct query_metric *metric;
    int64_t total; /* of what remains */
    uint64_t samples;

    /* What views are computed from. Each has a header of its own. */
    struct function_table *functions;
    const struct frame_table *frames;
    const struct stack_trie *whole_trie; /* every stack of the profile, without weights */
    struct row_filter rows;
    struct span_filter spans;
    struct row_sums *sums;  /* of the rows that pass, before transforms drop any */
    struct stack_trie trie; /* after the transforms, but for --collapse-recursion; some nodes may have no rows */

    struct query_cache *cache;
};

/* An unknown metric, thread, process, module, label or function is an error that lists the nearest ones. */
struct error *query_create(struct query_engine *engine, const struct selection *selection, struct query **query)
    MUST_CHECK;
void query_destroy(struct query *query);
void query_destroy_at(struct query **query);

/* The same selection on another metric; NULL if the profile lacks it, or the selection does not apply to it. */
struct query *query_for_metric(const struct query *query, const char *metric);

/* `query` itself if it is of that metric. Else as query_for_metric(), which it also puts in `*made` to be destroyed. */
const struct query *query_on_metric(const struct query *query, const char *metric, struct query **made);

/* The engine's, of which `metric` may be a copy with only the rows that the selected spans leave. */
static inline const struct query_metric *query_whole_metric(const struct query *query)
{
    return query_engine_find_metric(query->engine, query->selection.metric);
}

static inline bool query_has_metric(const struct query *query, const char *name)
{
    return query_whole_metric(query) == query_engine_find_metric(query->engine, name);
}

/* The length of the run, or of what --time leaves of it. */
static inline int64_t query_duration_ns(const struct query *query)
{
    const struct run *run = &query->profile->run;
    return MAX(saturating_subtract(MIN(run->end_ns, query->rows.to_ns), MAX(run->start_ns, query->rows.from_ns)), 0);
}

static inline bool query_keeps_thread(const struct query *query, thread_id thread)
{
    return row_filter_keeps_thread(&query->rows, thread);
}

/* The node of `trie` where the rows of this stack end, or NO_NODE if they are dropped. */
static inline uint32_t query_find_node(const struct query *query, stack_id stack)
{
    uint32_t node = query->whole_trie->places[stack];
    if (query->trie.places)
        node = query->trie.places[node];
    return node & NODE_DROPPED ? NO_NODE : node;
}

/* These three are made when first needed, and last as long as the query. */

/* What remains of each thread's rows. */
const struct weight *query_thread_weights(const struct query *query);

/* `trie`; with --collapse-recursion, a collapsed copy of it. */
const struct stack_trie *query_shaped_trie(const struct query *query);

/* The shaped trie, with each stack under a frame for the name of its thread, if it has one. */
const struct stack_trie *query_threaded_trie(const struct query *query);

/* Results name functions by the profile's ids. With --merge-templates one instance stands for all, so take names from
 * here, not from the profile. They are foreign text, and last as long as the engine. */
const char *query_function_name(const struct query *query, function_id function);
const char *query_function_short_name(const struct query *query, function_id function);
const char *query_function_linkage_name(const struct query *query, function_id function);

/* The module's name, or "". */
const char *query_function_module(const struct query *query, function_id function);

static inline enum frame_kind query_function_kind(const struct query *query, function_id function)
{
    return query->functions->kinds[function];
}

static inline bool query_function_is_own(const struct query *query, function_id function)
{
    return frame_kind_is_own(query_function_kind(query, function));
}

/* The id under which this query's results list a function of the profile. */
function_id query_function_id(const struct query *query, function_id function);

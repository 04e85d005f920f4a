/* The inside of a query, for src/query alone. */
#pragma once

#include "query/select/engine_state.h"
#include "query/select/query.h"
#include "query/select/row_filter.h"
#include "query/select/zone_filter.h"

/* In `flat_nodes`: the rows that end at this node are dropped. */
#define NODE_DROPPED (UINT32_C(1) << 31)

struct query_state {
    struct row_filter filter;
    struct zone_filter zones;
    struct row_sums *sums;
    const uint32_t *frame_keys; /* the engine's */

    /* The stacks that remain after the transforms. Function tables come from here. */
    struct stack_trie flat;
    uint32_t
        *flat_nodes; /* for each node of the engine's trie; NULL if `flat` is that trie, with the weights of `sums` */

    /* These are made when first needed. */
    struct weight *by_thread;
    struct stack_trie collapsed, threaded;
    uint32_t *collapsed_nodes; /* for each flat node */
};

/* Whether it can drop a row for its stack. */
bool selection_drops_stacks(const struct selection *selection);

/* Of the rows that pass the query's filter. The caller releases them. */
struct row_sums *row_sums_acquire(const struct query *query);

/* What remains of each thread's rows. */
const struct weight *query_thread_weights(const struct query *query);

/* The flat trie; with --collapse-recursion, the collapsed one. */
const struct stack_trie *query_shaped_trie(const struct query *query);

/* The shaped trie, with each stack under a frame for the name of its thread, if it has one. */
const struct stack_trie *query_threaded_trie(const struct query *query);

/* Where the rows of this stack end in the flat trie, or NO_NODE if they are dropped. */
static inline uint32_t query_flat_node(const struct query *query, stack_id stack)
{
    uint32_t node = query->engine->node_of_stack[stack];
    if (query->state->flat_nodes)
        node = query->state->flat_nodes[node];
    return node & NODE_DROPPED ? NO_NODE : node;
}

/* The same for the shaped trie, once it has been made. */
static inline uint32_t query_shaped_node(const struct query *query, stack_id stack)
{
    uint32_t node = query_flat_node(query, stack);
    return node != NO_NODE && query->state->collapsed_nodes ? query->state->collapsed_nodes[node] : node;
}

/* With --zone a query's metric is a copy of the engine's, so their addresses do not tell. */
static inline bool query_has_metric(const struct query *query, const char *name)
{
    return query_engine_find_metric(query->engine, query->selection.metric) ==
           query_engine_find_metric(query->engine, name);
}

/* A selected row, and a cursor over them: `for (struct flat_row row = {0}; query_next_flat_row(query, &row);)`. */
struct flat_row {
    thread_id thread;
    uint32_t node; /* of the flat trie */
    int64_t value;
    size_t part, next;
};

static inline bool query_next_flat_row(const struct query *query, struct flat_row *row)
{
    for (; row->part < query->metric->part_count; row->part++, row->next = 0) {
        const struct metric *metric = query->metric->parts[row->part];
        while (row->next < metric->row_count) {
            size_t at = row->next++;
            if (!row_filter_keeps(&query->state->filter, metric, at, &row->value))
                continue;
            row->thread = metric->threads[at];
            row->node = query_flat_node(query, metric->stacks[at]);
            if (row->node != NO_NODE)
                return true;
        }
    }
    return false;
}

/* The selected rows one by one, and their reshaped stacks. */
#pragma once

#include "query/select/query.h"

/* A selected row: `for (struct row_cursor row = {0}; query_next_row(query, &row);)`. Raising `next` skips rows. */
struct row_cursor {
    const struct metric *metric; /* one of the parts of the query's */
    size_t index;                /* into that */
    thread_id thread;
    uint32_t node; /* of the query's trie */
    int64_t value; /* an interval is cut to --time */
    size_t part, next;
};

/* Moves the cursor to a row. False if that is not selected. */
static inline bool query_seek_row(const struct query *query, const struct metric *metric, size_t index,
                                  struct row_cursor *row)
{
    if (!row_filter_keeps(&query->rows, metric, index, &row->value))
        return false;
    row->metric = metric;
    row->index = index;
    row->thread = metric->threads[index];
    row->node = query_find_node(query, metric->stacks[index]);
    return row->node != NO_NODE;
}

static inline bool query_next_row(const struct query *query, struct row_cursor *row)
{
    for (; row->part < query->metric->part_count; row->part++, row->next = 0) {
        const struct metric *metric = query->metric->parts[row->part];
        while (row->next < metric->row_count)
            if (query_seek_row(query, metric, row->next++, row))
                return true;
    }
    return false;
}

/* On the profile's clock, and cut to --time; 0 without METRIC_TIMED. */
static inline int64_t query_row_time(const struct query *query, const struct row_cursor *row)
{
    return query->metric->flags & METRIC_TIMED ? MAX(row->metric->times_ns[row->index], query->rows.from_ns) : 0;
}

/* The row's node of query_shaped_trie(). Stacks that look alike may still have different nodes. */
static inline uint32_t query_row_stack(const struct query *query, const struct row_cursor *row)
{
    return query->selection.collapse_recursion ? query_shaped_trie(query)->places[row->node] : row->node;
}

/* Rows, selected or not, numbered through all the parts of the metric. The caller frees the vector. */
typedef VECTOR(size_t) row_order;

/* One thread's, by time where there are times. */
row_order query_order_thread(const struct query *query, thread_id thread);

/* All, in the order of `groups[thread]`, each of which is below the number of threads. */
row_order query_order_groups(const struct query *query, const uint32_t *groups);

/* As query_next_row(), in that order. */
bool query_next_ordered(const struct query *query, const row_order *order, struct row_cursor *row);

/* Fields that are unknown are 0. */
struct query_frame {
    function_id function;
    string_id file;
    uint32_t line;
    bool inlined;
    location_id location; /* and `symbol`: what it came from in the profile. The pair identifies a frame */
    symbol_id symbol;
};

typedef VECTOR(struct query_frame) frame_vector;

/* Of one of the query's `frames`. */
static inline struct query_frame query_describe_frame(const struct query *query, uint32_t frame)
{
    const struct symbol *symbol = frame_symbol(query->frames, frame);
    return (struct query_frame){
        .function = query->trie.keys[frame],
        .file = symbol->file,
        .line = symbol->line,
        .location = query->frames->origins[frame].location,
        .symbol = query->frames->origins[frame].symbol,
        .inlined = symbol->inlined_into != 0,
    };
}

/* Replaces the content of `frames` with the stack of a node of query_shaped_trie(): root first, or leaf first with
 * --invert. It may be empty. */
void query_stack_frames(const struct query *query, uint32_t stack, frame_vector *frames);

/* The selected rows one by one: through a cursor for views, and with their reshaped stacks for exporters. */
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

/* A node of query_shaped_trie(). Equal ids are equal stacks, so a writer can cache by id;
 * stacks that look alike may still have different ids. */
typedef uint32_t query_stack_id;

struct query_row {
    int64_t time_ns; /* on the profile's clock; 0 without METRIC_TIMED */
    int64_t value;   /* an interval is cut to --time */
    uint64_t samples;
    thread_id thread; /* its own, even with --merge-threads: that is the writer's to honour */
    query_stack_id stack;
    labels_id labels;
    bool interval; /* it lasts from its time for its value */
};

struct row_reader;

/* All rows, as stored. */
struct row_reader *row_reader_create(const struct query *query);

/* One thread's rows, by time where there are times. */
struct row_reader *row_reader_create_for_thread(const struct query *query, thread_id thread);

/* In the order of `groups[thread]`, each of which is below the number of threads. */
struct row_reader *row_reader_create_grouped(const struct query *query, const uint32_t *groups);

void row_reader_destroy_at(struct row_reader **reader);

/* False after the last row. */
bool row_reader_next(struct row_reader *reader, struct query_row *row);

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

/* Replaces the content of `frames` with the stack, root first, or leaf first with --invert. It may be empty. */
void query_stack_frames(const struct query *query, query_stack_id stack, frame_vector *frames);

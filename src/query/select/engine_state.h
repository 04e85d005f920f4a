/* The inside of an engine, for src/query alone. */
#pragma once

#include "query/select/engine.h"
#include "query/select/function_names.h"
#include "query/select/stack_trie.h"

/* One link of a location's inline chain. Frame 0 is [no stack], and the last frames stand for threads. */
struct frame {
    location_id location;
    symbol_id symbol;
};

/* In the engine's trie and in a query's flat one, the node of the rows that have no frame. */
enum { NO_STACK_NODE = 1 };

/* The rows that pass one filter, summed. The engine and its queries share it. */
struct row_sums {
    size_t users;
    char *filter;          /* a text that identifies the metric and the filter */
    struct weight *before; /* running sums over the engine's trie */
    struct weight *by_thread;
};

struct query_engine {
    const struct profile *profile;
    VECTOR(struct query_metric) metrics;
    const struct query_metric *default_metric;
    struct function_names names;
    uint8_t *function_kinds; /* enum frame_kind */

    VECTOR(struct frame) frames;
    bool *inlined_frames;
    uint32_t first_thread_frame;

    /* What each frame is merged by: its function, or for a thread, the number of functions plus its id. The second
     * has templates merged, and is made on demand. */
    uint32_t *frame_keys[2];

    struct stack_trie trie; /* every stack of the profile, with inlined calls as frames; empty if they are too many */
    uint32_t *node_of_stack;

    /* The latest sums over all rows, and over some. Most queries differ from the one before only in their shape. */
    struct row_sums *sums[2];

    struct weight *spare_weights; /* kept for reuse: fresh pages cost more than the work done in them */

    struct zone_index *zones; /* see query_zone_index() */
};

/* Room for a weight for each node of the engine's trie, and one more. It is not cleared. */
struct weight *engine_take_weights(struct query_engine *engine);
void engine_give_weights(struct query_engine *engine, struct weight *weights);

void row_sums_release(struct query_engine *engine, struct row_sums *sums);

const uint32_t *query_engine_frame_keys(struct query_engine *engine, bool merge_templates);

static inline const struct symbol *engine_frame_symbol(const struct query_engine *engine, uint32_t frame)
{
    return &engine->profile->symbols.items[engine->frames.items[frame].symbol];
}

static inline const struct location *engine_frame_location(const struct query_engine *engine, uint32_t frame)
{
    return &engine->profile->locations.items[engine->frames.items[frame].location];
}

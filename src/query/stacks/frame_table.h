/* The frames that a profile's stacks are made of: one for each link of each location's inline chain.
 *
 * Frame 0 is FRAME_NO_STACK. A location's frames are consecutive, outermost first. After the frames of code comes one
 * for each thread, to head that thread's stacks; those have no origin. */
#pragma once

#include "query/names/function_table.h"

/* A small file can describe far more inlined frames than memory holds. This bounds the nodes of a trie too. */
#define MAX_FRAME_COUNT (UINT32_C(1) << (sizeof(size_t) > 4 ? 28 : 26))

struct frame_origin {
    location_id location;
    symbol_id symbol;
};

struct frame_table {
    const struct profile *profile;
    uint32_t count; /* of the frames of code; a thread's frame is this plus its id */
    struct frame_origin *origins;
    bool *inlined;
    uint32_t *firsts;  /* where each location's frames begin; one more follows the last location's */
    uint32_t *keys[2]; /* see frame_table_keys() */
};

/* False if the frames are too many. It needs frame_table_deinit() either way. */
bool frame_table_init(struct frame_table *frames, const struct profile *profile);
void frame_table_deinit(struct frame_table *frames);

/* What each frame is merged by: its function, or for a thread's, the number of functions plus the thread's id. It lasts
 * as long as the table. */
const uint32_t *frame_table_keys(struct frame_table *frames, struct function_table *functions, bool merge_templates);

static inline const struct symbol *frame_symbol(const struct frame_table *frames, uint32_t frame)
{
    return &frames->profile->symbols.items[frames->origins[frame].symbol];
}

static inline const struct location *frame_location(const struct frame_table *frames, uint32_t frame)
{
    return &frames->profile->locations.items[frames->origins[frame].location];
}

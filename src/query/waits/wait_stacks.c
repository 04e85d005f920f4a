/* Stacks that rows and labels refer to, as frames and as places. */
#include "query/waits/waits.h"

static bool is_own(const struct query *query, function_id function)
{
    return frame_kind_is_own(query_function_kind(query, function));
}

/* Leaf first. */
static void expand(const struct query *query, stack_id stack, wait_frames *frames)
{
    const struct profile *profile = query->profile;
    frames->count = 0;
    for (; stack; stack = profile->stacks.items[stack].parent) {
        symbol_id id = profile->locations.items[profile->stacks.items[stack].location].symbol;
        for (; id; id = profile->symbols.items[id].inlined_into) {
            const struct symbol *symbol = &profile->symbols.items[id];
            if (!symbol->inlined_into || !query->selection.no_inline)
                vector_push(frames, (struct wait_frame){query_function_id(query, symbol->function), symbol->file,
                                                        symbol->line, symbol->inlined_into != 0});
        }
    }
}

/* A stack with none of the user's code stays whole. */
static void hide_library(const struct query *query, wait_frames *frames)
{
    size_t kept = 0;
    vector_for_each (frame, frames)
        if (is_own(query, frame->function))
            frames->items[kept++] = *frame;
    frames->count = kept ? kept : frames->count;
}

void query_wait_frames(const struct query *query, stack_id stack, wait_frames *frames)
{
    expand(query, stack, frames);
    if (query->selection.hide_library)
        hide_library(query, frames);
    for (size_t i = 0; i < frames->count / 2; i++) {
        struct wait_frame swapped = frames->items[i];
        frames->items[i] = frames->items[frames->count - 1 - i];
        frames->items[frames->count - 1 - i] = swapped;
    }
}

struct wait_place query_wait_place(const struct query *query, stack_id stack)
{
    CLEANUP(vector_deinit) wait_frames frames = {0};
    expand(query, stack, &frames);
    struct wait_place place = {0};
    vector_for_each (frame, &frames) {
        if (!is_own(query, frame->function))
            continue;
        if (!place.function)
            place = (struct wait_place){frame->function, frame->file, frame->line,
                                        frame > frames.items ? frame[-1].function : 0};
        if (!(query->profile->functions.items[frame->function].flags & FUNCTION_UNNAMED))
            return (struct wait_place){frame->function, frame->file, frame->line, place.callee};
    }
    if (place.function)
        return place;
    vector_for_each (frame, &frames)
        if (query_function_kind(query, frame->function) != FRAME_KIND_KERNEL)
            return (struct wait_place){.callee = frame->function};
    return (struct wait_place){.callee = frames.count ? frames.items[0].function : 0};
}

/* Stacks that rows and labels refer to, as frames and as places. */
#include "query/numeric/arrays.h"
#include "query/waits/waits.h"

/* Leaf first. */
static void expand(const struct query *query, stack_id stack, frame_vector *frames)
{
    const struct stack_trie *trie = query->whole_trie;
    frames->count = 0;
    for (uint32_t node = trie->places[stack]; node; node = trie->parents[node]) {
        struct query_frame frame = query_describe_frame(query, trie->frames[node]);
        if (frame.symbol && !(frame.inlined && query->selection.no_inline))
            vector_push(frames, frame);
    }
}

/* A stack with none of the user's code stays whole. */
static void hide_library(const struct query *query, frame_vector *frames)
{
    size_t kept = 0;
    vector_for_each (frame, frames)
        if (query_function_is_own(query, frame->function))
            frames->items[kept++] = *frame;
    frames->count = kept ? kept : frames->count;
}

void query_wait_frames(const struct query *query, stack_id stack, frame_vector *frames)
{
    expand(query, stack, frames);
    if (query->selection.hide_library)
        hide_library(query, frames);
    vector_reverse(frames);
}

struct wait_place query_wait_place(const struct query *query, stack_id stack)
{
    CLEANUP(vector_deinit) frame_vector frames = {0};
    expand(query, stack, &frames);
    struct wait_place place = {0};
    vector_for_each (frame, &frames) {
        if (!query_function_is_own(query, frame->function))
            continue;
        if (!place.function)
            place = (struct wait_place){frame->function, frame->file, frame->line,
                                        frame > frames.items ? frame[-1].function : 0};
        if (!profile_function_is_unnamed(query->profile, frame->function))
            return (struct wait_place){frame->function, frame->file, frame->line, place.callee};
    }
    if (place.function)
        return place;
    vector_for_each (frame, &frames)
        if (query_function_kind(query, frame->function) != FRAME_KIND_KERNEL)
            return (struct wait_place){.callee = frame->function};
    return (struct wait_place){.callee = frames.count ? frames.items[0].function : 0};
}

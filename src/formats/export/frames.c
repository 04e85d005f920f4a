#include "formats/export/frames.h"

#include "profile/builder.h"
#include "query/select/query.h"

static void push_leaf_first(const struct profile *profile, location_id location, export_frame_vector *frames)
{
    for (symbol_id symbol = profile->locations.items[location].symbol; symbol;
         symbol = profile->symbols.items[symbol].inlined_into)
        vector_push(frames, (struct export_frame){location, symbol});
}

static void reverse(export_frame_vector *frames)
{
    for (size_t low = 0, high = frames->count; low + 1 < high; low++, high--) {
        struct export_frame frame = frames->items[low];
        frames->items[low] = frames->items[high - 1];
        frames->items[high - 1] = frame;
    }
}

void export_stack_frames(const struct profile *profile, stack_id stack, export_frame_vector *frames)
{
    frames->count = 0;
    for (; stack; stack = profile->stacks.items[stack].parent)
        push_leaf_first(profile, profile->stacks.items[stack].location, frames);
    reverse(frames);
}

void export_location_frames(const struct profile *profile, location_id location, export_frame_vector *frames)
{
    frames->count = 0;
    push_leaf_first(profile, location, frames);
    reverse(frames);
}

stack_id export_empty_stack(struct profile *profile)
{
    return profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_NO_STACK));
}

char *export_unit(const struct profile *profile, const struct metric *metric)
{
    const char *unit = profile_text(profile, metric->unit);
    return metric->scale ? string_printf("1e-%u %s", metric->scale, unit) : memory_copy_string(unit);
}

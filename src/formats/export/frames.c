#include "formats/export/frames.h"

#include "profile/builder.h"
#include "query/numeric/arrays.h"
#include "query/select/query.h"

void export_frames_between(const struct profile *profile, stack_id outer, stack_id stack, export_frame_vector *frames)
{
    frames->count = 0;
    for (; stack != outer; stack = profile->stacks.items[stack].parent) {
        location_id location = profile->stacks.items[stack].location;
        for (symbol_id id = profile->locations.items[location].symbol; id; id = profile->symbols.items[id].inlined_into)
            vector_push(frames, (struct export_frame){location, id});
    }
    vector_reverse(frames);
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

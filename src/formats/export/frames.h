/* Stacks as the flat lists of frames that other formats hold. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

struct export_frame {
    location_id location;
    symbol_id symbol;
};

typedef VECTOR(struct export_frame) export_frame_vector;

/* Replaces the content of `frames` with those of `stack` below its ancestor `outer`, root first, inlined calls
 * included. With an `outer` of 0 that is the whole stack. */
void export_frames_between(const struct profile *profile, stack_id outer, stack_id stack, export_frame_vector *frames);

static inline function_id export_frame_function(const struct profile *profile, struct export_frame frame)
{
    return profile->symbols.items[frame.symbol].function;
}

/* For a format in which every value needs a frame: the stack FRAME_NO_STACK, which this adds to the profile. */
stack_id export_empty_stack(struct profile *profile);

/* For a format of integers, the unit of a metric's values as they are stored: "bytes", or with a scale "1e-3 count".
 * The caller owns it. */
char *export_unit(const struct profile *profile, const struct metric *metric);

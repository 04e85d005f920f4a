/* Telling the user's own code from the rest. */
#pragma once

#include "query/select/engine.h"

enum frame_kind frame_kind_of_function(const struct profile *profile, function_id id);

static inline bool frame_kind_is_own(enum frame_kind kind)
{
    return kind == FRAME_KIND_USER || kind == FRAME_KIND_JIT;
}

/* What --hide-library hides. */
static inline bool frame_kind_is_system(enum frame_kind kind)
{
    return kind == FRAME_KIND_LIBRARY || kind == FRAME_KIND_KERNEL;
}

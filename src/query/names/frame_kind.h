/* Telling the user's own code from the rest. */
#pragma once

#include "profile/profile.h"

/* Whose code a function is. Code from a system header is a library's, wherever it was compiled. */
enum frame_kind {
    FRAME_KIND_USER,
    FRAME_KIND_LIBRARY,
    FRAME_KIND_KERNEL,
    FRAME_KIND_JIT,
    FRAME_KIND_SYNTHETIC, /* [truncated] and its like; also the root and the threads of a call tree */
    FRAME_KIND_COUNT
};

/* "user", "library", "kernel", "jit" or "synthetic". */
extern const char *const frame_kind_names[FRAME_KIND_COUNT + 1]; /* and then NULL */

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

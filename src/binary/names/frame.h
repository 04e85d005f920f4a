/* What an address resolves to, and how that gets into a profile.
 *
 * Frames, and all that they point to, never change and last as long as whatever resolved them. So one thread may
 * resolve more addresses while another interns earlier results. */
#pragma once

#include "base/u64_map.h"
#include "profile/profile.h"

struct named_function {
    const char *linkage_name; /* without clone suffixes or version; NULL for code without a symbol */
    const char *name;         /* the display name; NULL likewise */
    const char *file;         /* where it is defined, or NULL */
    const char *module;       /* a kernel module, such as "[ext4]"; NULL for the module that was asked */
    uint64_t start;           /* of code without a symbol, which is named MODULE+0xSTART */
    uint32_t line;
    bool is_local;
};

/* One link of an inline chain, from the innermost call out to the function that owns the machine code. */
struct named_frame {
    const struct named_frame *inlined_into; /* NULL for the outermost */
    const struct named_function *function;
    const char *file; /* or NULL */
    uint32_t line;    /* for an outer link, the line of its call; 0 if unknown */
};

static inline const struct named_frame *named_frame_outermost(const struct named_frame *frame)
{
    while (frame->inlined_into)
        frame = frame->inlined_into;
    return frame;
}

/* Turns one module's frames into symbols. It remembers what it has interned by pointer, so it must not be used after
 * their resolver is destroyed. Start with `{.profile = ..., .module = ...}`. */
struct frame_interner {
    struct profile *profile;
    module_id module;
    struct u64_map known;
};

void frame_interner_deinit(struct frame_interner *interner);

/* The symbol for profile_name_location() or profile_intern_location(). 0 for NULL. */
symbol_id frame_interner_add(struct frame_interner *interner, const struct named_frame *frame);

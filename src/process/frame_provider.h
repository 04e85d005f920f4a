/* Logical stacks. After a walk, a frame provider may put the frames that the programmer wrote, such as an interpreter's
 * or a coroutine's, in place of native ones or between them. Register one with tracker_add_frame_provider().
 *
 * Every provider sees the native frames alone, and names them by their index, so none need know of another. One that
 * cannot prove a frame leaves the stack as it is. */
#pragma once

#include "binary/elf/elf_image.h"
#include "process/events.h"
#include "profile/profile.h"
#include "unwind/walk.h"

/* All that it points to lasts only for the provider's call. */
struct walked_sample {
    struct task_moment at;
    const struct unwind_cpu *cpu;
    const struct registers *registers; /* at the leaf */
    struct stack_copy memory;          /* all that was copied with the sample */
    const struct native_frame *frames; /* leaf first */
    size_t frame_count;
    bool is_complete; /* the last frame is the root */
};

/* The frame whose part of the stack, from its stack pointer up to its caller's, holds `address`. False if none does.
 * The last frame has no known end, and so holds nothing. */
bool walked_sample_find_frame(const struct walked_sample *sample, uint64_t address, size_t *index);

/* The file that a frame's code is from, and the ELF address there. NULL for generated code, or a missing file. */
struct elf_image *walked_sample_frame_image(const struct walked_sample *sample, size_t index, uint64_t *address);

struct logical_frame {
    module_id module;
    struct slice function, file; /* the file may be empty */
    uint32_t first_line, line;   /* of the function, and where it is now; 0 if unknown */
};

/* This looks up each string, so a provider should keep the result by a key of its own. */
location_id logical_frame_intern(struct profile *profile, const struct logical_frame *frame);

struct stack_edit {
    size_t index;
    location_id inserted; /* or 0, to hide that frame */
};

/* In the order in which they apply: from the root to the leaf. */
typedef VECTOR(struct stack_edit) stack_edit_vector;

/* Adds a frame that native frame `index` calls, below any that was added there before. With an index of `frame_count`,
 * it lies above them all. */
void stack_edits_insert(stack_edit_vector *edits, size_t index, location_id location);

/* Leaves a native frame out. To replace one, hide it and insert at its index. */
void stack_edits_hide(stack_edit_vector *edits, size_t index);

struct frame_provider {
    /* Called for each walk, on the thread that owns the profile. */
    void (*edit)(void *context, const struct walked_sample *sample, stack_edit_vector *edits);
    void *context;
};

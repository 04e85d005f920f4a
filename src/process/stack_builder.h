/* From a sample to a stack of the profile. This is the recorder's hot path. */
#pragma once

#include "process/frame_provider.h"
#include "process/kernel_locations.h"
#include "process/tasks.h"
#include "process/tracker.h"

struct stack_builder {
    struct profile *profile;
    struct file_table *files;
    struct kernel_locations *kernel;
    VECTOR(struct frame_provider) providers;

    native_frame_vector frames; /* of the current sample, as are the edits */
    stack_edit_vector edits;
    stack_id truncated_root;
};

/* Start with the first three fields set. */
void stack_builder_deinit(struct stack_builder *builder);

/* `task` must be in the profile. */
struct tracked_stack stack_builder_add(struct stack_builder *builder, struct tracked_task *task, struct task_moment at,
                                       const struct sample *sample);

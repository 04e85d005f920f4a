/* The inside of a tracker. Private to this folder. */
#pragma once

#include "process/tasks.h"

struct tracker {
    struct profile *profile;
    bool live, labels_ranks;
    struct file_table files;
    struct task_table tasks;
    struct namer *namer;
    struct namer *kernel_namer; /* apart, since the kernel takes longer to list its symbols than most files to read */
    int64_t late_names_due_ns;

    struct address_space kernel_space; /* as /proc/modules, or a recording from elsewhere, lists it */
    uint64_t kernel_base;              /* where its text starts; 0 if unknown */
    struct name_source kernel_names;
    int64_t kernel_shift;

    struct u64_map variables; /* by a hash of module and address */
    struct arena variable_storage;

    frame_vector frames;
    stack_id truncated_root;
};

/* Makes the thread up if it is unknown. */
struct task *tracker_task(struct tracker *tracker, struct task_moment at);

struct jit_locations *tracker_jit_locations(struct tracker *tracker, struct process *process);

/* The thread's name in /proc; 0 if it is gone. */
string_id tracker_read_name(struct tracker *tracker, uint32_t pid, uint32_t tid);

/* Adds the process's executable memory that is of no file and new to us. False if there is none. */
bool tracker_find_generated_code(struct tracker *tracker, struct process *process);

/* The location of a frame, whose name is asked for if it is new. */
location_id tracker_user_location(struct tracker *tracker, struct process *process, struct frame frame,
                                  int64_t time_ns);
location_id tracker_kernel_location(struct tracker *tracker, uint64_t address);

/* Without the file there is no ELF address. The offset goes into the name alone, lest it be taken for one later. */
location_id tracker_offset_location(struct profile *profile, module_id module, uint64_t offset);

/* Starts to fetch what tracker_user_location() will look at. */
static inline void tracker_prefetch_location(struct frame frame)
{
    const struct mapping *mapping = (const struct mapping *)frame.region;
    if (mapping && mapping->region.cfi)
        u64_map_prefetch(&mapping->file->names.locations, frame.address - mapping->region.bias);
}

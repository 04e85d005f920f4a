/* From a sample to a stack of the profile. This is the recorder's hot path. */
#include <sys/uio.h>

#include "process/tracker_state.h"
#include "profile/builder.h"

enum { MAX_PREFETCHED_FRAMES = 128 };

struct sampled_process {
    struct tracker *tracker;
    struct process *process;
};

static const struct code_region *find_code(void *context, uint64_t address)
{
    const struct sampled_process *sampled = context;
    struct mapping *mapping = address_space_find(&sampled->process->space, address);
    if (!mapping)
        return NULL;
    if (UNLIKELY(!mapping->prepared))
        mapping_prepare(mapping, &sampled->tracker->files);
    return &mapping->region;
}

static bool read_code(void *context, const struct code_region *region, uint64_t address, void *bytes, size_t size)
{
    const struct sampled_process *sampled = context;
    const struct mapping *mapping = (const struct mapping *)region;
    if (region->cfi) {
        /* A mapping's last page can run past the end of the file. */
        struct slice file = elf_image_facts(mapping->file->image)->bytes;
        struct slice code = slice_take(slice_skip(file, address - region->start + mapping->file_offset), size);
        memset(mempcpy(bytes, code.data, code.size), 0, size - code.size);
        return code.size;
    }
    struct iovec local = {bytes, size}, remote = {(void *)address, size};
    return sampled->tracker->live &&
           process_vm_readv((pid_t)sampled->process->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static uint64_t chain_address(struct call_chain chain, size_t index)
{
    uint64_t address;
    memcpy(&address, (const char *)chain.addresses + index * sizeof address, sizeof address);
    return address - (index > 0);
}

static void mark_truncated(struct tracked_stack *result, enum truncation reason)
{
    result->truncated = true;
    result->reason = reason;
}

/* During exec, the registers are still those of the program that has gone, and so is its stack. The program counter
 * lies outside all code, or by chance in the new program's. */
static bool has_stale_registers(const struct process *process, const struct sample *sample, const frame_vector *frames)
{
    return (sample->kernel_chain.count || sample->is_in_exec) &&
           (!frames->items[0].region || (process->is_starting && frames->count == 1));
}

static void unwind(struct sampled_process *sampled, const struct sample *sample, struct tracked_stack *result)
{
    static const enum truncation reasons[] = {
        [WALK_STACK_COPY] = TRUNCATION_STACK_COPY,   [WALK_NO_RULE] = TRUNCATION_NO_RULE,
        [WALK_NO_MAPPING] = TRUNCATION_NO_MAPPING,   [WALK_BAD_RULE] = TRUNCATION_BAD_RULE,
        [WALK_DEPTH_LIMIT] = TRUNCATION_DEPTH_LIMIT,
    };
    frame_vector *frames = &sampled->tracker->frames;
    struct code_source code = {find_code, read_code, sampled};
    struct stack_copy copy = {sample->segments, sample->segment_count};
    struct walk_result walk = walk_stack(&code, &sample->registers, copy, frames);
    if (walk.end == WALK_NO_MAPPING && sample->may_lack_mappings &&
        tracker_find_generated_code(sampled->tracker, sampled->process))
        walk = walk_stack(&code, &sample->registers, copy, frames);
    if (walk.end == WALK_ROOT) {
        result->complete = true;
        result->inferred = walk.inferred;
    } else if (has_stale_registers(sampled->process, sample, frames)) {
        frames->count = 0;
        mark_truncated(result, TRUNCATION_NO_USER_STATE);
        return;
    } else {
        mark_truncated(result, reasons[walk.end]);
    }
    sampled->process->is_starting = false;
}

/* The kernel follows frame pointers blindly. What comes after an address outside all code is not a stack. */
static void follow_chain(struct sampled_process *sampled, struct call_chain chain)
{
    frame_vector *frames = &sampled->tracker->frames;
    for (size_t i = 0; i < chain.count; i++) {
        uint64_t address = chain_address(chain, i);
        const struct code_region *region = find_code(sampled, address);
        if (!region && i)
            break;
        vector_push(frames, (struct frame){address, region});
    }
}

static void find_user_frames(struct sampled_process *sampled, const struct sample *sample, struct tracked_stack *result)
{
    sampled->tracker->frames.count = 0;
    if (registers_has(&sample->registers, REGISTER_PC) && registers_has(&sample->registers, REGISTER_SP)) {
        unwind(sampled, sample, result);
        return;
    }
    follow_chain(sampled, sample->user_chain);
    if (!sample->user_state_missing)
        return;
    if (sampled->process->has_run_user_code || sample->user_chain.count)
        mark_truncated(result, TRUNCATION_NO_USER_STATE);
    else
        result->complete = true;
}

/* A node that has just been made has no children to look for. The index catches up later, many nodes at a time. */
static stack_id add_child(struct profile *profile, stack_id parent, location_id location, size_t first_new)
{
    if (parent < first_new)
        return profile_intern_stack(profile, parent, location);
    vector_push(&profile->stacks, (struct stack){parent, location});
    return (stack_id)profile->stacks.count - 1;
}

/* A thread's stack mostly starts as its last one did, and that part needs no lookups. */
static stack_id intern_user_frames(struct tracker *tracker, struct task *task, stack_id base, int64_t time_ns)
{
    struct process *process = task->process;
    const struct frame *frames = tracker->frames.items;
    size_t count = tracker->frames.count, depth = 0;
    size_t usable =
        task->last_base == base && task->last_version == process->space.version ? task->last_frames.count : 0;
    vector_reserve(&task->last_frames, count);
    struct remembered_frame *last = task->last_frames.items;
    while (depth < MIN(count, usable) && last[depth].address == frames[count - 1 - depth].address)
        depth++;

    task->last_base = base;
    task->last_version = process->space.version;
    task->last_frames.count = count;
    stack_id stack = depth ? last[depth - 1].stack : base;
    size_t first_new = tracker->profile->stacks.count;
    for (size_t i = 0; i < count - depth; i++)
        tracker_prefetch_location(frames[i]);
    for (; depth < count; depth++) {
        struct frame frame = frames[count - 1 - depth];
        stack = add_child(tracker->profile, stack, tracker_user_location(tracker, process, frame, time_ns), first_new);
        last[depth] = (struct remembered_frame){frame.address, frame.sp, stack};
        if (frame.region && frame.region->generated) /* its address may hold other code next time */
            task->last_frames.count = MIN(task->last_frames.count, depth);
    }
    return stack;
}

struct tracked_stack tracker_stack(struct tracker *tracker, struct task_moment at, const struct sample *sample)
{
    struct profile *profile = tracker->profile;
    struct task *task = tracker_task(tracker, at);
    if (!task->thread)
        task_publish(&tracker->tasks, task);
    struct tracked_stack result = {.thread = task->thread};

    /* The copy has gone cold in its queue, and a walk would wait for one line after another. The last stack tells where
     * most of the frames are. */
    struct stack_copy copy = {sample->segments, sample->segment_count};
    for (size_t i = task->last_frames.count; i-- && task->last_frames.count - i < MAX_PREFETCHED_FRAMES;)
        stack_copy_prefetch(&copy, task->last_frames.items[i].sp);
    find_user_frames(&(struct sampled_process){tracker, task->process}, sample, &result);

    if (result.truncated && !tracker->truncated_root)
        tracker->truncated_root =
            profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_TRUNCATED));
    result.stack = intern_user_frames(tracker, task, result.truncated ? tracker->truncated_root : 0, at.time_ns);
    for (size_t i = sample->kernel_chain.count; i--;)
        result.stack = profile_intern_stack(profile, result.stack,
                                            tracker_kernel_location(tracker, chain_address(sample->kernel_chain, i)));
    return result;
}

struct tracked_stack tracker_sample(struct tracker *tracker, struct task_moment at, const struct sample *sample)
{
    struct tracked_stack result = tracker_stack(tracker, at, sample);
    struct quality *quality = &tracker->profile->quality;
    quality->complete += result.complete;
    quality->inferred += result.inferred;
    quality->truncated[result.reason] += result.truncated;
    return result;
}

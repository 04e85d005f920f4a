#include "process/stack_builder.h"

#include <sys/uio.h>

#include "profile/builder.h"

enum { MAX_PREFETCHED_FRAMES = 128 };

struct sampled_process {
    struct stack_builder *builder;
    struct tracked_process *process;
    struct task_moment at;
};

void stack_builder_deinit(struct stack_builder *builder)
{
    vector_deinit(&builder->providers);
    vector_deinit(&builder->frames);
    vector_deinit(&builder->edits);
}

static const struct code_region *find_code(void *context, uint64_t address)
{
    const struct sampled_process *sampled = context;
    struct mapping *mapping = address_space_find(&sampled->process->space, address);
    if (!mapping)
        return NULL;
    if (UNLIKELY(!mapping->prepared))
        mapping_prepare(mapping, sampled->builder->files);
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
    return sampled->builder->files->live &&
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
static bool has_stale_registers(const struct tracked_process *process, const struct sample *sample,
                                const native_frame_vector *frames)
{
    return (sample->kernel_chain.count || sample->is_in_exec) &&
           (!frames->items[0].region || (process->is_starting && frames->count == 1));
}

static struct walk_result walk_sample(struct sampled_process *sampled, const struct sample *sample)
{
    const struct address_space *space = &sampled->process->space;
    uint64_t highest = space->mappings.count ? vector_last(&space->mappings)->region.end - 1 : UINT64_MAX;
    struct code_source code = {sampled->builder->files->cpu, highest, find_code, read_code, sampled};
    return walk_stack(&code, &sample->registers, (struct stack_copy){sample->segments, sample->segment_count},
                      &sampled->builder->frames);
}

static void ask_providers(struct sampled_process *sampled, const struct sample *sample, bool is_complete)
{
    struct stack_builder *builder = sampled->builder;
    struct walked_sample walked = {
        .at = sampled->at,
        .cpu = builder->files->cpu,
        .registers = &sample->registers,
        .memory = {sample->segments, sample->segment_count},
        .frames = builder->frames.items,
        .frame_count = builder->frames.count,
        .is_complete = is_complete,
    };
    vector_for_each (provider, &builder->providers)
        provider->edit(provider->context, &walked, &builder->edits);
}

static void unwind(struct sampled_process *sampled, const struct sample *sample, struct tracked_stack *result)
{
    static const enum truncation reasons[] = {
        [WALK_STACK_COPY] = TRUNCATION_STACK_COPY,   [WALK_NO_RULE] = TRUNCATION_NO_RULE,
        [WALK_NO_MAPPING] = TRUNCATION_NO_MAPPING,   [WALK_BAD_RULE] = TRUNCATION_BAD_RULE,
        [WALK_DEPTH_LIMIT] = TRUNCATION_DEPTH_LIMIT,
    };
    native_frame_vector *frames = &sampled->builder->frames;
    struct walk_result walk = walk_sample(sampled, sample);
    if (walk.end == WALK_NO_MAPPING && sample->may_lack_mappings &&
        tracked_process_find_generated_code(sampled->process, sampled->builder->files))
        walk = walk_sample(sampled, sample);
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
    if (UNLIKELY(sampled->builder->providers.count))
        ask_providers(sampled, sample, result->complete);
}

/* The kernel follows frame pointers blindly. What comes after an address outside all code is not a stack. */
static void follow_chain(struct sampled_process *sampled, struct call_chain chain)
{
    native_frame_vector *frames = &sampled->builder->frames;
    for (size_t i = 0; i < chain.count; i++) {
        uint64_t address = chain_address(chain, i);
        const struct code_region *region = find_code(sampled, address);
        if (!region && i)
            break;
        vector_push(frames, (struct native_frame){address, region});
    }
}

static void find_user_frames(struct sampled_process *sampled, const struct sample *sample, struct tracked_stack *result)
{
    const struct unwind_cpu *cpu = sampled->builder->files->cpu;
    sampled->builder->frames.count = sampled->builder->edits.count = 0;
    if (registers_has(&sample->registers, cpu->pc) && registers_has(&sample->registers, cpu->sp)) {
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

static inline location_id frame_location(const struct sampled_process *sampled, struct native_frame frame)
{
    struct file_table *files = sampled->builder->files;
    const struct mapping *mapping = (const struct mapping *)frame.region;
    if (!mapping)
        return intern_offset_location(files->profile, 0, 0);
    if (mapping->region.generated)
        return jit_locations_intern(tracked_process_jit(sampled->process, files), frame.address, sampled->at.time_ns);

    module_id module = mapping->file->module ?: file_table_module(files, mapping->file);
    if (!mapping->region.cfi)
        return intern_offset_location(files->profile, module,
                                      frame.address - mapping->region.start + mapping->file_offset);
    return file_table_location(files, mapping->file, frame.address - mapping->region.bias);
}

/* Starts to fetch what frame_location() will read. */
static void prefetch_location(struct native_frame frame)
{
    const struct mapping *mapping = (const struct mapping *)frame.region;
    if (mapping && mapping->region.cfi)
        u64_map_prefetch(&mapping->file->names.locations, frame.address - mapping->region.bias);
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
static stack_id intern_user_frames(const struct sampled_process *sampled, struct tracked_task *task, stack_id base)
{
    struct stack_builder *builder = sampled->builder;
    struct tracked_process *process = task->process;
    const struct native_frame *frames = builder->frames.items;
    size_t count = builder->frames.count, depth = 0;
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
    size_t first_new = builder->profile->stacks.count;
    for (size_t i = 0; i < count - depth; i++)
        prefetch_location(frames[i]);
    for (; depth < count; depth++) {
        struct native_frame frame = frames[count - 1 - depth];
        stack = add_child(builder->profile, stack, frame_location(sampled, frame), first_new);
        last[depth] = (struct remembered_frame){frame.address, frame.sp, stack};
        if (frame.region && frame.region->generated) /* its address may hold other code next time */
            task->last_frames.count = MIN(task->last_frames.count, depth);
    }
    return stack;
}

/* The same native frames can stand for other logical ones, so the thread's last stack is neither used nor changed. */
static stack_id intern_edited_frames(const struct sampled_process *sampled, stack_id stack)
{
    const struct stack_builder *builder = sampled->builder;
    const struct stack_edit *edit = builder->edits.items, *end = edit + builder->edits.count;
    for (size_t index = builder->frames.count + 1; index--;) {
        bool is_hidden = edit < end && edit->index == index && !edit->inserted;
        if (index < builder->frames.count && !is_hidden)
            stack =
                profile_intern_stack(builder->profile, stack, frame_location(sampled, builder->frames.items[index]));
        for (; edit < end && edit->index >= index; edit++)
            if (edit->inserted)
                stack = profile_intern_stack(builder->profile, stack, edit->inserted);
    }
    return stack;
}

struct tracked_stack stack_builder_add(struct stack_builder *builder, struct tracked_task *task, struct task_moment at,
                                       const struct sample *sample)
{
    struct profile *profile = builder->profile;
    struct sampled_process sampled = {builder, task->process, at};
    struct tracked_stack result = {.thread = task->thread};

    /* The copy has gone cold in its queue, and a walk would wait for one line after another. The last stack tells where
     * most of the frames are. */
    struct stack_copy copy = {sample->segments, sample->segment_count};
    for (size_t i = task->last_frames.count; i-- && task->last_frames.count - i < MAX_PREFETCHED_FRAMES;)
        stack_copy_prefetch(&copy, task->last_frames.items[i].sp);
    find_user_frames(&sampled, sample, &result);

    if (result.truncated && !builder->truncated_root)
        builder->truncated_root =
            profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_TRUNCATED));
    stack_id base = result.truncated ? builder->truncated_root : 0;
    result.stack = UNLIKELY(builder->edits.count) ? intern_edited_frames(&sampled, base)
                                                  : intern_user_frames(&sampled, task, base);
    for (size_t i = sample->kernel_chain.count; i--;)
        result.stack = profile_intern_stack(
            profile, result.stack, kernel_locations_intern(builder->kernel, chain_address(sample->kernel_chain, i)));
    return result;
}

/* What becomes of a call that has ended: its sum, perhaps its stack, and perhaps an event. */
#pragma once

#include "record/sources/trace/bpf/log.bpf.h"

enum {
    STEP_BITS = 3,

    /* Per CPU, over this period and the last: up to the first load every call gets its stack, and past it about as many
     * as the second. Beside those, a few that are new or slow are favoured. */
    FULL_STACK_LOAD = 1024,
    SAMPLED_STACKS = 256,
    FAVOURS = 64,
    STACKS_PER_PROBE = 16, /* so that a flood of one call does not hide who makes a rare one */
    FAVOURED_NS = 1000000,
    PAGES_PER_LOAD = 8,
};

BPF_MAP(HASH, struct call_sum_key, struct call_sum_value, SUM_CAPACITY, 0)
even_sums SEC(".maps"), odd_sums SEC(".maps");

struct ending {
    struct stack_detail detail;
    const struct pending_call *call;
    __u64 time_ns;
    __s64 result;
    __u8 has_stack, in_kernel; /* in_kernel: the kernel's stack is wanted too */
};

static __always_inline __u64 bit_length(__u64 value)
{
    __u64 length = 0;
#pragma unroll
    for (int width = 32; width; width /= 2) {
        /* Without a branch, for which the verifier would check all that follows twice. */
        __u64 high = value >> width;
        asm volatile("" : "+r"(high));
        __u64 negated = -high;
        asm volatile("" : "+r"(negated));
        __u64 shift = (negated >> 63) * width;
        value >>= shift;
        length += shift;
    }
    return length + value;
}

static __always_inline void make_key(struct ending *ending)
{
    const struct pending_call *call = ending->call;
    struct stack_detail *detail = &ending->detail;
    __u64 shift = bit_length(detail->duration_ns >> (STEP_BITS + 1)), binned = control.binned_argument - 1;
    detail->key.file = call->file;
    detail->key.serial = call->serial;
    detail->key.probe = call->probe;
    detail->key.flags |= call->flags;
    detail->key.latency_bin = (shift << STEP_BITS) + (detail->duration_ns >> shift);
    detail->key.size_bin = bit_length(detail->bytes);
    asm volatile("" : "+r"(binned));
    if (binned < CALL_ARGUMENTS)
        detail->key.argument_bin =
            (__s64)call->arguments[binned] < 0 ? NEGATIVE_BIN : bit_length(call->arguments[binned]);
}

/* Returns whether the call is the first of its sum. */
static __noinline int add_to_sum(struct stack_detail *detail)
{
    static const struct call_sum_value nothing;
    __u32 side = detail->epoch & 1;
    void *sums = side ? (void *)&odd_sums : (void *)&even_sums;
    struct call_sum_value *sum = bpf_map_lookup_elem(sums, &detail->key);
    int is_first = 0;
    if (!sum) {
        __u64 *count = side ? &control.sum_counts[1] : &control.sum_counts[0];
        if (*count >= SUM_LIMIT_WITH_FILES)
            detail->key.file = 0;
        if (*count >= SUM_LIMIT_WITH_THREADS)
            detail->key.serial = 0;
        is_first = bpf_map_update_elem(sums, &detail->key, &nothing, BPF_NOEXIST) == 0;
        __sync_fetch_and_add(count, is_first);
        sum = bpf_map_lookup_elem(sums, &detail->key);
    }
    if (!sum) {
        count_loss(LOST_CALLS);
        return 0;
    }
    __sync_fetch_and_add(&sum->count, 1);
    __sync_fetch_and_add(&sum->total_ns, detail->duration_ns);
    __sync_fetch_and_add(&sum->bytes, detail->bytes);
    if (detail->duration_ns > sum->max_ns)
        sum->max_ns = detail->duration_ns;
    return is_first;
}

/* How many calls this one's stack would stand for; 0 to take none. The choice is random, since a program's calls come
 * in cycles that a fixed stride would fall in step with. */
static __always_inline __u32 choose_weight(struct trace_cpu *cpu, const struct stack_detail *detail, int is_first)
{
    if (cpu->epoch != detail->epoch) {
        cpu->earlier_load = cpu->epoch + 1 == detail->epoch ? cpu->load : 0;
        cpu->epoch = detail->epoch;
        cpu->load = cpu->favours = 0;
        __builtin_memset(cpu->taken, 0, PROBE_COUNT);
    }
    __u32 load = ++cpu->load + cpu->earlier_load;
    if (load <= FULL_STACK_LOAD)
        return 1;
    __u8 *taken = &cpu->taken[detail->key.probe % PROBE_TALLIES];
    if (*taken < STACKS_PER_PROBE) {
        ++*taken;
        return 1;
    }
    if ((is_first || detail->duration_ns >= FAVOURED_NS) && cpu->favours < (is_first ? FAVOURS : 2 * FAVOURS)) {
        cpu->favours++;
        return 1;
    }
    __u32 stride = load / SAMPLED_STACKS;
    return bpf_get_prandom_u32() % stride ? 0 : stride;
}

/* With its registers. Returns 1 plus the copy's position in the ring; 0 if that is full.
 *
 * It is not static, so that the verifier checks its loops once, and not again for each way that leads here. That would
 * take seconds, and come close to the verifier's limit. */
__noinline __u64 copy_own_stack(void)
{
    struct ring_control *ring = ring_find_control();
    struct task_struct *task = bpf_get_current_task_btf();
    const char *registers = (const char *)bpf_task_pt_regs(task);
    struct stack_range ranges[RING_MAX_RANGES] = {0};
    __u64 sp = 0, position = 0;
    if (BPF_CORE_READ(task, mm))
        bpf_probe_read_kernel(&sp, sizeof sp, registers + PT_SP * sizeof sp);
    if (sp)
        find_stack_ranges(task, sp, ranges);
    struct ring_header *header = ring ? ring_copy_stack(ring, ranges, &position) : 0;
    if (!header)
        return 0;
    bpf_probe_read_kernel(header->sample.registers, sizeof header->sample.registers, sp ? registers : 0);
    return 1 + position;
}

/* Returns the number of slots that it took; 0 if the ring is full. */
static __noinline __u32 send_stack(void *context, const struct ending *ending, __u32 weight)
{
    struct ring_control *ring = ring_find_control();
    __u64 position = copy_own_stack() - 1;
    struct ring_header *header = ring && position + 1 ? ring_header_at(ring, position) : 0;
    if (!header)
        return 0;
    struct ring_sample *sample = &header->sample;
    sample->time_ns = ending->time_ns;
    sample->period = weight;
    sample->pid = ending->call->pid;
    sample->tid = ending->call->tid;
    __builtin_memcpy(sample->details, &ending->detail, sizeof ending->detail);
    sample->kernel_frame_count = 0;
    if (ending->in_kernel) {
        /* A function's own frame has gone by now. */
        sample->kernel_frames[0] = ending->call->entry;
        long size = bpf_get_stack(context, sample->kernel_frames + 1, sizeof sample->kernel_frames - sizeof(__u64), 0);
        sample->kernel_frame_count = 1 + (size > 0 ? size / sizeof(__u64) : 0);
    } else if (ending->call->entry) {
        /* At its return a function's registers are those of its entry, even if it has jumped on to another. */
        sample->registers[PT_PC] = ending->call->entry;
    }
    __u32 slots = 1 + header->page_count;
    ring_commit(ring, header, position);
    return slots;
}

/* The reader waits for `busy` to pass through 0 after it has changed the epoch. */
static __always_inline struct trace_cpu *enter_period(struct ending *ending)
{
    struct trace_cpu *cpu = &control.cpus[bpf_get_smp_processor_id() % TRACE_CPU_SLOTS];
    __sync_fetch_and_add(&cpu->busy, 1);
    ending->detail.epoch = *(volatile __u32 *)&control.epoch;
    return cpu;
}

/* For a call whose end was missed. */
static __noinline int abandon_call(struct pending_call *call)
{
    call->flags |= SUM_UNFINISHED | (control.slower_than_ns ? SUM_TOO_FAST : 0);
    struct ending ending = {.call = call};
    make_key(&ending);
    struct trace_cpu *cpu = enter_period(&ending);
    add_to_sum(&ending.detail);
    __sync_fetch_and_add(&cpu->busy, -1);
    if (control.logs && !control.slower_than_ns)
        send_call(call, bpf_ktime_get_ns(), 0, 0);
    return 0;
}

static __always_inline int is_too_fast(const struct ending *ending)
{
    return control.slower_than_ns && !(ending->call->flags & SUM_INSTANT) &&
           ending->time_ns - ending->call->start_ns <= control.slower_than_ns;
}

static __always_inline void end_call(void *context, struct ending *ending)
{
    struct stack_detail *detail = &ending->detail;
    int is_wanted = !is_too_fast(ending);
    detail->duration_ns = ending->time_ns - ending->call->start_ns;
    detail->key.flags |= is_wanted ? 0 : SUM_TOO_FAST;
    make_key(ending);

    struct trace_cpu *cpu = enter_period(ending);
    int is_first = add_to_sum(detail);
    __u32 weight = is_wanted && ending->has_stack ? choose_weight(cpu, detail, is_first) : 0;
    __u32 slots = weight ? send_stack(context, ending, weight) : 0;
    cpu->load += slots / PAGES_PER_LOAD * weight;
    __sync_fetch_and_add(&cpu->busy, -1);

    /* A span that has a stack has gone with it. */
    __u32 is_span = detail->is_span && !slots;
    if (is_wanted && (control.logs || is_span))
        send_call(ending->call, ending->time_ns, ending->result, is_span);
}

/* Runs on each overflow of a sampled perf event, in place of the kernel's own copy, which ends at 64 KiB or at the
 * first page that is not resident. */
#include "linux/bpf/stack_ring.bpf.h"

#include <linux/bpf_perf_event.h>

/* The kernel offers the helpers that read memory only to a program with a licence that goes with its own. */
char licence[] SEC("license") = "Dual MIT/GPL";

struct skipped {
    __u64 count, period;
};

/* By thread and event. */
BPF_MAP(LRU_HASH, __u64, struct skipped, 1024, 0) skipped_samples SEC(".maps");

/* Copying megabytes on every tick would leave the thread no time to run. So of samples N times too large, one in N is
 * taken, with the periods of all. Returns the period, or 0 to skip the sample. */
static __always_inline __u64 thin_out(const struct ring_control *control, __u64 size, __u64 key, __u64 period)
{
    if (size <= control->bytes_per_sample)
        return period;
    struct skipped *known = bpf_map_lookup_elem(&skipped_samples, &key), sum = {1, period};
    if (known)
        sum = (struct skipped){known->count + 1, known->period + period};
    if (sum.count * control->bytes_per_sample < size) {
        bpf_map_update_elem(&skipped_samples, &key, &sum, BPF_ANY);
        return 0;
    }
    bpf_map_delete_elem(&skipped_samples, &key);
    return sum.period;
}

/* An inherited event goes by the id of the one that was opened. */
static __always_inline __u64 event_id_of(const struct perf_event *event)
{
    struct perf_event *parent = BPF_CORE_READ(event, parent);
    if (parent)
        event = parent;
    return BPF_CORE_READ(event, id);
}

/* Other tools may have put an event or more on a thread for each CPU. */
enum { MAX_EVENTS_OF_TASK = 1 << 14 };

struct mark_search {
    const struct list_head *head, *entry;
    __u64 mark, is_found;
};

static long try_next_event(__u32 step, struct mark_search *search)
{
    const struct list_head *entry = search->entry;
    entry = BPF_CORE_READ(entry, next);
    if (!entry || entry == search->head)
        return 1;
    const struct perf_event *event = (const void *)entry - bpf_core_field_offset(struct perf_event, event_entry);
    search->entry = entry;
    search->is_found = BPF_CORE_READ(event, attr.sig_data) == search->mark;
    return search->is_found;
}

/* An event on a whole CPU that has a mark samples only the threads that have an event with the same. The kernel hands
 * those down at each fork and removes them at an exit, so there is no list of ours to keep up, or to overflow. */
static __always_inline int is_wanted(const struct task_struct *task, const struct perf_event *event)
{
    struct mark_search search = {.mark = BPF_CORE_READ(event, attr.sig_data)};
    if (!search.mark)
        return 1;
    const struct perf_event_context *events;
    if (bpf_core_field_exists(task->perf_event_ctxp))
        events = BPF_CORE_READ(task, perf_event_ctxp);
    else
        events = BPF_CORE_READ((const struct task_struct___two_contexts *)task, perf_event_ctxp[1]);
    if (!events)
        return 0;
    search.head = search.entry = (const void *)events + bpf_core_field_offset(events->event_list);
    bpf_loop(MAX_EVENTS_OF_TASK, try_next_event, &search, 0);
    return search.is_found;
}

#if defined(__aarch64__)
static __always_inline int is_in_kernel(const struct bpf_perf_event_data *context)
{
    return (context->regs.pstate & (PSR_MODE32_BIT | PSR_MODE_MASK)) - 1 < PSR_MODE_MASK;
}

/* Arm's kernel saves the user's registers with every kind of interrupt masked. */
static __always_inline int are_being_saved(const struct bpf_perf_event_data *context, const void *registers)
{
    return 0;
}
#else
static __always_inline int is_in_kernel(const struct bpf_perf_event_data *context)
{
    return (context->regs.cs & 3) == 0;
}

/* An NMI can arrive while the kernel is still saving the user's registers, and would find those of the call before. */
static __always_inline int are_being_saved(const struct bpf_perf_event_data *context, const void *registers)
{
    /* Linux 6.1 allows this arithmetic only on what it no longer knows to be a pointer. */
    __u64 kernel_sp = context->regs.rsp, address = 0;
    bpf_probe_read_kernel(&address, sizeof address, (const void *)&registers);
    return (__s64)kernel_sp >= 0 || kernel_sp - address - 1 < sizeof(struct pt_regs);
}
#endif

SEC("perf_event")
int take_sample(struct bpf_perf_event_data *context)
{
    struct ring_control *control = ring_find_control();
    if (!control)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    const struct perf_event *event = BPF_CORE_READ((struct bpf_perf_event_data_kern *)context, event);
    __u32 tid = is_wanted(task, event) ? task_id_in(task, control->pid_namespace_inode) : 0;
    if (!tid)
        return 0;
    __u64 time_ns = bpf_ktime_get_ns(), event_id = event_id_of(event), position = 0, sp = 0;
    const char *registers = (const char *)bpf_task_pt_regs(task);
    int in_kernel = is_in_kernel(context);

    struct stack_range ranges[RING_MAX_RANGES] = {0};
    if (BPF_CORE_READ(task, mm) && !(in_kernel && are_being_saved(context, registers)))
        bpf_probe_read_kernel(&sp, sizeof sp, registers + PT_SP * sizeof sp);
    if (sp)
        find_stack_ranges(task, sp, ranges);
    __u64 size = ranges[0].end - ranges[0].start + ranges[1].end - ranges[1].start;
    __u64 period = thin_out(control, size, event_id << 32 | tid, context->sample_period);
    struct ring_header *header = period ? ring_copy_stack(control, ranges, &position) : 0;
    if (!header)
        return 0;

    struct ring_sample *sample = &header->sample;
    sample->time_ns = time_ns;
    sample->event_id = event_id;
    sample->period = period;
    sample->pid = task_id_in(BPF_CORE_READ(task, group_leader), control->pid_namespace_inode);
    sample->tid = tid;
    sample->details[0] = BPF_CORE_READ(event, id);
    if (sp)
        bpf_probe_read_kernel(sample->registers, sizeof sample->registers, registers);
    else
        __builtin_memset(sample->registers, 0, sizeof sample->registers);
    long chain_size = in_kernel ? bpf_get_stack(context, sample->kernel_frames, sizeof sample->kernel_frames, 0) : 0;
    sample->kernel_frame_count = chain_size > 0 ? chain_size / sizeof(__u64) : 0;
    ring_commit(control, header, position);
    return 0;
}

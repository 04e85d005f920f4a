/* Runs at the scheduler's tracepoints, for the whole machine, and returns at once for a thread that is not ours. The
 * lengths of waits come from perf's switch records. This adds who woke a thread, and samples the waits. */
#include "linux/bpf/stack_ring.bpf.h"
#include "record/sources/waits/bpf/wait_probe_layout.h"
#include "record/sources/waits/bpf/wakers.bpf.h"

#include <asm/unistd.h>

char licence[] SEC("license") = "Dual MIT/GPL";

enum {
    MAX_THREADS = 1 << 14,
    MAX_PROCESSES = 1 << 13,
    MAX_SAMPLED_STACK = 256 << 10, /* the scheduler waits for the copy */
};

struct probed_thread {
    __u64 blocked_ns; /* 0 unless it is in a wait */
    __u64 woken_ns;
    __u64 period_ns, last_length_ns;
    __u64 threshold_ns; /* drawn for each wait, which is sampled if it lasts longer */
    __u32 pid, tid;
    __u32 waker_pid, waker_tid;
};

struct sample_head {
    __u64 time_ns, kind, weight_ns;
    __u32 pid, tid;
    __u64 details[RING_DETAIL_COUNT];
};

/* By the id in the first pid namespace, which is the cheapest to read. */
BPF_MAP(HASH, __u32, struct probed_thread, MAX_THREADS, 0) probed_threads SEC(".maps");

/* By the id in our pid namespace. */
BPF_MAP(HASH, __u32, __u32, MAX_PROCESSES, 0) probed_processes SEC(".maps");

BPF_RING(1 << 20) wakeups SEC(".maps");

BPF_MAP(ARRAY, __u32, struct wait_settings, 1, 0) wait_settings SEC(".maps");

static __always_inline __u64 sampling_period(void)
{
    __u32 first = 0;
    const struct wait_settings *settings = bpf_map_lookup_elem(&wait_settings, &first);
    return settings ? settings->period_ns : 0;
}

static __always_inline struct probed_thread *find_current(void)
{
    __u32 key = bpf_get_current_pid_tgid();
    return bpf_map_lookup_elem(&probed_threads, &key);
}

static __always_inline __u32 process_id_of(const struct task_struct *task, __u32 namespace_inode)
{
    return namespace_inode == FIRST_PID_NAMESPACE ? BPF_CORE_READ(task, tgid)
                                                  : task_id_in(BPF_CORE_READ(task, group_leader), namespace_inode);
}

/* The id of the task's process if it is one of ours, else 0. */
static __always_inline __u32 probed_process_of(const struct task_struct *task, const struct ring_control *control)
{
    __u32 pid = control ? process_id_of(task, control->pid_namespace_inode) : 0;
    return pid && bpf_map_lookup_elem(&probed_processes, &pid) ? pid : 0;
}

SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
    const struct ring_control *control = ring_find_control();
    if (!control || !probed_process_of((const void *)context->args[0], control))
        return 0;
    __u32 child = process_id_of((const void *)context->args[1], control->pid_namespace_inode);
    bpf_map_update_elem(&probed_processes, &child, &child, BPF_NOEXIST);
    return 0;
}

SEC("raw_tp/sched_process_exit")
int follow_exit(struct bpf_raw_tracepoint_args *context)
{
    const struct task_struct *task = (const void *)context->args[0];
    __u32 key = bpf_get_current_pid_tgid(), pid = probed_process_of(task, ring_find_control());
    if (!pid)
        return 0;
    bpf_map_delete_elem(&probed_threads, &key);
    if (BPF_CORE_READ(task, signal, live.counter) == 0)
        bpf_map_delete_elem(&probed_processes, &pid);
    return 0;
}

static __always_inline struct probed_thread *meet_current(const struct task_struct *task)
{
    const struct ring_control *control = ring_find_control();
    struct probed_thread thread = {.pid = task->mm && !(task->flags & TASK_EXITING) ? probed_process_of(task, control)
                                                                                    : 0};
    if (!control || !thread.pid)
        return 0;
    __u32 key = bpf_get_current_pid_tgid();
    thread.tid = task_id_in(task, control->pid_namespace_inode);
    bpf_map_update_elem(&probed_threads, &key, &thread, BPF_ANY);
    return find_current();
}

SEC("raw_tp/sched_switch")
int begin_wait(struct bpf_raw_tracepoint_args *context)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    if ((__u8)context->args[0] || !task->__state) /* preempted */
        return 0;
    struct probed_thread *thread = find_current();
    if (!thread)
        thread = meet_current(task);
    __u64 period_ns = thread ? sampling_period() : 0;
    if (!thread || !period_ns)
        return 0;
    thread->blocked_ns = bpf_ktime_get_ns();
    thread->woken_ns = 0;
    thread->period_ns = period_ns;
    thread->threshold_ns = bpf_get_prandom_u32() * period_ns >> 32;
    return 0;
}

static __always_inline void send_wakeup(const struct probed_thread *thread)
{
    struct wakeup wakeup = {thread->woken_ns, thread->pid, thread->tid, thread->waker_pid, thread->waker_tid};
    bpf_ringbuf_output(&wakeups, &wakeup, sizeof wakeup, BPF_RB_NO_WAKEUP);
}

/* Of the current thread. */
static __always_inline void send_stack(struct task_struct *task, const struct sample_head *head)
{
    struct ring_control *control = ring_find_control();
    struct stack_range ranges[RING_MAX_RANGES] = {0};
    if (!control || !task->mm)
        return;
    find_stack_ranges(task, user_register(task, PT_SP), ranges);
    if (ranges[0].end - ranges[0].start + ranges[1].end - ranges[1].start > MAX_SAMPLED_STACK)
        return;
    __u64 position = 0;
    struct ring_header *header = ring_copy_stack(control, ranges, &position);
    if (!header)
        return;
    struct ring_sample *sample = &header->sample;
    sample->time_ns = head->time_ns;
    sample->event_id = head->kind;
    sample->period = head->weight_ns;
    sample->pid = head->pid;
    sample->tid = head->tid;
    sample->kernel_frame_count = 0;
    __builtin_memcpy(sample->details, head->details, sizeof sample->details);
    bpf_probe_read_kernel(sample->registers, sizeof sample->registers, (const void *)bpf_task_pt_regs(task));
    ring_commit(control, header, position);
}

static __always_inline void name_waker(struct probed_thread *thread, struct task_struct *task,
                                       const struct probed_thread *waker)
{
    const struct ring_control *control = ring_find_control();
    if (!control)
        return;
    thread->waker_pid = waker ? waker->pid : process_id_of(task, control->pid_namespace_inode);
    thread->waker_tid = waker ? waker->tid : task_id_in(task, control->pid_namespace_inode);
}

SEC("raw_tp/sched_waking")
int note_wakeup(struct bpf_raw_tracepoint_args *context)
{
    __u32 key = BPF_CORE_READ((const struct task_struct *)context->args[0], pid);
    struct probed_thread *thread = bpf_map_lookup_elem(&probed_threads, &key);
    if (!thread || !thread->blocked_ns || thread->woken_ns)
        return 0;
    thread->woken_ns = bpf_ktime_get_ns();
    thread->waker_pid = thread->waker_tid = 0;

    /* The wait lasts until the thread runs. Among many short ones, most are not going to be sampled by then. */
    __u64 length_ns = thread->woken_ns - thread->blocked_ns;
    if (length_ns < WAKEUP_WORTH_NS && length_ns + 4 * thread->last_length_ns < thread->threshold_ns)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    if (acts_for_itself(task, context))
        name_waker(thread, task, find_current());
    if (length_ns > thread->threshold_ns || length_ns >= WAKEUP_WORTH_NS)
        send_wakeup(thread);
    if (length_ns > thread->threshold_ns && thread->waker_tid && current_syscall(task) == __NR_futex &&
        probed_process_of(task, ring_find_control()))
        send_stack(task, &(struct sample_head){thread->woken_ns,
                                               SAMPLE_OF_RELEASE,
                                               0,
                                               thread->waker_pid,
                                               thread->waker_tid,
                                               {thread->pid, thread->tid}});
    return 0;
}

/* By the time that we read the sample, the descriptor may stand for another file. */
static __always_inline void describe_file(struct task_struct *task, __u64 *details)
{
    const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    __u32 fd = user_register(task, PT_FIRST_ARGUMENT);
    const struct file *file = 0;
    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof file, BPF_CORE_READ(table, fd) + fd);
    const struct socket *socket = BPF_CORE_READ(file, private_data);
    details[DETAIL_INODE] = BPF_CORE_READ(file, f_inode, i_ino);
    details[DETAIL_MODE] = BPF_CORE_READ(file, f_inode, i_mode);
    details[DETAIL_SOCKET_FAMILY] = BPF_CORE_READ(socket, sk, __sk_common.skc_family);
    details[DETAIL_SOCKET_TYPE] = BPF_CORE_READ(socket, type);
}

/* Only here, once the thread runs again, are both the wait's length and the thread's memory at hand. Linux 6.16. */
SEC("raw_tp/sched_exit_tp")
int end_wait(struct bpf_raw_tracepoint_args *context)
{
    struct probed_thread *thread = find_current();
    if (!thread || !thread->blocked_ns || !thread->woken_ns)
        return 0;
    __u64 length_ns = bpf_ktime_get_ns() - thread->blocked_ns;
    thread->blocked_ns = 0;
    thread->last_length_ns = length_ns;
    if (length_ns <= thread->threshold_ns)
        return 0;
    struct task_struct *task = bpf_get_current_task_btf();
    struct sample_head head = {
        thread->woken_ns, SAMPLE_OF_WAITER, length_ns > thread->period_ns ? length_ns : thread->period_ns,
        thread->pid,      thread->tid,      {[DETAIL_LENGTH] = length_ns}};
    describe_file(task, head.details);
    send_wakeup(thread);
    send_stack(task, &head);
    return 0;
}

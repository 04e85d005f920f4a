/* The maps of the tracing programs, and the threads that they follow. */
#pragma once

#include "record/engines/bpf/stack_ring.bpf.h"
#include "record/sources/trace/layout.h"

struct trace_control control;

#define HASH_MAP(key_type, value_type, capacity, flags)                                                                \
    struct {                                                                                                           \
        __uint(type, BPF_MAP_TYPE_HASH);                                                                               \
        __uint(map_flags, flags);                                                                                      \
        __uint(max_entries, capacity);                                                                                 \
        __type(key, key_type);                                                                                         \
        __type(value, value_type);                                                                                     \
    }

HASH_MAP(struct sum_key, struct sum_value, SUM_CAPACITY, 0) even_sums SEC(".maps"), odd_sums SEC(".maps");
HASH_MAP(__u64, struct thread_state, 65536, BPF_F_NO_PREALLOC) threads SEC(".maps");
HASH_MAP(struct open_call_key, struct open_call, 65536, BPF_F_NO_PREALLOC) open_calls SEC(".maps");

/* Those that the user named. Their descendants need no entry: each gets its state when it is forked. */
HASH_MAP(__u32, __u32, 4096, BPF_F_NO_PREALLOC) processes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u32);
} cgroup SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 4096);
} events SEC(".maps");

#define FIRST_PID_NAMESPACE 0xeffffffc

static const struct thread_state new_thread;

static __always_inline void count_loss(enum trace_loss loss)
{
    __sync_fetch_and_add(&control.lost[loss], 1);
}

/* NULL if the ring is full. `size` is a constant. */
static __always_inline void *begin_event(const struct thread_state *thread, enum event_type type, __u64 size)
{
    struct event_header *header = bpf_ringbuf_reserve(&events, size, 0);
    if (header)
        *header = (struct event_header){bpf_ktime_get_ns(), type, thread->serial, thread->pid, thread->tid};
    return header;
}

/* The reader comes by ten times a second, and is woken only if that may not do. */
static __always_inline void end_event(void *event)
{
    int is_filling = bpf_ringbuf_query(&events, BPF_RB_AVAIL_DATA) > bpf_ringbuf_query(&events, BPF_RB_RING_SIZE) / 8;
    bpf_ringbuf_submit(event, is_filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* The ids as the reader sees them, the process's above the thread's. */
static __noinline __u64 ids_of(const struct task_struct *task)
{
    __u32 inode = control.pid_namespace_inode;
    return (__u64)task_id_in(BPF_CORE_READ(task, group_leader), inode) << 32 | task_id_in(task, inode);
}

static __always_inline struct thread_state *add_thread(__u64 task, __u64 ids)
{
    bpf_map_update_elem(&threads, &task, &new_thread, BPF_NOEXIST);
    struct thread_state *thread = bpf_map_lookup_elem(&threads, &task);
    if (!thread) {
        count_loss(LOST_CALLS);
        return 0;
    }
    thread->pid = ids >> 32;
    thread->tid = ids;
    return thread;
}

static __always_inline struct thread_state *known_thread(void)
{
    __u64 task = bpf_get_current_task();
    return bpf_map_lookup_elem(&threads, &task);
}

/* NULL unless the current thread is traced. This is all that is ever read of any other. */
static __always_inline struct thread_state *traced_thread(void)
{
    if (control.scope == SCOPE_CGROUP && bpf_current_task_under_cgroup(&cgroup, 0) != 1)
        return 0;
    struct thread_state *thread = known_thread();
    if (thread)
        return thread;
    __u64 task = bpf_get_current_task();
    __u64 ids = control.pid_namespace_inode == FIRST_PID_NAMESPACE ? bpf_get_current_pid_tgid() : ids_of((void *)task);
    __u32 pid = ids >> 32, *named = bpf_map_lookup_elem(&processes, &pid);
    if (control.scope == SCOPE_PROCESSES ? !named : pid == control.own_pid || (!pid && bpf_get_current_pid_tgid()))
        return 0;
    thread = add_thread(task, ids);
    if (thread && named)
        thread->is_held = *named == PROCESS_HELD;
    return thread;
}

static __always_inline void introduce_thread(struct thread_state *thread)
{
    struct event_header *event = thread->serial ? 0 : begin_event(thread, EVENT_THREAD, sizeof *event);
    if (!event)
        return;
    event->serial = thread->serial = __sync_add_and_fetch(&control.last_serial, 1);
    end_event(event);
}

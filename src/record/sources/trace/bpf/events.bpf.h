/* What the tracing programs share with the reader: its settings, and the ring of events. */
#pragma once

#include "linux/bpf/stack_ring.bpf.h"
#include "record/sources/trace/layout.h"

struct trace_control control;

BPF_RING(4096) events SEC(".maps");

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

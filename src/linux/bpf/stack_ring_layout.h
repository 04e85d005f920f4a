/* The ring through which BPF programs hand over copies of stacks. Both sides include this.
 *
 * It is an array of page-sized slots that we map. A copy takes a run of them: a header, then one for each page of the
 * stack. BPF's own ring buffer would not do: the size of a record must be known to the verifier, and in an NMI it drops
 * a record whenever another CPU is writing.
 *
 * Programs on any CPU, and one that interrupts another, write without a lock. Each takes its slots by moving `reserved`
 * with a compare-and-swap, fills them, and last sets the header's seal with an atomic exchange, which is a full
 * barrier. So `reserved` says only how far there may be copies, and they are finished in any order. The one reader
 * takes them in the order of their positions. It loads each seal with acquire order, and stops at the first that is not
 * set, until its next drain. It stores `consumed` with release order once it has read all before that, and a writer
 * takes no slot that lies a whole ring ahead of it. A seal needs no clearing, since no position comes twice. */
#pragma once

#include "linux/bpf/saved_registers.h"

enum {
    RING_SLOT_SIZE = 4096,
    RING_MAX_RANGES = 2,
    RING_MAX_PAGES = 2560,
    RING_MAX_STACK_SIZE = (8 << 20) + (64 << 10),
    RING_MAX_KERNEL_FRAMES = 127,
    RING_DETAIL_COUNT = 6,
    RING_REGISTER_COUNT = PT_WORDS,
};

struct stack_range {
    __u64 start, end;
};

struct ring_sample {
    __u64 time_ns, event_id, period;
    __u32 pid, tid;
    __u32 kernel_frame_count;
    __u64 details[RING_DETAIL_COUNT];     /* for the program and its reader to agree on */
    __u64 registers[RING_REGISTER_COUNT]; /* all 0 for a thread without user state */
    __u64 kernel_frames[RING_MAX_KERNEL_FRAMES];
};

struct ring_header {
    __u64 seal; /* written last: the header's position XOR the salt */
    __u32 page_count;
    struct stack_range ranges[RING_MAX_RANGES];
    struct ring_sample sample;

    /* For each page of each range in turn. A slot has its page from the start, up to the end of the range. */
    __u8 is_resident[RING_MAX_PAGES];
};

_Static_assert(sizeof(struct ring_header) <= RING_SLOT_SIZE, "a header takes one slot");

/* Positions count slots, and never wrap. */
struct ring_control {
    __u64 salt;       /* random, so that what a slot held before cannot pass for a seal */
    __u32 slot_count; /* a power of two */
    __u32 pid_namespace_inode;
    __u64 bytes_per_sample; /* a larger stack is sampled less often, and weighs more */
    __u64 reserved __attribute__((aligned(64)));
    __u64 lost;
    __u64 consumed __attribute__((aligned(64)));
};

static inline __u32 stack_range_pages(struct stack_range range)
{
    return range.start < range.end ? (__u32)((range.end - 1) / RING_SLOT_SIZE - range.start / RING_SLOT_SIZE + 1) : 0;
}

/* The part of `range` that lies in its page with this index. */
static inline struct stack_range stack_range_page(struct stack_range range, __u32 index)
{
    __u64 start = (range.start / RING_SLOT_SIZE + index) * RING_SLOT_SIZE, end = start + RING_SLOT_SIZE;
    return (struct stack_range){start > range.start ? start : range.start, end < range.end ? end : range.end};
}

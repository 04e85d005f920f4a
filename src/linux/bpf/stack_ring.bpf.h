/* The BPF side of the ring: finds the current thread's stack, and copies it. */
#pragma once

#include "linux/bpf/kernel.bpf.h"
#include "linux/bpf/stack_ring_layout.h"

#include <asm/ptrace.h>

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, RING_SLOT_SIZE);
} ring_slots SEC(".maps"), ring_control SEC(".maps");

/* Holds no data: a record here wakes the reader. */
BPF_RING(4096) ring_doorbell SEC(".maps");

enum {
    RED_ZONE_SIZE = 128,
    GUESSED_STACK_SIZE = 64 << 10, /* what is copied of a stack whose top is unknown, such as a fiber's */
    MAX_ALTERNATE_STACK_SIZE = 1 << 20,
    MAX_SIGNAL_FRAME_SIZE = 16 << 10,
    RESERVE_ATTEMPTS = 16,
};

/* Of the ucontext_t that the kernel puts on a handler's stack. */
#if defined(__aarch64__)
enum { SIGNAL_CONTEXT_ALIGNMENT = 16, SIGNAL_CONTEXT_SP_AT = 432 };
#else
enum { SIGNAL_CONTEXT_ALIGNMENT = 64, SIGNAL_CONTEXT_SP_AT = 160 };
#endif

static __always_inline struct ring_control *ring_find_control(void)
{
    __u32 first = 0;
    return bpf_map_lookup_elem(&ring_control, &first);
}

static __always_inline __u64 read_user_word(__u64 address)
{
    __u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, (const void *)address);
    return word;
}

static long take_mapping_end(struct task_struct *task, struct vm_area_struct *mapping, __u64 *end)
{
    *end = mapping->vm_end;
    return 0;
}

/* The first thread's stack ends at its arguments. Any other's ends below its thread control block, which on x86-64
 * starts with its own address. */
static __noinline __u64 find_stack_top(struct task_struct *task, __u64 sp)
{
    __u64 top = BPF_CORE_READ(task, mm, start_stack) + sizeof top;
    if (top - sp <= RING_MAX_STACK_SIZE)
        return top;
#if defined(__aarch64__)
    top = BPF_CORE_READ(task, thread.uw.tp_value);
    if (top - sp > RING_MAX_STACK_SIZE)
        return sp + GUESSED_STACK_SIZE;
#else
    top = BPF_CORE_READ(task, thread.fsbase);
    if (top - sp > RING_MAX_STACK_SIZE || read_user_word(top) != top)
        return sp + GUESSED_STACK_SIZE;
#endif
    __u64 mapping_end = top;
    if (top - sp > GUESSED_STACK_SIZE)
        bpf_find_vma(task, sp, take_mapping_end, &mapping_end, 0);
    return mapping_end >= top ? top : sp + GUESSED_STACK_SIZE;
}

struct context_search {
    __u64 stack_start, stack_size, interrupted_sp;
};

/* The outermost ucontext_t lies below the saved vector registers, whose size varies, and describes its own stack. */
static long try_signal_context(__u32 step, struct context_search *search)
{
    enum { STACK_START_AT = 16, STACK_SIZE_AT = 32 };
    __u64 top = (search->stack_start + search->stack_size) & -(__u64)SIGNAL_CONTEXT_ALIGNMENT;
    __u64 context = top - (step + 1ULL) * SIGNAL_CONTEXT_ALIGNMENT;
    if (read_user_word(context + STACK_START_AT) != search->stack_start ||
        read_user_word(context + STACK_SIZE_AT) != search->stack_size)
        return 0;
    search->interrupted_sp = read_user_word(context + SIGNAL_CONTEXT_SP_AT);
    return 1;
}

/* In a handler on an alternate stack there are two: the handler's, and the one that it interrupted. */
static __always_inline void find_stack_ranges(struct task_struct *task, __u64 sp, struct stack_range *ranges)
{
    struct context_search search = {BPF_CORE_READ(task, sas_ss_sp), BPF_CORE_READ(task, sas_ss_size)};
    if (sp - search.stack_start < search.stack_size) {
        __u64 room = search.stack_start + search.stack_size - sp;
        ranges[1].start = sp - RED_ZONE_SIZE;
        ranges[1].end = sp + (room < MAX_ALTERNATE_STACK_SIZE ? room : MAX_ALTERNATE_STACK_SIZE);
        bpf_loop(MAX_SIGNAL_FRAME_SIZE / SIGNAL_CONTEXT_ALIGNMENT, try_signal_context, &search, 0);
        sp = search.interrupted_sp;
    }
    if (sp > RED_ZONE_SIZE)
        ranges[0] = (struct stack_range){sp - RED_ZONE_SIZE, find_stack_top(task, sp)};
}

struct page_copy {
    struct ring_header *header;
    struct stack_range range;
    __u64 position; /* of the header */
    __u32 slot_mask, first_page;
};

static long copy_page(__u32 index, struct page_copy *copy)
{
    struct stack_range part = stack_range_page(copy->range, index);
    __u64 start = part.start / RING_SLOT_SIZE * RING_SLOT_SIZE;
    __u64 page = (__u64)copy->first_page + index, size = part.end - start;
    __u32 key = (copy->position + 1 + page) & copy->slot_mask;
    void *slot = bpf_map_lookup_elem(&ring_slots, &key);
    /* The compiler must not prove these checks away: the verifier needs them. */
    asm volatile("" : "+r"(page), "+r"(size));
    if (!slot || page >= RING_MAX_PAGES || size > RING_SLOT_SIZE)
        return 1;
    copy->header->is_resident[page] = bpf_probe_read_user(slot, size, (const void *)start) == 0;
    return 0;
}

static __always_inline int ring_take_slots(struct ring_control *control, __u32 count, __u64 *position)
{
    for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
        __u64 start = *(volatile __u64 *)&control->reserved;
        if (start + count - *(volatile __u64 *)&control->consumed > control->slot_count)
            break;
        *position = start;
        if (__sync_val_compare_and_swap(&control->reserved, start, start + count) == start)
            return 1;
    }
    return 0;
}

static __always_inline struct ring_header *ring_header_at(const struct ring_control *control, __u64 position)
{
    __u32 key = position & (control->slot_count - 1);
    return bpf_map_lookup_elem(&ring_slots, &key);
}

/* Takes slots and copies the ranges into them. The caller fills the sample, and calls ring_commit(). NULL, and counted
 * as lost, if the ring is full. */
static __always_inline struct ring_header *ring_copy_stack(struct ring_control *control,
                                                           const struct stack_range *ranges, __u64 *position)
{
    __u32 first_pages = stack_range_pages(ranges[0]), second_pages = stack_range_pages(ranges[1]);
    if (!ring_take_slots(control, 1 + first_pages + second_pages, position)) {
        __sync_fetch_and_add(&control->lost, 1);
        return 0;
    }
    struct page_copy copy = {.range = ranges[0], .position = *position, .slot_mask = control->slot_count - 1};
    struct ring_header *header = ring_header_at(control, *position);
    if (!header)
        return 0;
    header->page_count = first_pages + second_pages;
    header->ranges[0] = ranges[0];
    header->ranges[1] = ranges[1];
    copy.header = header;
    bpf_loop(first_pages, copy_page, &copy, 0);
    copy.range = ranges[1];
    copy.first_page = first_pages;
    bpf_loop(second_pages, copy_page, &copy, 0);
    return header;
}

static __always_inline void ring_commit(struct ring_control *control, struct ring_header *header, __u64 position)
{
    __u64 waiting = position + header->page_count - control->consumed;
    __sync_lock_test_and_set(&header->seal, position ^ control->salt);
    if (waiting > control->slot_count / 8 * 3)
        bpf_ringbuf_output(&ring_doorbell, &waiting, sizeof waiting, BPF_RB_FORCE_WAKEUP);
}

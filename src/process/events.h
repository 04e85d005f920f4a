/* What any source of samples reports about the processes that it watches. Pointers need only last for the call. */
#pragma once

#include "process/files/map_event.h"
#include "unwind/cpu.h"
#include "unwind/stack_copy.h"

#define KERNEL_PID UINT32_MAX

/* Whom an event concerns, and when. */
struct task_moment {
    uint32_t pid, tid;
    int64_t time_ns;
};

/* Addresses of 8 bytes each, leaf first: an instruction's, and then return addresses. They need no alignment. */
struct call_chain {
    const void *addresses;
    size_t count;
};

struct sample {
    struct call_chain kernel_chain; /* empty for a sample in user mode */

    /* The user stack is unwound if the program counter and stack pointer are known. */
    struct registers registers;
    const struct stack_segment *segments;
    size_t segment_count;

    /* Otherwise this stands for it, as it is, and counts as neither whole nor truncated. */
    struct call_chain user_chain;

    /* The source unwinds, but could not here: the stack is marked as truncated, unless the thread is the kernel's. */
    bool user_state_missing;

    bool is_in_exec; /* for a source that knows it, and gives no kernel chain */

    /* The source is not told of generated code. If the stack leads to an unknown address, /proc is asked about it. */
    bool may_lack_mappings;
};

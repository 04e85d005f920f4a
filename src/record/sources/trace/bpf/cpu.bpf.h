/* What the tracing programs must know of the CPU. `registers` is as in linux/bpf/saved_registers.h. */
#pragma once

#include "linux/bpf/stack_ring.bpf.h"

/* The verifier wants each place as a constant. */
#define COPY_ARGUMENTS(to, registers, ...) COPY_SIX(to, registers, __VA_ARGS__)
#define COPY_SIX(to, registers, a, b, c, d, e, f)                                                                      \
    do {                                                                                                               \
        const __u64 *from_ = (registers);                                                                              \
        (to)[0] = from_[a];                                                                                            \
        (to)[1] = from_[b];                                                                                            \
        (to)[2] = from_[c];                                                                                            \
        (to)[3] = from_[d];                                                                                            \
        (to)[4] = from_[e];                                                                                            \
        (to)[5] = from_[f];                                                                                            \
    } while (0)

#if defined(__aarch64__)

enum { RETURN_POPS_BYTES = 0, BREAKPOINT_SKIPS_BYTES = 0 };

static __always_inline int makes_32_bit_call(struct task_struct *task)
{
    return ((const __u64 *)bpf_task_pt_regs(task))[PT_STATE] & PSR_MODE32_BIT;
}

/* At a user function's first or last instruction. It may be signed at the last. */
static __always_inline __u64 return_address_of(const __u64 *registers)
{
    return registers[PT_LINK] << 16 >> 16;
}

#else

enum { RETURN_POPS_BYTES = 8, BREAKPOINT_SKIPS_BYTES = 1 };

static __always_inline int makes_32_bit_call(struct task_struct *task)
{
    enum { STATUS_COMPAT = 2 };
    return task->thread_info.status & STATUS_COMPAT;
}

static __always_inline __u64 return_address_of(const __u64 *registers)
{
    return read_user_word(registers[PT_SP]);
}

#endif

/* A kprobe may report the address after its breakpoint. */
static __always_inline __u64 probed_address(const __u64 *registers, int in_kernel)
{
    return registers[PT_PC] - (in_kernel ? BREAKPOINT_SKIPS_BYTES : 0);
}

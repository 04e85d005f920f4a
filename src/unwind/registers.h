/* A thread's registers, of which some may be unknown. They are numbered as DWARF does for their CPU: see unwind/cpu.h.
 */
#pragma once

#include "base/macros.h"

/* The most that any CPU has. */
enum { REGISTERS_MAX = 33 };

struct registers {
    uint64_t known; /* a bit for each value */
    uint64_t values[REGISTERS_MAX];
};

static inline bool registers_has(const struct registers *registers, unsigned number)
{
    return registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->values[number] = value;
    registers->known |= UINT64_C(1) << number;
}

struct unwind_cpu;

/* `values` holds 8 bytes for each bit of `mask`, which is a sample_regs_user. */
void registers_from_perf(struct registers *registers, const struct unwind_cpu *cpu, uint64_t mask, const void *values);

/* `context` is the mcontext_t that a signal handler on this machine is given. */
void registers_from_signal_context(struct registers *registers, const void *context);

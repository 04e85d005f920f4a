#include "unwind/registers.h"

#include <string.h>

#include "unwind/cpu.h"

static void set_from_word(struct registers *registers, unsigned number, const void *words, size_t index)
{
    uint64_t value;
    memcpy(&value, (const char *)words + index * sizeof value, sizeof value);
    registers_set(registers, number, value);
}

void registers_from_perf(struct registers *registers, const struct unwind_cpu *cpu, uint64_t mask, const void *values)
{
    registers->known = 0;
    for (size_t index = 0; mask; mask &= mask - 1, index++) {
        unsigned bit = (unsigned)__builtin_ctzll(mask);
        if (cpu->perf_mask >> bit & 1)
            set_from_word(registers, cpu->from_perf[bit], values, index);
    }
}

void registers_from_signal_context(struct registers *registers, const void *context)
{
    const struct unwind_cpu *cpu = NATIVE_CPU;
    registers->known = 0;
    for (unsigned number = 0; number < cpu->register_count; number++)
        set_from_word(registers, number, context, cpu->word_in_context[number]);
}

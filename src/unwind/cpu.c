#include "unwind/cpu.h"

/* The mask of Arm's registers holds that of x86-64's, so it comes first. */
static const struct unwind_cpu *const cpus[] = {&cpu_aarch64, &cpu_x86_64};

const struct unwind_cpu *unwind_cpu_named(struct slice name)
{
    for (size_t i = 0; i < ARRAY_COUNT(cpus); i++)
        if (slice_is(name, cpus[i]->name))
            return cpus[i];
    return NULL;
}

const struct unwind_cpu *unwind_cpu_of_perf_mask(uint64_t mask)
{
    for (size_t i = 0; i < ARRAY_COUNT(cpus); i++)
        if ((mask & cpus[i]->perf_mask) == cpus[i]->perf_mask)
            return cpus[i];
    return NULL;
}

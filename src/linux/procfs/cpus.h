/* The machine's CPUs. On a hybrid CPU each type of core has its own PMU, and a hardware event must name it. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/slice.h"
#include "base/vector.h"

struct cpu {
    int number;
    uint32_t core_pmu; /* the PMU's type; 0 unless the CPU is hybrid */
};

struct cpu_set {
    VECTOR(struct cpu) online;
    u32_vector core_pmus; /* each type of core once; empty unless the CPU is hybrid */
};

#define SYSFS_ROOT "/sys"

/* Reads them from sysfs at `root`. Without sysfs, it takes the CPUs that we may run on. */
void cpu_set_init(struct cpu_set *cpus, const char *root);
void cpu_set_deinit(struct cpu_set *cpus);

/* Points a hardware event at one type of core. False if the event belongs to another type. Does nothing for any other
 * event, or for a `core_pmu` of 0. To count a thread on every CPU, open it once for each of `core_pmus`, and add up. */
bool cpu_set_aim_event(const struct cpu_set *cpus, uint32_t core_pmu, struct perf_event_attr *attributes);

/* How many CPUs some processes may use at once, by their threads' affinity masks and their cgroups' quotas. */
#pragma once

#include <sched.h>

#include "base/slice.h"
#include "base/vector.h"

/* All zeros is a start. */
struct cpu_allowance {
    cpu_set_t mask[8]; /* every CPU that a thread was seen to have; a kernel has at most this many bits */
    uint64_t quota;    /* in whole CPUs, as first seen: under version 1, a process that exits leaves its cgroup */
};

/* Call it now and then, since threads come and go. */
void cpu_allowance_observe(struct cpu_allowance *allowance, const u32_vector *pids, uint32_t online_count);

/* 0 if nothing was seen. */
uint32_t cpu_allowance_count(const struct cpu_allowance *allowance);

#define CGROUP_NO_QUOTA UINT32_MAX

/* The tightest quota of a process's cgroup and those above it, in CPUs and rounded up. `membership` is the content of
 * its /proc/PID/cgroup, and `root` the folder where cgroups of either version are mounted. */
uint32_t cgroup_cpu_quota(const char *root, struct slice membership);

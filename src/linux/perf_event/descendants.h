/* Picks the records of some processes, and of those that they start, from rings that have those of whole CPUs. */
#pragma once

#include <linux/perf_event.h>

#include "base/u64_map.h"

/* Takes each record in order of time, and returns whether it concerns one of `pids`, to which it adds their children.
 * A pid stays after its exit, which samples may follow, until a stranger gets it. `parent_pid` matters in a fork. */
static inline bool descendants_follow(struct u64_map *pids, uint32_t record_type, uint32_t pid, uint32_t parent_pid)
{
    if (record_type == PERF_RECORD_FORK && u64_map_find(pids, parent_pid))
        u64_map_insert(pids, pid);
    else if (record_type == PERF_RECORD_FORK)
        u64_map_remove(pids, pid);
    return u64_map_find(pids, pid);
}

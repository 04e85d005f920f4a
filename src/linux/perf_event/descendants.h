/* Some processes and those that they start, to pick their records from rings that have those of whole CPUs. */
#pragma once

#include <linux/perf_event.h>

#include "base/u64_map.h"
#include "base/vector.h"

struct descendants {
    struct u64_map pids;  /* to the latest time at which each is known to have been one of them */
    int64_t start_ns;     /* set it: of the attach. Children from before that are none of them */
    int64_t recovered_ns; /* no birth before this is missing for a lost record */
};

void descendants_deinit(struct descendants *descendants);
void descendants_add(struct descendants *descendants, uint32_t pid, int64_t time_ns);

static inline bool descendants_include(const struct descendants *descendants, uint32_t pid)
{
    return u64_map_find(&descendants->pids, pid);
}

/* Takes each fork in order of time. A pid stays after its exit, which samples may follow, until a stranger gets it. */
void descendants_note_fork(struct descendants *descendants, uint32_t pid, uint32_t parent_pid, int64_t time_ns);

/* After records were lost: adds the children that /proc shows, and drops the pids that strangers have got. A child that
 * has ended or lost its parent is not found. Appends all that are alive to `alive`. */
void descendants_recover(struct descendants *descendants, u32_vector *alive);

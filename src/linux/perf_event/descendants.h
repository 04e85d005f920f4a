/* Some processes and those that they start, to pick their records from rings that have those of whole CPUs. */
#pragma once

#include <linux/perf_event.h>

#include "base/u64_map.h"
#include "base/vector.h"
#include "process/events.h"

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

/* Takes each record in order of time, and returns whether it concerns one of them. A pid stays after its exit, which
 * samples may follow, until a stranger gets it. `parent_pid` matters in a fork. */
bool descendants_follow(struct descendants *descendants, uint32_t record_type, struct task_moment at,
                        uint32_t parent_pid);

typedef VECTOR(struct task_moment) task_moments;

/* After records were lost: adds the children that /proc shows, and drops the pids that strangers have got. A child that
 * has ended or lost its parent is not found. Appends their living threads to `threads`, unless that is NULL. */
void descendants_recover(struct descendants *descendants, task_moments *threads);

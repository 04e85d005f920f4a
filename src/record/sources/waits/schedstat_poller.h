/* Without switch records: estimates waits from the counters in /proc/PID/task/TID/schedstat. */
#pragma once

#include "record/sources/waits/mutex_owners.h"

/* Start with the first two fields. */
struct schedstat_poller {
    struct sched_table *table;
    struct mutex_owners *owners;
    u32_vector tids; /* some of which may be gone. The recording thread adds to them, so the table's lock guards them */

    /* The monitor's thread alone uses these. */
    size_t next;
    struct task_files files;
    struct thread_snapshot snapshot;
};

void schedstat_poller_deinit(struct schedstat_poller *poller);

/* Both take the table's lock. The first is for the recording thread, when a thread was born or has called exec. */
void schedstat_poller_follow(struct schedstat_poller *poller, struct task_moment thread, bool is_exec);
void schedstat_poller_tick(struct schedstat_poller *poller);

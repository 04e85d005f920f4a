/* With switch records: takes one snapshot of each wait that they show to be going on, as far as a budget allows. A
 * short wait is caught only if a tick falls in it, so those that are caught are a sample of all. */
#pragma once

#include "record/sources/waits/mutex_owners.h"

enum { SNAPSHOTS_PER_TICK = 64 };

/* The monitor's thread alone uses it. Start with the first three fields. */
struct stack_sampler {
    struct sched_table *table;
    struct mutex_owners *owners;
    bool samples_short_waits; /* false where BPF does that, and tells of wake-ups too */

    struct thread_snapshot snapshot;
    int64_t spent_ns; /* of the budget */
    uint64_t draws;
};

/* Takes the table's lock. `elapsed_ns` is the time since the last tick. */
void stack_sampler_tick(struct stack_sampler *sampler, int64_t elapsed_ns);

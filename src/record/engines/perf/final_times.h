/* Adds up a thread's CPU time from what its events report when it exits: each tells how long it ran on its own CPU. */
#pragma once

#include "base/vector.h"

struct final_time {
    uint32_t tid;
    uint32_t shard; /* of the event's ring. A thread that was born during an attach can pass on two sets of events */
    int64_t time_ns, cpu_ns;
    size_t missing; /* how many more reports the sum needs */
};

/* The sums that still lack a report. */
typedef VECTOR(struct final_time) final_times;

/* Takes one report, in order of time. Returns the thread's CPU time if it was the last, else -1. */
int64_t final_times_add(final_times *sums, struct final_time report);

/* Tells the samples of a target's threads from those of others, where the kernel writes both to one ring. It knows the
 * threads from the records of their own events. Those come ring by ring, in no order of time. Not thread-safe. */
#pragma once

#include "base/u64_map.h"
#include "process/events.h"

/* All zeros accepts no thread. */
struct thread_filter {
    struct u64_map threads; /* by pid and tid: twice the time of the latest record, plus 1 if that is its exit */
    int64_t start_ns;       /* set it: of the attach. Children from before that are no part of the target */
    int64_t swept_ns;
};

void thread_filter_deinit(struct thread_filter *filter);

/* A thread of the target was alive at this moment, or has exited at it. */
void thread_filter_note(struct thread_filter *filter, struct task_moment at, bool is_exit);

bool thread_filter_accepts(const struct thread_filter *filter, struct task_moment at);

/* Forgets threads that ended long ago. Call it after draining all rings, with the time at which that began. */
void thread_filter_sweep(struct thread_filter *filter, int64_t time_ns);

/* After records were lost: finds in /proc which of the processes are still there, and what they have started. */
void thread_filter_recover(struct thread_filter *filter);

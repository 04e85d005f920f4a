/* Keeps track of which threads are blocked, and takes a snapshot of each while it is. It has a thread of its own,
 * since a wait is soon over, and sends what it finds through the collector as events (events.h).
 *
 * No engine reports a wait whole. Its length and its stack are found apart, and accounting.c joins them:
 *
 *             length                                     stack
 *     perf    exact: from a switch out to the next in    a snapshot, if a tick falls in the wait (stack_sampler.h)
 *     bpf     the same, split at the wake-up             that, or BPF's copy of the stack as a sampled wait ends
 *     timer   estimated (schedstat_poller.h)             a snapshot, if a poll finds the thread blocked
 *
 * Either way the threads' states are in sched_table.h, which has the only lock. The calls here come from the recording
 * thread. */
#pragma once

#include "record/core/source.h"
#include "record/sources/waits/accounting.h"

struct wait_monitor;

struct wait_monitor *wait_monitor_create(bool paused);
void wait_monitor_destroy(struct wait_monitor *monitor);

/* Of the perf event whose records the monitor reads. */
struct perf_event_attr wait_monitor_switch_attributes(void);

/* Call it before the start; without it the monitor polls. `rings` has those records, and outlasts the monitor.
 * `threads` exist already, whatever they are doing. With `samples_short_waits`, it takes more snapshots while there are
 * many short waits. */
void wait_monitor_read_rings(struct wait_monitor *monitor, const struct perf_rings *rings,
                             const struct task_moment *threads, size_t count, bool samples_short_waits);

/* Its events go to `accounting`. While the sink wants detail, short waits are not summed unless they are too many. */
struct error *wait_monitor_start(struct wait_monitor *monitor, struct recording *recording,
                                 struct wait_accounting *accounting) MUST_CHECK;

/* When polling, this is how it learns of births, execs and exits. */
void wait_monitor_take_thread_event(struct wait_monitor *monitor, const struct thread_event *event);

/* Pausing ends the waits that go on. */
void wait_monitor_set_paused(struct wait_monitor *monitor, bool paused);

/* The time of the earliest event for which the collector has had no room yet, or INT64_MAX. */
int64_t wait_monitor_reported_until(struct wait_monitor *monitor);

/* At the end: tells of snapshots that were denied, and of records that were lost. */
void wait_monitor_add_notes(struct wait_monitor *monitor, struct profile *profile);

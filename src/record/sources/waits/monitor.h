/* Keeps track of which threads are blocked, and takes snapshots of them while they are. It has a thread of its own,
 * since a wait is soon over, and sends what it finds through the collector as events (events.h).
 *
 * No engine reports a wait whole. Its length and its place are found apart, and accounting.c joins them:
 *
 *             length                                     place
 *     perf    exact: from a switch out to the next in    a snapshot, if a tick falls in the wait (stack_sampler.h)
 *     bpf     the same, split at the wake-up             that, or BPF's copy of the stack as a sampled wait ends
 *     timer   estimated (schedstat_poller.h)             a snapshot, if a poll finds the thread blocked
 *
 * Either way the threads' states are in sched_table.h, which has the only lock. The calls here come from the recording
 * thread. */
#pragma once

#include "linux/perf_event/rings.h"
#include "record/sources/waits/events.h"

struct wait_monitor;

/* `extra` is what follows the event. */
typedef void wait_event_handler(void *context, const struct wait_event *event, struct slice extra);

struct wait_monitor *wait_monitor_create(wait_event_handler *handler, void *context, bool paused);
void wait_monitor_destroy(struct wait_monitor *monitor);

/* Of an event whose records the monitor can read. */
struct perf_event_attr wait_monitor_switch_attributes(void);

/* Before the start, or else it polls. `rings` has those records, and outlasts the monitor. With `samples_short_waits`,
 * it takes more snapshots while there are many. */
void wait_monitor_read_rings(struct wait_monitor *monitor, const struct perf_rings *rings, bool samples_short_waits);

/* Before the start. While `*wants_detail` is not 0, short waits are not summed as long as they are not too many. */
void wait_monitor_detail_when(struct wait_monitor *monitor, const uint32_t *wants_detail);

struct error *wait_monitor_start(struct wait_monitor *monitor, struct collector *collector) MUST_CHECK;

/* A thread that exists already, whatever it is doing. Switch records bring in the later ones by themselves. */
void wait_monitor_attach_thread(struct wait_monitor *monitor, struct task_moment thread);

/* When polling: a thread was born or has called exec, or has ended. */
void wait_monitor_follow(struct wait_monitor *monitor, struct task_moment thread, bool is_exec);
void wait_monitor_forget(struct wait_monitor *monitor, struct task_moment thread);

/* Pausing ends the waits that go on. */
void wait_monitor_set_paused(struct wait_monitor *monitor, bool paused);

/* The time of the earliest event for which the collector has had no room yet, or INT64_MAX. */
int64_t wait_monitor_reported_until(struct wait_monitor *monitor);

struct wait_monitor_troubles {
    bool was_denied, has_lost_records;
};

struct wait_monitor_troubles wait_monitor_troubles(struct wait_monitor *monitor);

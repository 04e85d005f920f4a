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

struct watch;

/* `extra` is what follows the event. */
typedef void wait_event_handler(void *context, const struct wait_event *event, struct slice extra);

struct watch *watch_create(wait_event_handler *handler, void *context, bool paused);
void watch_destroy(struct watch *monitor);

/* Of an event whose records the monitor can read. */
struct perf_event_attr watch_switch_attributes(void);

/* Before the start, or else it polls. `rings` has those records, and outlasts the monitor. With `samples_short_waits`,
 * it takes more snapshots while there are many. */
void watch_read_rings(struct watch *monitor, const struct perf_rings *rings, bool samples_short_waits);

/* Before the start. While `*wants_detail` is not 0, short waits are not summed as long as they are not too many. */
void watch_itemize_when(struct watch *monitor, const uint32_t *wants_detail);

struct error *watch_start(struct watch *monitor, struct collector *collector) MUST_CHECK;

/* A thread that exists already, whatever it is doing. Switch records bring in the later ones by themselves. */
void watch_adopt(struct watch *monitor, struct task_moment thread);

/* When polling: a thread was born or has called exec, or has ended. */
void watch_follow(struct watch *monitor, struct task_moment thread, bool is_exec);
void watch_forget(struct watch *monitor, struct task_moment thread);

/* Pausing ends the waits that go on. */
void watch_set_paused(struct watch *monitor, bool paused);

/* The time of the earliest event for which the collector has had no room yet, or INT64_MAX. */
int64_t watch_reported_until(struct watch *monitor);

struct watch_troubles {
    bool was_denied, has_lost_records;
};

struct watch_troubles watch_troubles(struct watch *monitor);

/* Keeps track of which threads are blocked, and looks at them while they are. It has a thread of its own, since a wait
 * is soon over, and sends what it finds through the collector as events (events.h).
 *
 * With perf's records of context switches it knows each wait's exact length. Without, it polls the scheduler's
 * counters of the threads that it is told to follow, and estimates. All calls come from the recording thread. */
#pragma once

#include "linux/perf_event/rings.h"
#include "record/sources/waits/events.h"

struct watch;

/* `extra` is what follows the event. */
typedef void wait_event_handler(void *context, const struct wait_event *event, struct slice extra);

struct watch *watch_create(wait_event_handler *handler, void *context, bool paused);
void watch_destroy(struct watch *watch);

/* Of an event whose records the watch can read. */
struct perf_event_attr watch_switch_attributes(void);

/* Before the start, or else it polls. `rings` has those records, and outlasts the watch. With `looks_for_short_waits`,
 * it looks more often while there are many. */
void watch_read_rings(struct watch *watch, const struct perf_rings *rings, bool looks_for_short_waits);

/* Before the start. While `*switch_on` is not 0, short waits are not summed as long as they are not too many. */
void watch_itemize_when(struct watch *watch, const uint32_t *switch_on);

struct error *watch_start(struct watch *watch, struct collector *collector) MUST_CHECK;

/* A thread that exists already, whatever it is doing. Switch records bring in the later ones by themselves. */
void watch_adopt(struct watch *watch, struct task_moment thread);

/* When polling: a thread was born or has called exec, or has ended. */
void watch_follow(struct watch *watch, struct task_moment thread, bool is_exec);
void watch_forget(struct watch *watch, struct task_moment thread);

/* Pausing ends the waits that go on. */
void watch_set_paused(struct watch *watch, bool paused);

struct watch_troubles {
    bool was_denied, has_lost_records;
};

/* The time of the earliest event for which the collector has had no room yet, or INT64_MAX. */
int64_t watch_reported_until(struct watch *watch);

struct watch_troubles watch_troubles(struct watch *watch);

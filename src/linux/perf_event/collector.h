/* Brings the events of every source to the recording thread, in one order of time.
 *
 * A thread of the collector's own does nothing but move bytes from the sources' rings to a bounded queue, so the rings
 * stay empty while the recording thread unwinds, opens files and writes.
 *
 * Each CPU has its own rings, and they are drained one after another. So the queue is in no order of time, and may hold
 * a sample whose mapping is still in a ring that was drained just before. But an event is in its ring before anything
 * that it causes can happen: the kernel writes a mapping before mmap() returns, and a fork before the child runs. So a
 * delivery first reads the clock, which is its *horizon*, and then drains every ring. That finds the cause of each
 * event up to the horizon. Those events are handled in order of time, through a heap, in which equal times keep the
 * order of draining; later ones stay there for the next delivery. An event that was still being written at the horizon
 * comes a delivery late, and so a little out of order, but nothing that it caused comes before it. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct collector;

/* One or more rings. It must stay where it is until the collector has stopped. One that only gets events from another's
 * drain function needs none of its own, and is not added. */
struct feed {
    /* Empties the rings with collector_reserve(). Called on either thread, but never two drains at once. */
    void (*drain)(void *context, struct collector *collector);

    /* Takes one event, on the recording thread. The bytes are aligned to 8, and last for the call. */
    void (*handle)(void *context, struct slice bytes, int64_t time_ns);

    void *context;
    bool essential; /* mappings and tasks, for which room is kept when samples have filled the queue */

    /* For a feed with too many events to queue, which reads its rings on the recording thread: handles those up to
     * `time_ns`. Called before each essential event, and at the end of a delivery. NULL for any other feed. */
    void (*catch_up)(void *context, int64_t time_ns);
};

struct collector *collector_create(void);
void collector_destroy(struct collector *collector);

/* Both come before collector_start(). Feeds are drained when a watched descriptor becomes readable, and at each
 * delivery. */
void collector_add_feed(struct collector *collector, const struct feed *feed);
void collector_watch(struct collector *collector, int fd);

/* From a drain function: room for an event, to be filled before it returns. NULL if the queue is full: drop the event,
 * and count it as lost. */
void *collector_reserve(struct collector *collector, const struct feed *feed, int64_t time_ns, size_t size);

/* From a drain function: an event up to this time is handled before the delivery that is draining returns. INT64_MIN if
 * the collector's own thread is draining. */
int64_t collector_horizon(const struct collector *collector);

/* From a drain function: asks for a delivery before the next tick. */
void collector_hurry(struct collector *collector);

struct error *collector_start(struct collector *collector) MUST_CHECK;

/* Ends the thread. Deliveries still work. */
void collector_stop(struct collector *collector);

/* Becomes readable when the queue holds something that should not wait for the next tick. A delivery resets it. */
int collector_ready_fd(const struct collector *collector);

/* Drains every feed, and hands over the events from before this call, whose time it returns. */
int64_t collector_deliver(struct collector *collector);

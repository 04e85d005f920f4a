/* Our side of the ring of events in layout.h. */
#pragma once

#include "record/sources/trace/program.h"

/* Set `take` and `context`, and leave the rest zero. It must not move once it has started. */
struct event_ring {
    /* On the recording thread, in the order of the ring. `bytes` starts with the event's struct, and has all its text.
     */
    void (*take)(void *context, struct slice bytes, int64_t time_ns);
    void *context;

    /* Private. */
    struct ring_buffer *ring;
    struct trace_control *control;
    struct collector *collector;
    struct feed feed, essential_feed;
    int64_t last_ns;
};

struct error *event_ring_start(struct event_ring *events, const struct trace_program *program,
                               struct collector *collector) MUST_CHECK;
void event_ring_deinit(struct event_ring *events);

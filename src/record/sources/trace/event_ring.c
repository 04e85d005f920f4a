#include "record/sources/trace/event_ring.h"

#include <errno.h>

/* Events with text have room for more than they hold. */
static size_t used_size(const struct event_header *header, size_t size)
{
    if (header->type == EVENT_FILE)
        return MIN(size, offsetof(struct file_event, text) + ((const struct file_event *)header)->size);
    if (header->type == EVENT_TEXT)
        return MIN(size, offsetof(struct text_event, text) + ((const struct text_event *)header)->size);
    return size;
}

static int queue_event(void *context, void *data, size_t size)
{
    struct event_ring *events = context;
    const struct event_header *header = data;
    /* This ring is one for all CPUs, and libbpf reads it in the order of reservation, up to the first record that is
     * not yet submitted. The queue orders by time instead, so times are nudged to keep the ring's order: a file may be
     * told by one thread and used by another. */
    events->last_ns = MAX(events->last_ns + 1, (int64_t)header->time_ns);
    bool is_single_call = header->type == EVENT_CALL || header->type == EVENT_TEXT;
    size = used_size(header, size);
    void *copy = collector_reserve(events->collector, is_single_call ? &events->feed : &events->essential_feed,
                                   events->last_ns, size);
    if (copy)
        memcpy(copy, data, size);
    else if (header->type == EVENT_CALL)
        __atomic_fetch_add(&events->control->lost[LOST_EVENTS], 1, __ATOMIC_RELAXED);
    return 0;
}

static void drain(void *context, UNUSED struct collector *collector)
{
    struct event_ring *events = context;
    ring_buffer__consume(events->ring);
}

static void handle(void *context, struct slice bytes, int64_t time_ns)
{
    struct event_ring *events = context;
    events->take(events->context, bytes, time_ns);
}

struct error *event_ring_start(struct event_ring *events, const struct trace_program *program,
                               struct collector *collector)
{
    events->ring = ring_buffer__new(trace_program_map_fd(program, "events"), queue_event, events, NULL);
    if (!events->ring)
        return error_from_system(errno, "cannot map the ring of traced calls");
    events->control = program->control;
    events->collector = collector;
    events->feed = (struct feed){drain, handle, events};
    events->essential_feed = (struct feed){NULL, handle, events, .essential = true};
    collector_add_feed(collector, &events->feed);
    collector_watch(collector, ring_buffer__epoll_fd(events->ring));
    return NULL;
}

void event_ring_deinit(struct event_ring *events)
{
    ring_buffer__free(events->ring);
}

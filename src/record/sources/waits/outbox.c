/* The watch's events, on their way to the collector. */
#include "record/sources/waits/watch_state.h"

enum { CROWDED_SIZE = 16 << 20, FULL_SIZE = 64 << 20 };

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

static size_t extra_size(const struct wait_event *event)
{
    return event->type == WAIT_EVENT_LOOK ? (size_t)event->look.stack_size + event->look.path_size : 0;
}

void watch_send(struct watch *watch, const struct wait_event *event, struct slice first, struct slice second)
{
    struct buffer *outbox = &watch->outbox;
    if (outbox->size >= FULL_SIZE) {
        watch->troubles.has_lost_records = true;
        return;
    }
    buffer_append(outbox, event, sizeof *event);
    buffer_append_slice(outbox, first);
    buffer_append_slice(outbox, second);
    buffer_append_repeated(outbox, 0, padded(outbox->size) - outbox->size);
}

bool watch_outbox_is_crowded(const struct watch *watch)
{
    return watch->outbox.size >= CROWDED_SIZE;
}

/* It reads the switches first, so that a delivery has the end of every wait that ended before it. */
static void drain(void *context, struct collector *collector)
{
    struct watch *watch = context;

    /* The collector's own thread has samples to move, and must not wait for the lock. */
    if (!pthread_equal(pthread_self(), watch->recording_thread))
        return;
    WATCH_LOCKED(watch);
    watch_read_switches(watch);
    size_t at = 0;
    while (at < watch->outbox.size) {
        const struct wait_event *event = (const void *)(watch->outbox.data + at);
        size_t size = sizeof *event + extra_size(event);
        void *copy = collector_reserve(collector, &watch->feed, event->at.time_ns, size);
        if (!copy)
            break;
        memcpy(copy, event, size);
        at += padded(size);
    }
    if (at)
        buffer_consume(&watch->outbox, at);
}

int64_t watch_reported_until(struct watch *watch)
{
    WATCH_LOCKED(watch);
    return watch->outbox.size ? ((const struct wait_event *)(const void *)watch->outbox.data)->at.time_ns : INT64_MAX;
}

static void handle(void *context, struct slice bytes, UNUSED int64_t time_ns)
{
    struct watch *watch = context;
    watch->handler(watch->context, (const void *)bytes.data, slice_skip(bytes, sizeof(struct wait_event)));
}

void watch_feed_start(struct watch *watch, struct collector *collector)
{
    watch->recording_thread = pthread_self();
    watch->feed = (struct feed){drain, handle, watch};
    collector_add_feed(collector, &watch->feed);
}

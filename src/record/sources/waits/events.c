#include "record/sources/waits/events.h"

enum { CROWDED_SIZE = 16 << 20, FULL_SIZE = 64 << 20 };

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

bool wait_event_queue_push(struct wait_event_queue *queue, const struct wait_event *event, struct slice first,
                           struct slice second)
{
    struct buffer *bytes = &queue->bytes;
    if (bytes->size >= FULL_SIZE)
        return false;
    buffer_append(bytes, event, sizeof *event);
    buffer_append_slice(bytes, first);
    buffer_append_slice(bytes, second);
    buffer_append_repeated(bytes, 0, padded(bytes->size) - bytes->size);
    return true;
}

bool wait_event_queue_is_crowded(const struct wait_event_queue *queue)
{
    return queue->bytes.size >= CROWDED_SIZE;
}

void wait_event_queue_drain(struct wait_event_queue *queue, struct collector *collector, const struct feed *feed)
{
    size_t at = 0;
    while (at < queue->bytes.size) {
        const struct wait_event *event = (const void *)(queue->bytes.data + at);
        size_t size = sizeof *event;
        if (event->type == WAIT_EVENT_SNAPSHOT)
            size += (size_t)event->snapshot.stack_size + event->snapshot.path_size;
        void *copy = collector_reserve(collector, feed, event->at.time_ns, size);
        if (!copy)
            break;
        memcpy(copy, event, size);
        at += padded(size);
    }
    if (at)
        buffer_consume(&queue->bytes, at);
}

int64_t wait_event_queue_first_time(const struct wait_event_queue *queue)
{
    return queue->bytes.size ? ((const struct wait_event *)(const void *)queue->bytes.data)->at.time_ns : INT64_MAX;
}

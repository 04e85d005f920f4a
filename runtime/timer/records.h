/* Writes the timer's records. One that finds no room is counted as dropped. Async-signal-safe, and it never waits. */
#pragma once

#include "runtime/preload/channel.h"
#include "runtime/timer/layout.h"

struct timer_writer {
    struct channel_writer channel;
    uint64_t *head; /* the type and the size */
    uint64_t start; /* of the payload */
};

/* Whether there is a timer, and this thread may write now. */
bool timer_records_are_wanted(void);

/* Only if they are wanted. `thread` is whom the record concerns. */
bool timer_record_open(struct timer_writer *writer, enum timer_record_type type, uint64_t thread, int64_t time_ns);

/* `padding` is how many of the last bytes are not part of it. */
bool timer_record_close(struct timer_writer *writer, size_t padding);

void timer_record_write(enum timer_record_type type, uint64_t thread, int64_t time_ns, const void *payload,
                        size_t size);

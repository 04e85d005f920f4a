/* The records of the timer that is preloaded into a command, from its pool to the recording thread: see
 * runtime/timer/layout.h. A drain copies them to the collector's queue. Their contents are not trusted. */
#pragma once

#include "base/u64_map.h"
#include "record/runtime/pool.h"
#include "runtime/timer/layout.h"

#define TIMER_LIBRARY "libsear-runtime.so"

/* Start with the first two fields. It must not move. */
struct timer_feed {
    /* `payload` is aligned to 8. A thread that vanishes gets a TIMER_THREAD_END with no name and no time. */
    void (*take)(void *context, uint32_t type, struct task_moment at, struct slice payload);
    void *context;
    struct runtime_memory memory;

    /* Private, for drains. */
    struct feed samples, tasks;
    int64_t start_ns;
    uint64_t lost; /* atomic */
    struct pool_reader readers[POOL_CHANNELS];

    /* Channels are read in no order of time, so a thread's end may come before its start. */
    struct u64_map threads; /* the time of each one's latest start or end, times 2, plus 1 for an end */
    VECTOR(uint64_t) to_check;
    size_t checked_count;
};

/* Has the command preload the timer. After a failure too, timer_feed_deinit() must follow. */
struct error *timer_feed_init(struct timer_feed *timer, struct recording *recording, int64_t rate_hz) MUST_CHECK;
void timer_feed_deinit(struct timer_feed *timer);

void timer_feed_start(struct timer_feed *timer, struct collector *collector);

/* How many records were lost since the last call. */
uint64_t timer_feed_take_lost(struct timer_feed *timer);

struct timer_copy {
    struct sample sample;                               /* points at `segments`, so do not copy this structure */
    struct stack_segment segments[TIMER_SAMPLE_RANGES]; /* the thread's stack, and then its signal stack */
    int64_t cpu_ns;
};

/* Of a TIMER_SAMPLE. False if it is damaged. */
bool timer_copy_parse(struct timer_copy *copy, struct slice payload) MUST_CHECK;

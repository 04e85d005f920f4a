/* This process's connection to the recorder, from its start and across forks. */
#pragma once

#include <time.h>

#include "runtime/calls.h"
#include "runtime/preload/channel.h"

#pragma GCC visibility push(hidden)

extern struct pool_view timer_view, heap_view;

/* Whether nobody has asked for the library, which only helps perf. */
static inline bool process_is_optional(void)
{
    return timer_view.pool && timer_view.pool->is_optional;
}

/* Connects, the first time. Another library's constructor may call us before ours has run, and the loader allocates
 * before there is an environment; so each way in calls this. False while there is no recorder. */
bool process_begin(void);

/* Defined by the timer, which cannot register them, since these things may happen before any constructor has run. They
 * come once connected, before a fork, and in a new child, whose `parent` is a runtime_thread(). */
void process_on_start(void);
void process_on_fork(void);
void process_on_child(uint64_t parent);

/* Tells this program from any other that has had its pid. It reads 0 in a child, however that was forked. */
extern uint64_t *process_image;

extern __thread struct process_thread {
    uint64_t id, image;
} process_thread_known;

uint64_t process_identify_thread(void);

/* The calling thread as a runtime_thread(), or 0 if its process is left out. Only once process_begin() has succeeded.
 */
static inline uint64_t process_thread(void)
{
    uint64_t image = *process_image;
    return __builtin_expect(image && image == process_thread_known.image, 1) ? process_thread_known.id
                                                                             : process_identify_thread();
}

/* False in a child of vfork(), which runs in its parent's memory; and where that cannot be told. */
bool process_is_own(void);

/* From a constructor: has `handler` run in each child that libc forks. */
void process_call_in_children(void (*handler)(void));

/* Has the profile say that something is missing: from the timer's part, and from every part. */
void process_omit_from_timer(enum omission omission);
void process_omit(enum omission omission);

/* libc's own, past any library that fakes the time. */
extern int (*process_read_clock)(clockid_t clock, struct timespec *time);

/* Only while CALL_READ_CLOCK is allowed. */
static inline int64_t process_now_ns(void)
{
    struct timespec now = {0};
    process_read_clock(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Of the calling thread's latest record. */
extern __thread int64_t process_stamp_ns;

/* The time for its next, which is later even by a coarse clock: the recorder goes by that order. */
static inline int64_t process_stamp(void)
{
    int64_t now_ns = process_now_ns();
    return process_stamp_ns = now_ns > process_stamp_ns ? now_ns : process_stamp_ns + 1;
}

#pragma GCC visibility pop

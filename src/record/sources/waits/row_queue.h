/* Rows of `wait` on their way into the profile. Their labels depend on names, which arrive in the background, so they
 * queue up, and keep their order. */
#pragma once

#include "process/tracker.h"
#include "record/sources/waits/classify.h"

/* Where a thread waits. */
struct wait_cause {
    stack_id stack;
    struct blocked_call call;
    string_id file;
    const struct tracked_variable *variable; /* in which a futex lies, or NULL */
};

/* All zeros if the holder is unknown. */
struct holding {
    thread_id thread;
    enum holder_state state;
    bool is_deadlocked;
    bool is_releaser;        /* not read from a mutex: it woke the waiter, and this is where */
    struct wait_cause cause; /* of its own wait; only the stack, if it is not blocked. The stack may be 0 */
};

struct pending_wait {
    struct row row; /* without its stack and labels */
    bool is_preempted;
    struct wait_cause cause;
    struct holding holding;
    thread_id waker;
};

struct row_queue {
    struct profile *profile;
    struct metric *metric;
    struct classifier classifier;
    VECTOR(struct pending_wait) pending;
};

void row_queue_init(struct row_queue *queue, struct profile *profile, uint32_t metric_flags);
void row_queue_deinit(struct row_queue *queue);

void row_queue_add(struct row_queue *queue, const struct pending_wait *wait);

/* Writes the rows whose names have arrived. */
void row_queue_flush(struct row_queue *queue);

/* Turns what is learnt about waits into rows of `wait`. It lives on the recording thread, and takes its events in order
 * of time. */
#pragma once

#include "process/tracker.h"
#include "record/sources/waits/events.h"

struct wait_accounting;

/* Adds the metric. */
struct wait_accounting *wait_accounting_create(struct profile *profile, struct tracker *tracker, bool is_estimated);
void wait_accounting_destroy(struct wait_accounting *waits);

void wait_accounting_take(struct wait_accounting *waits, const struct wait_event *event, struct slice extra);

/* A sample of CPU time tells where a running thread is while it holds a lock. */
void wait_accounting_note_sample(struct wait_accounting *waits, struct task_moment at, stack_id stack);

/* With BPF. From now on, waits shorter than `period_ns` get their stacks from wait_accounting_add_sampled() alone. */
void wait_accounting_set_sampling(struct wait_accounting *waits, int64_t period_ns);

/* BPF also sees a command's process while it is still a copy of us. Ignores BPF up to the monitor's first event. */
void wait_accounting_await_command(struct wait_accounting *waits);

/* These three have the time of the wake-up, and come in any order. A `waker` with a tid of 0 is no thread. */
void wait_accounting_add_wakeup(struct wait_accounting *waits, struct task_moment woken, struct task_moment waker);
void wait_accounting_add_release(struct wait_accounting *waits, struct task_moment woken, struct task_moment waker,
                                 const struct sample *waker_sample);

struct sampled_wait {
    struct task_moment at;
    int64_t length_ns, weight_ns;
    struct blocked_call call;
    struct slice path;
};

void wait_accounting_add_sampled(struct wait_accounting *waits, const struct sampled_wait *wait,
                                 const struct sample *sample);

/* Writes a slice of each wait that goes on, now and then. Every event up to `time_ns` must have been taken. */
void wait_accounting_slice(struct wait_accounting *waits, int64_t time_ns);

/* Writes the rows that have waited for names, as far as those have arrived. */
void wait_accounting_flush(struct wait_accounting *waits);

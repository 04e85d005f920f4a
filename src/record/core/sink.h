/* The one place where engines hand in samples and thread events, and where sources subscribe to them. So none of them
 * knows another.
 *
 * The sink keeps the tracker and the `cpu` metric up to date, and tells each subscriber while the tracker knows the
 * thread: after a start, and before an exit. All calls are on the recording thread, and events come in order of time.
 */
#pragma once

#include "linux/perf_event/rings.h"
#include "process/tracker.h"
#include "record/core/target.h"

enum thread_event_type {
    THREAD_FOUND, /* it was there when we attached */
    THREAD_START,
    THREAD_EXEC,
    THREAD_EXIT,

    /* Only if a subscriber wants switches, the target is processes, and the engine has perf events. */
    THREAD_SWITCH_IN,
    THREAD_BLOCKED,
    THREAD_PREEMPTED,

    THREAD_WOKEN,       /* only with BPF, and for a wait that is long or sampled */
    THREAD_EVENTS_LOST, /* of any thread, before this time */
};

struct thread_event {
    enum thread_event_type type;
    struct task_moment at;
    struct task_moment cause; /* the parent in THREAD_START; the waker in THREAD_WOKEN, with a tid of 0 for none */
    struct slice name;        /* THREAD_EXEC; THREAD_START, unless it has its parent's */
    bool is_new;              /* THREAD_EXEC: the engine meets the thread only now, as one that starts a program */
    int64_t cpu_ns;           /* THREAD_EXIT: its time since its start or the attach; negative if that is unknown */
};

/* Either function may be NULL. */
struct subscriber {
    void *context;
    void (*take_sample)(void *context, struct task_moment at, stack_id stack); /* of CPU time */
    void (*take_thread_event)(void *context, const struct thread_event *event);
    bool wants_switches; /* each then takes a record in the rings of mappings, and a place in the queue */
};

/* For a source that must see a thread block while it still is blocked, which cannot wait for a delivery. An engine with
 * perf events opens one more with these attributes on every thread, and leaves its rings to the source. */
struct switch_reader {
    void *context;
    struct perf_event_attr attributes;

    /* While the engine attaches. The rings outlast the source, and get records of `threads` and their offspring. */
    void (*take_rings)(void *context, const struct perf_rings *rings, const struct task_moment *threads, size_t count);

    /* Set while the engine is created, if it has no room for the events. The source takes it. */
    struct error *refusal;
};

/* Set the first three, and leave the rest zero. */
struct sink {
    const struct target *target;
    struct tracker *tracker;
    struct cpu_accounting *accounting;

    VECTOR(struct subscriber) subscribers; /* sources add themselves as they are created */
    struct switch_reader switch_reader;    /* set before the engine is created, which sizes its rings by it */

    /* A source that divides threads' time into spans may point this at a word, which any thread may read. While that is
     * not 0, the others should report short events one by one, since a sum would spread over the spans around it. */
    const uint32_t *wants_detail;

    /* Set by an engine whose records of mappings may leave gaps, which /proc can fill. */
    void (*require_mappings)(void *engine, uint32_t pid, int64_t time_ns);
    void *engine;
};

void sink_deinit(struct sink *sink);

bool sink_wants_switches(const struct sink *sink);

void sink_add_thread_event(struct sink *sink, const struct thread_event *event);

/* What the samples of one event stand for. */
struct sample_meaning {
    struct metric *metric; /* of the event's own; or NULL */
    bool is_cpu_time;
};

/* Unwinds a sample, and adds its rows. */
struct tracked_stack sink_add_sample(struct sink *sink, struct task_moment at, const struct sample *sample,
                                     int64_t period, struct sample_meaning meaning);

/* Its two halves, for an engine that may hold a stack back. */
struct tracked_stack sink_unwind(const struct sink *sink, struct task_moment at, const struct sample *sample);
void sink_add_stack(struct sink *sink, struct task_moment at, struct tracked_stack found, int64_t period,
                    struct sample_meaning meaning);

/* For a source that has stacks of its own: call it before the tracker is asked about the process. */
void sink_require_mappings(const struct sink *sink, uint32_t pid, int64_t time_ns);

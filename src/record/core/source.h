/* A source of data for a recording. An engine is the one source that samples CPU time; any number of others may run
 * beside it. Each is a file of its own and a row in sources.c. */
#pragma once

#include "linux/launch/launch.h"
#include "linux/perf_event/collector.h"
#include "linux/procfs/cpus.h"
#include "process/tracker.h"
#include "record/core/options.h"
#include "record/core/target.h"

/* What the sources of one recording share. It belongs to the recording thread. */
struct recording {
    const struct record_options *options;
    const struct source_type *engine; /* once it is created; NULL in a trace that takes no samples */
    struct target target;
    struct cpu_set cpus;
    struct launch launch;
    struct profile *profile;
    struct tracker *tracker;
    struct collector *collector;
    struct cpu_ledger *ledger;     /* record/core/cpu_ledger.h: takes the engine's samples of CPU time */
    struct waits *waits;           /* record/sources/waits/source.h; NULL if they are not recorded */
    struct task_feed *tasks;       /* record/engines/perf/task_feed.h: the engine's, once attached, if it has one */
    const uint32_t *zoned_threads; /* in shared memory: how many have written zones; or NULL */
    bool paused;
};

/* In the order of their calls, all but one on the recording thread. Any but `create` and `destroy` may be NULL. */
struct source_type {
    const char *name;

    /* For an engine: what it has over those below it, to complete "it would add ...". */
    const char *advantage;

    /* For any other source: whether the options ask for it. */
    bool (*is_wanted)(const struct record_options *options);
    bool is_optional; /* if it cannot be created, its error becomes a note */

    /* Finds out whether it can work here, before a command is forked. After a failure the next engine is tried, so only
     * on success may it add notes and metrics, or prepare `recording->launch`. */
    struct error *(*create)(struct recording *recording, void **state);

    /* If the target is a command: on a short-lived thread that is about to fork it, while the recording thread waits.
     * The command inherits the perf events that are opened on that thread. A failure ends the recording. */
    struct error *(*before_fork)(void *state);

    /* Connects to the target, and adds its feeds to the collector. A command is forked but held: start at its exec,
     * unless `recording->paused`. For any other target, wait for set_paused(false). A failure ends the recording. */
    struct error *(*attach)(void *state);

    /* Also called with true when the recording ends. */
    void (*set_paused)(void *state, bool paused);

    /* For a source through which the target asks for pauses. The first sets `*paused` if it has asked; the second
     * follows once the recording has obeyed. */
    void (*take_pause_request)(void *state, bool *paused);
    void (*answer_pause_request)(void *state);

    /* After each delivery, at least ten times a second: every event up to `time_ns` has been handled. */
    void (*tick)(void *state, int64_t time_ns);

    /* After the last delivery: adds what remains to the profile. */
    void (*finish)(void *state);

    void (*destroy)(void *state);
};

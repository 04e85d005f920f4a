/* A source of data for a recording. Its engine is the one that follows the target's threads and samples their CPU time;
 * any number of others run beside it. They meet only in the sink (sink.h).
 *
 * A folder NAME in record/sources whose source.c defines `NAME_source` is a row of the table of sources. Its option is
 * a field of `struct record_options`, and a row in cli/record_options.c. */
#pragma once

#include "linux/launch/launch.h"
#include "record/core/sink.h"

/* What the sources of one recording share. It belongs to the recording thread. */
struct recording {
    const struct record_options *options;
    const struct source_type *engine; /* until it is created, the first that will be tried */
    struct target target;
    struct cpu_set cpus;
    struct launch launch;
    struct profile *profile;
    struct tracker *tracker;
    struct collector *collector;
    struct cpu_accounting *accounting; /* the engine calls cpu_accounting_open() */
    struct sink sink;
    bool paused;
};

/* The functions are in the order of their calls, and all but `before_fork` run on the recording thread. Any may
 * be NULL but `create`, `destroy` and, except in an engine, `is_wanted`. */
struct source_type {
    /* For an engine. */
    const char *name;
    const char *advantage; /* what it has over those below it, to complete "it would add ..." */
    bool uses_bpf;         /* so other sources may too */
    bool takes_no_samples; /* it runs when no samples are wanted, and cannot be named */

    /* For any other source. */
    int rank; /* sources are called in its order, after the engine */
    bool (*is_wanted)(const struct recording *recording);
    bool is_optional; /* if it cannot be created, its error becomes a note of this kind: */
    enum note_kind absence;

    /* Not for an engine. Checks, asks the sink for rings, or starts slow work that can go on while the engine is
     * created. It may set `*state`, which `create` then finds. A failure ends the recording. */
    struct error *(*before_engine)(struct recording *recording, void **state);

    /* Finds out whether it can work here, before a command is forked. After a failure the next engine is tried, so only
     * on success may it add notes and metrics, subscribe, or prepare `recording->launch`. Whether or not it fails, what
     * it leaves in `*state` goes to `destroy`. */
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

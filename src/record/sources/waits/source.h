/* The source that records waits, beside any engine. The engine tells it about threads through these calls, each of
 * which does nothing if `recording->waits` is NULL. */
#pragma once

#include "linux/perf_event/rings.h"
#include "record/core/source.h"

struct wait_probe;

extern const struct source_type wait_source;

/* Known before any source is created. */
static inline bool recording_wants_waits(const struct recording *recording)
{
    return !recording->options->no_waits && target_is_processes(&recording->target);
}

/* While the engine attaches: `rings` gets the records of watch_switch_attributes(), from `threads` and their offspring.
 * `probe` may be NULL; it stays the engine's. */
void waits_use_switches(struct recording *recording, const struct perf_rings *rings, const struct task_moment *threads,
                        size_t thread_count, struct wait_probe *probe);

/* From an engine without switch records. */
void waits_follow_thread(struct recording *recording, struct task_moment at, bool is_exec);
void waits_forget_thread(struct recording *recording, struct task_moment at);

/* A sample of CPU time. */
void waits_note_sample(struct recording *recording, struct task_moment at, stack_id stack);

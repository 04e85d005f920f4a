/* What BPF adds to the waits of a recording: who woke each thread and when, the stack of the thread that let go of a
 * lock, and the stacks of waits too short to catch while they last, each sampled with a chance in proportion to its
 * length. */
#pragma once

#include "record/core/source.h"
#include "record/sources/waits/accounting.h"

struct wait_probe;

/* NULL if we may not use BPF. Loading takes as long as the engine's own, so it goes on in the background: call
 * wait_probe_await() before attaching, and before a fork. */
struct wait_probe *wait_probe_create(size_t cpu_count);
void wait_probe_await(struct wait_probe *probe);

/* Attaches to the target's processes and their offspring, and adds its feeds to the collector. Wake-ups go to the sink.
 * A failure to load shows here. Success sets `*samples_stacks`: false on a kernel before 6.16, which has no tracepoint
 * at the end of a wait. */
struct error *wait_probe_attach(struct wait_probe *probe, struct recording *recording,
                                struct wait_accounting *accounting, bool *samples_stacks) MUST_CHECK;

void wait_probe_destroy(struct wait_probe *probe); /* accepts NULL */

void wait_probe_set_paused(struct wait_probe *probe, bool paused);

/* Samples less while many threads wait, and more again afterwards. */
void wait_probe_tick(struct wait_probe *probe, int64_t time_ns);

/* Whole stacks beyond the kernel's copy, without BPF: the timer's library is preloaded, and copies them too.
 *
 * Its samples come at other moments than perf's, and two stacks from different moments cannot be joined with
 * certainty. So perf says how much of a thread's time was spent too deep, and the timer says where: each of its stacks
 * that perf would have cut gets the time of those that perf has cut since the one before. All else stays perf's, so a
 * process that does not load the library is sampled as it would be without.
 *
 * Nobody has asked for the library, so it stays out of any program that it might harm: see runtime/frail/frail.h. */
#pragma once

#include "record/core/source.h"
#include "record/engines/perf/ring_budget.h"

struct deep_stacks;

/* NULL if the recording must do without. The other two say how perf samples. */
struct deep_stacks *deep_stacks_create(struct recording *recording, struct sample_budget budget, bool samples_kernel);
void deep_stacks_destroy(struct deep_stacks *deep);

void deep_stacks_start(struct deep_stacks *deep);
void deep_stacks_set_paused(struct deep_stacks *deep, bool paused);

/* In place of sink_add_sample(), for a sample of CPU time. */
void deep_stacks_add_sample(struct deep_stacks *deep, struct task_moment at, const struct sample *sample,
                            int64_t period_ns);

/* After each delivery. */
void deep_stacks_tick(struct deep_stacks *deep);

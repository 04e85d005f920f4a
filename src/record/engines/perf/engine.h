/* Sampling through perf events: the rings, the events on every thread and CPU, mappings and tasks, and the samples.
 *
 * The engine has two modes, which differ only in how a sample's stack leaves the kernel: in perf's own rings
 * (sample_feed.h), or through a BPF program (bpf_mode.h). To a user, each is an engine. */
#pragma once

#include "record/core/source.h"

/* The kernel copies the registers and up to 64 KiB of stack. */
extern const struct source_type perf_engine;

/* A BPF program copies the used stack: up to 8 MiB, and across pages that were never touched. */
extern const struct source_type bpf_engine;

/* Follows threads and mappings alone, for a trace that takes no samples. */
extern const struct source_type task_engine;

struct perf_sampler;

struct sample_origin {
    struct task_moment at;
    uint64_t period;
    uint64_t event_id;  /* of the event that was opened */
    uint64_t stream_id; /* of that, or of the copy of it that the thread has inherited */
};

/* Takes a sample from either mode, on the recording thread. */
void perf_sampler_add(struct perf_sampler *sampler, const struct sample_origin *origin, const struct sample *sample);

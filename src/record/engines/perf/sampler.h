/* Sampling through perf events: the rings, the events on every thread and CPU, mappings and tasks, and the rows.
 *
 * All but create have the signatures of a source_type, so an engine that is built on it fills most of its row with
 * them. The perf engine lets the kernel copy stacks. Another attaches a BPF program, which sends each sample through a
 * feed of the engine's own to perf_sampler_add(). */
#pragma once

#include "record/core/source.h"

struct perf_sampler;

struct perf_sampler_options {
    /* Gives the program to attach to the events of one index, counted from 0 below PERF_SAMPLER_MAX_EVENTS. The program
     * returns 0, so that the kernel writes no sample itself. NULL lets the kernel copy registers and stack. */
    int (*bpf_program)(void *context, size_t event_index);
    void *context;
    struct wait_probe *wait_probe; /* the engine's, for the source of waits; or NULL */
};

enum { PERF_SAMPLER_MAX_EVENTS = 16 };

/* Finds out which events and attributes are allowed, and maps the rings. */
struct error *perf_sampler_create(struct recording *recording, const struct perf_sampler_options *options,
                                  struct perf_sampler **result) MUST_CHECK;

/* The index of the sampled event that was opened with this id. */
bool perf_sampler_find_event(const struct perf_sampler *sampler, uint64_t event_id, size_t *event_index);

struct error *perf_sampler_before_fork(void *state) MUST_CHECK;
struct error *perf_sampler_attach(void *state) MUST_CHECK;
void perf_sampler_set_paused(void *state, bool paused);
void perf_sampler_tick(void *state, int64_t time_ns);
void perf_sampler_finish(void *state);
void perf_sampler_destroy(void *state);

struct sample_origin {
    struct task_moment at;
    size_t event_index;
    uint64_t period;
    uint32_t cpu;

    /* A thread born while we attached may have an event twice. This tells the two apart: the id of the event that was
     * opened, or any other value that differs between them and is the same for each of one's samples on this CPU. */
    uint64_t event_id;
};

/* Unwinds a sample, and adds its rows. */
void perf_sampler_add(struct perf_sampler *sampler, const struct sample_origin *origin, const struct sample *sample);

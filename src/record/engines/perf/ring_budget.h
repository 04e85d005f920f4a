/* Fits a recording's rings into the memory that we may lock. The allowance is shared by all of a user's processes, so
 * only trying tells how much is left. */
#pragma once

#include "linux/perf_event/rings.h"
#include "record/engines/perf/event_layout.h"

struct ring_set {
    struct perf_rings samples;
    struct perf_rings tasks; /* mappings, names, forks and exits */
    struct perf_rings exits; /* the CPU time of threads that have ended; a shard for each that events are opened on */
    struct perf_rings switches; /* context switches, for waits */
};

/* Maps the largest rings that fit, up to what `rate_hz` needs. With a rate of 0, there are none for samples. */
struct error *ring_set_open(struct ring_set *rings, const struct cpu_set *cpus, int64_t rate_hz, bool with_switches)
    MUST_CHECK;
void ring_set_close(struct ring_set *rings);

/* Closes the rings that the layout has no use for, and adds shards for the threads of a running target, as far as
 * memory and its spare descriptors allow. Until then, one shard of `exits` holds the memory for those that
 * attachment_open() adds. */
void ring_set_arrange(struct ring_set *rings, struct event_layout *layout, bool with_samples);

enum { FULL_STACK_COPY = 65528, ROOMY_RING = 2 << 20, FURTHER_SHARDS_LIMIT = 48 << 20 };

struct sample_budget {
    uint32_t stack_bytes;
    int64_t rate_hz;
};

/* A sample takes its whole requested size in the ring. A small ring holds fewer samples first, then fills more slowly,
 * and only then gets less of each stack. */
struct sample_budget sample_budget_for(size_t ring_size, int64_t rate_hz);

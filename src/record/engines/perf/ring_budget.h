/* Fits a recording's rings into the memory that we may lock. The allowance is shared by all of a user's processes, so
 * only trying tells how much is left. */
#pragma once

#include "linux/perf_event/rings.h"
#include "record/core/target.h"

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

/* Adds shards for the threads of a running target, as far as memory allows. Until then, one shard of `exits` holds the
 * memory for those that attachment_open() adds. */
void ring_set_spread(struct ring_set *rings, const struct target *target, bool with_samples);

enum { FULL_STACK_COPY = 65528, FURTHER_SHARDS_LIMIT = 48 << 20 };

struct sample_budget {
    uint32_t stack_bytes;
    int64_t rate_hz;
};

/* A sample takes its whole requested size in the ring. To leave room for 32, the copy shrinks first, and then the rate.
 */
struct sample_budget sample_budget_for(size_t ring_size, int64_t rate_hz);

/* The perf engine's bpf mode. A program on each sampled event copies the stack to a ring of its own, and returns 0 so
 * that the kernel writes no sample. */
#pragma once

#include "record/engines/perf/engine.h"

struct bpf_mode;

/* Loads the program, whose samples go to `sampler`. Whether or not it fails, destroy what it leaves in `*result`. */
struct error *bpf_mode_create(struct perf_sampler *sampler, const struct recording *recording, struct bpf_mode **result,
                              int *program_fd) MUST_CHECK;
void bpf_mode_destroy(struct bpf_mode *mode);

void bpf_mode_start(struct bpf_mode *mode, struct collector *collector);

/* How many samples found no room since the last call. */
uint64_t bpf_mode_take_lost(struct bpf_mode *mode);

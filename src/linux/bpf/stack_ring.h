/* Our side of the ring through which a BPF program hands over stacks: see stack_ring_layout.h. */
#pragma once

#include "base/vector.h"
#include "linux/bpf/object.h"
#include "linux/bpf/stack_ring_layout.h"
#include "linux/perf_event/collector.h"
#include "process/events.h"

/* Set the first three fields. It must not move once it has started. */
struct stack_ring {
    /* Takes each sample, on the recording thread. */
    void (*take)(void *context, const struct ring_sample *origin, const struct sample *sample);
    void *context;
    bool has_small_stacks; /* the program copies none over 256 KiB */

    uint32_t pid_namespace_inode; /* ours, once it has loaded: the ids of samples are in it */

    /* Private. */
    struct ring_control *control;
    const char *slots;
    uint32_t slot_count;
    struct ring_buffer *doorbell;
    struct feed feed;
    VECTOR(struct stack_segment) segments; /* of the sample that is being queued */
    uint64_t queued;                       /* the position up to which samples have gone to the collector */
    int64_t drained_ns;
    uint64_t in_place_count; /* atomic: the samples that the delivery is yet to read in the ring */
    uint64_t in_place_end;
};

/* Sizes the ring of an object that is open, loads the object, and maps the ring. Whether or not it fails, call
 * stack_ring_deinit(). */
struct error *stack_ring_load(struct stack_ring *ring, struct bpf_object *object, size_t cpu_count, int64_t rate_hz)
    MUST_CHECK;
void stack_ring_deinit(struct stack_ring *ring);

void stack_ring_start(struct stack_ring *ring, struct collector *collector);

/* How many samples found no room since the last call. */
uint64_t stack_ring_take_lost(struct stack_ring *ring);

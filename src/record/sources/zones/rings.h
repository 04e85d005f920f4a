/* Moves the events of libsear's rings to the collector's queue, in batches. Nothing in the rings is trusted. */
#pragma once

#include "record/runtime/memory.h"
#include "record/sources/zones/assembler.h"

/* All of a stream's batches are queued with the time of its start: they then keep their order, follow their thread's
 * birth, and never wait for the next delivery. */
struct zone_batch {
    uint64_t owner, stream;
    uint64_t ticks; /* when it was drained */
    uint32_t slot;
    bool precedes_gap, is_last;
    uint64_t words[];
};

typedef void zone_batch_handler(void *context, const struct zone_batch *batch, size_t word_count, int64_t start_ns);

/* Start with the first three fields, and zone_rings_share(). */
struct zone_rings {
    zone_batch_handler *handler; /* called on the recording thread */
    void *context;
    bool counts_cycles;
    struct runtime_memory memory;
    struct zone_losses losses; /* to be read once the collector has stopped */

    /* Private. */
    struct feed feed;
    int64_t start_ns;
    bool is_timer_off;
    size_t queued_size; /* atomic */
    uint32_t next_to_drain, next_to_check, mapped_slots;
    struct zone_reader {
        uint64_t consumed;
        int64_t start_ns;
        uint32_t lost_ends;
        const struct zone_ring *ring; /* mapped as far as the slot's owners have needed */
        size_t mapped_size;
    } readers[ZONE_MAX_THREADS];
};

/* Makes the memory. After a failure too, zone_rings_deinit() must follow. */
struct error *zone_rings_share(struct zone_rings *rings) MUST_CHECK;
void zone_rings_deinit(struct zone_rings *rings);

static inline struct zone_header *zone_rings_header(const struct zone_rings *rings)
{
    return (struct zone_header *)rings->memory.header;
}

static inline struct zone_globals *zone_rings_globals(const struct zone_rings *rings)
{
    return (struct zone_globals *)((char *)rings->memory.header + zone_ring_offset(ZONE_GLOBALS_SLOT));
}

void zone_rings_start(struct zone_rings *rings, struct collector *collector);

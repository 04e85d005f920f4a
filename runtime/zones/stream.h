/* The calling thread's stream of events. Async-signal-safe, and it never waits. */
#pragma once

#include <stddef.h>

#include "runtime/zones/layout.h"

/* NULL where no recorder is watching. */
extern struct zone_header *zone_header;
extern struct zone_globals *globals;
extern bool counts_cycles;

/* The streams below it belong to ancestors of this process, or to strangers. */
extern uint64_t first_own_stream;

extern __thread struct stream {
    uint64_t *words;         /* the word at `written` lies at words[written % ZONE_BLOCK_WORDS] */
    uint64_t written, limit; /* `limit` ends the block in hand */
    uint64_t last_zone;      /* the sear_zone that it began last */
    struct zone_slot *slot;  /* once it has begun to write */
    struct zone_ring *ring;
    size_t mapped_size;
    uint32_t slot_index;  /* of the ring */
    uint32_t early_drops; /* by signal handlers, while it had no slot */
    volatile bool is_writing;
    bool is_left_out;
} stream;

/* Once for the process. */
bool stream_set_up(void);

bool stream_find_room(size_t count, bool ends_zone);

/* Room for `count` words, which stream_commit() must follow. NULL, and counted as dropped, if the ring is full or this
 * thread was interrupted while it wrote. Some room is kept for the ends of zones. */
static inline uint64_t *stream_reserve(size_t count, bool ends_zone)
{
    bool was_writing = stream.is_writing;
    stream.is_writing = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (__builtin_expect(was_writing || stream.written + count > stream.limit, 0)) {
        stream.is_writing = was_writing;
        if (!stream_find_room(count, ends_zone))
            return NULL;
    }
    return stream.words + stream.written % ZONE_BLOCK_WORDS;
}

static inline void stream_commit(size_t count)
{
    __atomic_store_n(&stream.slot->written, stream.written += count, __ATOMIC_RELEASE);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    stream.is_writing = false;
}

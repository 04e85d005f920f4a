/* The memory that libsear shares with the recorder: a header, and then a ring for each slot. The first ring holds a
 * `struct zone_globals`, and each other a thread's `struct zone_ring`.
 *
 * Programs carry their own copy of libsear, perhaps an old one: add to this layout, and move nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <time.h>

#include "runtime/layout.h"

#define ZONES_VARIABLE "SEAR_ZONES"

enum {
    ZONE_VERSION = 1,
    ZONE_MAX_THREADS = 8192,
    ZONE_HEADER_SIZE = 2 << 20,
    ZONE_RING_SIZE = 16 << 20,
    ZONE_GLOBALS_SLOT = 0,
    ZONE_MAX_TEXT_SIZE = 1024,
    ZONE_BLOCK_WORDS = 8192,
    ZONE_BLOCK_COUNT = 255,
    ZONE_PAYLOAD_BITS = 18,
    ZONE_TIME_SHIFT = 2 + ZONE_PAYLOAD_BITS,
    ZONE_SITE_COUNT = 1 << ZONE_PAYLOAD_BITS,
    ZONE_SITE_OVERFLOW = 1, /* stands for the names that found no room. Site 0 is not used */
    ZONE_SITES_SIZE = 12 << 20,
    ZONE_SERIAL_BITS = 40, /* a sear_zone is its stream, and below that how many zones the stream had begun with it */
};

struct zone_slot {
    uint64_t owner;   /* a runtime_thread(); 0 while free. A thread takes a slot, and the recorder frees it */
    uint32_t is_done; /* the owner will write no more */
    uint32_t dropped; /* events that found no room */
    uint64_t written;
    uint64_t consumed __attribute__((aligned(64)));
};

struct zone_header {
    struct runtime_header common;
    uint32_t unused[5];
    uint32_t used_slots;       /* none past these has ever been taken */
    uint32_t threads_left_out; /* that got no ring */
    struct zone_slot slots[ZONE_MAX_THREADS];
};

_Static_assert(offsetof(struct zone_header, used_slots) == 36 && offsetof(struct zone_header, slots) == 64,
               "programs with an older copy look here");
_Static_assert(sizeof(struct zone_header) <= ZONE_HEADER_SIZE, "the rings follow the header");

static inline uint64_t zone_ring_offset(uint32_t slot)
{
    return ZONE_HEADER_SIZE + (uint64_t)slot * ZONE_RING_SIZE;
}

/* A place in the source. Followed by the name and the file, and padded to 8 bytes. */
struct zone_site {
    uint32_t line;
    uint16_t name_size, file_size;
};

struct zone_globals {
    uint32_t counts_cycles; /* else ticks are nanoseconds of CLOCK_MONOTONIC */
    uint32_t is_linked;     /* some process has the library */
    uint32_t streams;       /* how many threads have written so far */

    /* A thread sets the wish and adds to the requests; the recorder obeys, and copies them. Both counts are futexes. */
    uint32_t wishes_pause, pause_requests, pause_answers;

    uint32_t sites_size;
    uint64_t sites[ZONE_SITE_COUNT]; /* a hash table of all processes: a hash << 32 | the end of a zone_site; or 0 */
    char site_bytes[ZONE_SITES_SIZE];
};

/* A slot's positions count words, from 0 for each owner. The words lie in blocks, and the writer takes the lowest that
 * is free: so a quiet thread touches few pages, and a burst still has the whole ring. */
struct zone_ring {
    uint64_t stream;
    int64_t start_ns;
    uint32_t lost_ends;               /* events that found no room are counted in the slot, but for these */
    uint8_t places[ZONE_BLOCK_COUNT]; /* the Nth block written is blocks[places[N % ZONE_BLOCK_COUNT]] */
    _Alignas(4096) uint64_t blocks[ZONE_BLOCK_COUNT][ZONE_BLOCK_WORDS];
};

_Static_assert(sizeof(struct zone_globals) <= ZONE_RING_SIZE && sizeof(struct zone_ring) <= ZONE_RING_SIZE,
               "each takes the place of a ring");

/* How much of a ring to map in order to reach the block `place`. Most threads never need more than their first few. */
static inline size_t zone_ring_reach(size_t place)
{
    size_t count = 2;
    while (count <= place)
        count *= 4;
    return offsetof(struct zone_ring, blocks) +
           (count < ZONE_BLOCK_COUNT ? count : ZONE_BLOCK_COUNT) * ZONE_BLOCK_WORDS * sizeof(uint64_t);
}

/* An event is a word: the low bits of the ticks, a payload and a type. */
enum zone_event_type {
    ZONE_EVENT_LONG,  /* the payload is a size << 4 | a zone_long_type. That many bytes follow, within the block */
    ZONE_EVENT_BEGIN, /* the payload is the site */
    ZONE_EVENT_END,   /* the payload is how many zones this stream has begun since the one that ends */
};

enum zone_long_type {
    ZONE_LONG_PADDING,
    ZONE_LONG_END, /* a sear_zone */
    ZONE_LONG_TEXT,
    ZONE_LONG_MARK,
    ZONE_LONG_FRAME,
    ZONE_LONG_COUNTER, /* struct zone_counter */
};

enum { ZONE_LONG_TYPE_BITS = 4 };

struct zone_counter {
    uint64_t site;
    double value;
};

static inline uint64_t zone_event(uint64_t ticks, uint64_t payload, enum zone_event_type type)
{
    return ticks << ZONE_TIME_SHIFT | payload << 2 | type;
}

static inline uint64_t zone_read_ticks(bool counts_cycles)
{
#ifdef __x86_64__
    if (__builtin_expect(counts_cycles, 1))
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
    if (__builtin_expect(counts_cycles, 1)) {
        uint64_t ticks;
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
    }
#endif
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

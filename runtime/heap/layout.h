/* What the heap library writes to its pool: see runtime/preload/layout.h. `bytes_per_sample` is 0 there for every call.
 * A process's note is a time that none of its records is later than, and that its latest is only just earlier than.
 *
 * A record is words, and starts with two: the time, and heap_head(). An allocation is written after it is made and a
 * free before, so the order of their times is right even where threads pass a block on. */
#pragma once

#include "runtime/preload/layout.h"

enum {
    HEAP_HEADER_WORDS = 2,
    HEAP_TYPE_BITS = 4,
    HEAP_DETAIL_BITS = 8,
    HEAP_LANES = 1 << HEAP_DETAIL_BITS, /* each numbers its own stacks */
    HEAP_STACK_BITS = 24,
};

#define HEAP_MAX_SIZE (UINT64_MAX >> HEAP_STACK_BITS)

/* With each one's detail and argument. */
enum heap_record_type {
    HEAP_THREAD = 1,      /* two words follow: whose the next records of this channel are, and that one's image */
    HEAP_STACK,           /* the lane; count << HEAP_STACK_BITS | number. The addresses follow, as in a call_chain */
    HEAP_TRUNCATED_STACK, /* the same. With number 0, either ends the lane's earlier stacks */
    HEAP_ALLOCATION,      /* the lane; the address. One word follows: size << HEAP_STACK_BITS | stack */
    HEAP_FREE,            /* enum heap_free; the address */
    HEAP_TEMPORARY_FREE,  /* the same, of the thread's latest allocation */
    HEAP_NOT_FREED,       /* the realloc() of the thread's latest HEAP_FREE_BY_REALLOC has failed */
    HEAP_NOTHING,         /* only makes a new program known */
};

enum heap_free { HEAP_FREE_FOR_GOOD, HEAP_FREE_BY_REALLOC };

static inline uint64_t heap_head(enum heap_record_type type, uint32_t detail, uint64_t argument)
{
    return type | (detail | argument << HEAP_DETAIL_BITS) << HEAP_TYPE_BITS;
}

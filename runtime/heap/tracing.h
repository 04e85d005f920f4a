/* Decides which allocations and frees to record. A call that is not recorded costs a few instructions. */
#pragma once

#include "runtime/heap/sampled_set.h"
#include "runtime/heap/stacks.h"
#include "runtime/preload/libraries.h"

#pragma GCC visibility push(hidden)

extern __thread struct tracing_thread {
    int64_t bytes_to_sample;
    const void *latest; /* allocation */
    uint64_t random;    /* 0 until the first interval is drawn */
    bool is_inside;     /* our own allocations are not recorded */
} tracing_thread;

extern struct tracing {
    bool is_exact;
    bool records_every_free; /* atomic: if it is exact, or a sampled block could not be noted */
    uint64_t loader_start, loader_size;
} tracing;

void tracing_record_allocation(const void *block, size_t size, struct heap_caller caller);
bool tracing_record_free(const void *block, enum heap_free kind);

/* After a realloc() has failed, if its free was recorded. */
void tracing_take_back_free(const void *block);

#pragma GCC visibility pop

/* The value of an expression whose allocations are not recorded. musl's calloc() and memalign() call our malloc() and
 * aligned_alloc(), and the block would count twice. */
#define UNTRACED(expression)                                                                                           \
    ({                                                                                                                 \
        int64_t bytes_left = tracing_thread.bytes_to_sample;                                                           \
        tracing_thread.bytes_to_sample = INT64_MAX;                                                                    \
        __typeof__(expression) untraced = (expression);                                                                \
        tracing_thread.bytes_to_sample = bytes_left;                                                                   \
        untraced;                                                                                                      \
    })

/* These two must be inlined into the function that the program called. */
static inline __attribute__((always_inline)) void *tracing_allocated(void *block, size_t size)
{
    if (LIKELY(block)) {
        if (UNLIKELY((tracing_thread.bytes_to_sample -= (int64_t)size + 1) < 0))
            tracing_record_allocation(block, size, HEAP_CALLER);
        tracing_thread.latest = block;
    }
    return block;
}

/* Call it before the block is freed. Returns whether that was recorded. */
static inline __attribute__((always_inline)) bool tracing_freeing(const void *block, enum heap_free kind)
{
    /* The loader frees a library's entry as it unloads it. That shows too where libc does so without dlclose(). */
    if (UNLIKELY((uint64_t)__builtin_return_address(0) - tracing.loader_start < tracing.loader_size) &&
        libraries_state->r_state == RT_DELETE)
        __atomic_fetch_add(&stacks_generation, 1, __ATOMIC_RELAXED);
    return UNLIKELY(__atomic_load_n(&tracing.records_every_free, __ATOMIC_RELAXED) ||
                    sampled_set_has((uint64_t)block)) &&
           block && tracing_record_free(block, kind);
}

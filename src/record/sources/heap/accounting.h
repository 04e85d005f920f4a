/* Turns allocations and frees, in order of time, into the metrics and the counter of profile/heap.h. */
#pragma once

#include "base/u64_map.h"
#include "profile/profile.h"

struct heap_accounting;

/* With `bytes_per_sample` above 0, each block stands for all those that were not sampled. */
struct heap_accounting *heap_accounting_create(struct profile *profile, uint64_t bytes_per_sample);
void heap_accounting_destroy(struct heap_accounting *heap);

/* A block is `size << HEAP_STACK_BITS | site`, and never 0. */
typedef uint64_t heap_block;

/* The site of a thread's stack. 0 once there are too many. */
uint32_t heap_accounting_site(struct heap_accounting *heap, thread_id thread, stack_id stack);

/* `blocks` holds one process's, by address. */
void heap_accounting_allocate(struct heap_accounting *heap, struct u64_map *blocks, uint64_t address, heap_block block,
                              int64_t time_ns);

/* Returns the block; or 0 for one that was made before a fork or during a pause. */
heap_block heap_accounting_free(struct heap_accounting *heap, struct u64_map *blocks, uint64_t address,
                                bool is_temporary, int64_t time_ns);

/* Takes a free back. */
void heap_accounting_restore(struct heap_accounting *heap, struct u64_map *blocks, uint64_t address, heap_block block,
                             bool was_temporary, int64_t time_ns);

/* Empties `blocks`. What a process holds when it exits stays live, but adds to no later peak. */
enum heap_ending { HEAP_ENDED_BY_EXIT, HEAP_ENDED_BY_EXEC };
void heap_accounting_end_process(struct heap_accounting *heap, struct u64_map *blocks, enum heap_ending ending,
                                 int64_t time_ns);

/* Adds rows for all that has changed. That also happens by itself, as time passes. */
void heap_accounting_write(struct heap_accounting *heap);

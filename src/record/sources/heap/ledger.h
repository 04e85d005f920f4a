/* Turns allocations and frees, in order of time, into the metrics and the counter of profile/heap.h. */
#pragma once

#include "base/u64_map.h"
#include "profile/profile.h"

struct heap_ledger;

/* With `bytes_per_sample` above 0, each block stands for all those that were not sampled. */
struct heap_ledger *heap_ledger_create(struct profile *profile, uint64_t bytes_per_sample);
void heap_ledger_destroy(struct heap_ledger *heap);

/* A block is `size << HEAP_STACK_BITS | site`, and never 0. */
typedef uint64_t heap_block;

/* The site of a thread's stack. 0 once there are too many. */
uint32_t heap_ledger_site(struct heap_ledger *heap, thread_id thread, stack_id stack);

/* `blocks` holds one process's, by address. */
void heap_ledger_allocate(struct heap_ledger *heap, struct u64_map *blocks, uint64_t address, heap_block block,
                          int64_t time_ns);

/* Returns the block; or 0 for one that was made before a fork or during a pause. */
heap_block heap_ledger_free(struct heap_ledger *heap, struct u64_map *blocks, uint64_t address, bool is_temporary,
                            int64_t time_ns);

/* Takes a free back. */
void heap_ledger_restore(struct heap_ledger *heap, struct u64_map *blocks, uint64_t address, heap_block block,
                         bool was_temporary, int64_t time_ns);

/* Empties `blocks`. What a process holds when it exits stays live, but adds to no later peak. */
enum heap_ending { HEAP_ENDED_BY_EXIT, HEAP_ENDED_BY_EXEC };
void heap_ledger_end_process(struct heap_ledger *heap, struct u64_map *blocks, enum heap_ending ending,
                             int64_t time_ns);

/* Adds rows for all that has changed. That also happens by itself, as time passes. */
void heap_ledger_write(struct heap_ledger *heap);

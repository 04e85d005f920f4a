/* What is common to all the memory that the recorder shares with its libraries in the target. Each is a memfd of sealed
 * size, of which only the pages that are written take memory. A variable of the environment names it as
 * "PID:FD:INODE": the recorder, its descriptor of the memory, which the command inherits, and the file's inode.
 *
 * The target can scribble on all of it, so the recorder copies what it reads before checking it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum runtime_state { RUNTIME_RECORDING, RUNTIME_PAUSED, RUNTIME_STOPPED };

/* How each starts. */
struct runtime_header {
    uint32_t version;
    uint32_t state; /* enum runtime_state */
    uint64_t pid_namespace_inode;
};

static inline enum runtime_state runtime_state_of(const struct runtime_header *header)
{
    return __atomic_load_n(&header->state, __ATOMIC_RELAXED);
}

/* `*used` tells the recorder how far into a table it must look. This makes it reach the entry `index`. */
static inline void runtime_note_used(uint32_t *used, uint32_t index)
{
    uint32_t known = __atomic_load_n(used, __ATOMIC_RELAXED);
    while (known <= index &&
           !__atomic_compare_exchange_n(used, &known, index + 1, true, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
}

/* A thread, in one word. */
static inline uint64_t runtime_thread(uint32_t pid, uint32_t tid)
{
    return (uint64_t)pid << 32 | tid;
}

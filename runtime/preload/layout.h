/* A pool: the memory through which the preloaded library sends records. The timer has one, and the heap another.
 *
 * All threads of all processes share it, and a process maps it once, as it starts. So a thread costs no address space,
 * there is no limit to their number, and writing takes no system call.
 *
 * The pool is cut into cells. A channel is a stream of bytes over a chain of cells, which its writer takes from the
 * pool and the recorder gives back. A thread holds a channel only while it writes one record, and takes another if that
 * is in use: so nobody waits for a thread that was preempted, and the recorder frees a channel whose holder has died.
 */
#pragma once

#include <stdbool.h>

#include "runtime/frail/frail.h"
#include "runtime/layout.h"

/* These two name the pools. */
#define TIMER_VARIABLE "SEAR_RUNTIME"
#define HEAP_VARIABLE "SEAR_HEAP"

/* The system calls that a seccomp filter forbids, which an exec must not forget: a call_set in hex, of fixed width. */
#define SANDBOX_VARIABLE "SEAR_SANDBOX"
#define SANDBOX_NONE "0000000000"

/* A library without a path that LD_PRELOAD can hold is inherited as a descriptor, and named by this and its number. */
#define LIBRARY_DESCRIPTOR_FOLDER "/proc/self/fd/"

enum {
    POOL_VERSION = 4,
    POOL_SIZE = 32 << 20,
    POOL_CELL_SIZE = 8 << 10,
    POOL_CELLS = POOL_SIZE / POOL_CELL_SIZE,
    POOL_FIRST_CELL = 64, /* the header lies in those before it, so 0 stands for none */
    POOL_CELL_BITS = 16,
    POOL_CHANNELS = 512,
    POOL_PROCESS_NOTES = 32768,
};

/* Why a part of the target is not in the profile. */
enum omission {
    OMITTED_NAMESPACE,
    OMITTED_SANDBOX,
    OMITTED_PROGRAM, /* that cannot load the library */
    OMITTED_RESOURCES,
    OMITTED_SIGNAL_STACK,
    OMITTED_SIGNAL,
    OMITTED_DEBUGGED,
    OMITTED_IO_URING,
    OMISSION_COUNT,
};

/* Positions count bytes, and never wrap. Each record ends at a multiple of 8. */
struct pool_channel {
    uint64_t holder;    /* a runtime_thread(); 0 while it is free */
    uint64_t committed; /* the position << POOL_CELL_BITS | the cell that holds the byte before it */
    uint16_t first_cell;
    uint64_t last_thread, last_image; /* for the heap: whose the latest record was */
} __attribute__((aligned(64)));

struct pool {
    struct runtime_header header;
    int64_t timer_period_ns;
    uint64_t bytes_per_sample; /* of a stack, for the timer; allocated, for the heap */
    uint32_t mappings_wanted;  /* a pid whose next sample should come with its mappings */
    uint32_t is_stalled;       /* a thread has waited in vain, so none should try. The recorder clears it */
    uint32_t is_optional;      /* the timer only helps perf, which follows mappings: it stays out of frail programs */
    uint32_t counts_user_time; /* alone, as perf then does */
    int32_t seccomp_filters;   /* the recorder's, for an optional timer */

    _Alignas(64) uint32_t used_channels; /* none past these has ever been taken */
    uint32_t omissions;                  /* a bit for each */
    uint64_t dropped;                    /* records that found no room */
    uint64_t progress;                   /* rises while the recorder reads */

    _Alignas(64) uint64_t taken_cells[POOL_CELLS / 64];
    uint16_t next_cells[POOL_CELLS];
    struct pool_channel channels[POOL_CHANNELS];
    uint64_t process_notes[POOL_PROCESS_NOTES]; /* see pool_process_note() */
    uint64_t verdicts[FRAIL_VERDICTS];
};

_Static_assert(sizeof(struct pool) <= (uint64_t)POOL_FIRST_CELL * POOL_CELL_SIZE, "the cells follow the header");

/* A word for each process, though two may share it. The timer and the heap each say what theirs holds. */
static inline uint64_t *pool_process_note(struct pool *pool, uint32_t pid)
{
    return &pool->process_notes[pid % POOL_PROCESS_NOTES];
}

static inline char *pool_cell(struct pool *pool, uint32_t cell)
{
    return (char *)pool + (uint64_t)cell * POOL_CELL_SIZE;
}

static inline uint32_t pool_committed_cell(uint64_t committed)
{
    return committed % POOL_CELLS;
}

/* Where the number of the cell after this one is kept. */
static inline uint16_t *pool_link(struct pool *pool, struct pool_channel *channel, uint32_t cell)
{
    return cell ? &pool->next_cells[cell] : &channel->first_cell;
}

static inline void pool_free_cell(struct pool *pool, uint32_t cell)
{
    __atomic_fetch_and(&pool->taken_cells[cell / 64], ~(UINT64_C(1) << cell % 64), __ATOMIC_RELEASE);
}

/* Frees the cells of a record that its holder did not commit, and then the channel. */
static inline void pool_abandon_channel(struct pool *pool, struct pool_channel *channel)
{
    uint32_t cell = pool_committed_cell(__atomic_load_n(&channel->committed, __ATOMIC_RELAXED));
    cell = __atomic_exchange_n(pool_link(pool, channel, cell), 0, __ATOMIC_RELAXED) % POOL_CELLS;
    for (uint32_t left = POOL_CELLS; cell && left; left--) {
        uint32_t next = __atomic_load_n(&pool->next_cells[cell], __ATOMIC_RELAXED) % POOL_CELLS;
        pool_free_cell(pool, cell);
        cell = next;
    }
    __atomic_store_n(&channel->holder, 0, __ATOMIC_RELEASE);
}

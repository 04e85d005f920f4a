/* perf's ring buffers, one for each CPU, shared by all the events that write to them.
 *
 * Each ring belongs to an idle event on our own thread. So it outlives any thread of the target, and its size is known
 * before the target's events are opened.
 *
 * For each event of a thread that exits, and each time that a ring wakes its watcher, the kernel walks through all the
 * events that write to the ring (ring_buffer_wakeup() in kernel/events/core.c). Among 2,000 threads, that costs an exit
 * about a millisecond. So there can be several shards, each with a ring for each CPU, that divide the threads. */
#pragma once

#include "linux/perf_event/collector.h"
#include "linux/procfs/cpus.h"
#include "process/events.h"

struct perf_ring {
    struct cpu cpu;
    int fd;
    struct perf_event_mmap_page *control; /* followed by the data */
};

/* All zeros has no rings. */
struct perf_rings {
    VECTOR(struct perf_ring) each; /* shard by shard */
    size_t size;                   /* of one ring's data: a page times a power of two */
    const struct cpu *cpus;        /* of a shard */
    size_t wakeup_size, rings_per_shard;
    bool has_strangers; /* records of other processes than the target's: see descendants.h */
};

/* What every event of a ring has in common: the clock, and as little privilege as can be. It counts nothing. */
struct perf_event_attr perf_idle_attributes(void);

/* A ring wakes its watcher for each `wakeup_size` bytes that are written. Returns 0 or an errno, which is ENOMEM if we
 * may not lock that much memory. `cpus` must outlast the rings. */
int perf_rings_open(struct perf_rings *rings, const struct cpu *cpus, size_t count, size_t size, size_t wakeup_size)
    MUST_CHECK;
void perf_rings_close(struct perf_rings *rings);

/* The same result. A failure changes nothing. `tid` (0 for the caller) matters only on `any_cpu`. */
int perf_rings_add_shard(struct perf_rings *rings, pid_t tid) MUST_CHECK;

/* For events that follow a thread. They can write only to a ring of that same thread, which outlives it. */
extern const struct cpu any_cpu;

/* Whether such an event may be inherited, and still write. Linux 6.18 allows that, and 7.3 does not. */
bool perf_rings_can_follow_children(void);

/* The first ring of a shard. Numbers past the last go round. */
static inline const struct perf_ring *perf_rings_shard(const struct perf_rings *rings, size_t number)
{
    return &rings->each.items[number * rings->rings_per_shard % rings->each.count];
}

/* A record where it lies, perhaps around the ring's end. */
struct ring_record {
    struct perf_event_header header;
    const char *data;
    size_t start, ring_size;
    size_t room_after; /* what was free in the ring, for its last record; else all of its size */
};

/* The 8 bytes at `offset`, a multiple of 8; 0 past the record's end. */
uint64_t ring_record_word(const struct ring_record *record, size_t offset);

/* Whom a record of a fork, an exit, a name, a mapping or a switch is about. Any other must start with PERF_SAMPLE_TID.
 */
struct task_moment ring_record_subject(const struct ring_record *record, int64_t time_ns);

/* The first `size` bytes, at most all. */
void ring_record_copy(const struct ring_record *record, void *to, size_t size);

/* Shows each record to `take`, and frees its room. */
void perf_rings_drain(const struct perf_rings *rings, struct collector *collector,
                      void (*take)(void *context, struct collector *collector, const struct ring_record *record),
                      void *context);

void perf_rings_watch(const struct perf_rings *rings, struct collector *collector);

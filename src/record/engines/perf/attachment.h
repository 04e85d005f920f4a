/* A recording's events, opened on its target: on each CPU, and for processes on each thread, whose later threads and
 * children inherit them. The target is never stopped.
 *
 * When one thread follows another on a CPU, the kernel stops the events of the first and starts those of the second.
 * For a clock that means setting the CPU's timer twice, which in a virtual machine takes several times as long as the
 * switch itself. But if both have inherited all of their events from the same source, it lets them trade their sets and
 * stops nothing (context_equiv() in kernel/events/core.c). So a command has only inherited events: the originals are
 * opened on the thread of ours that forks it. The threads of a running process each need their own, and can trade
 * nothing. Their clocks are better opened on whole CPUs, where no switch stops them. */
#pragma once

#include "base/u64_map.h"
#include "linux/perf_event/rings.h"
#include "record/engines/perf/event_layout.h"

struct event_plan {
    const char *name;
    struct perf_event_attr attributes;
    const struct perf_rings *rings; /* the event is opened on the CPU of each */
    bool writes_records;            /* to those rings */
    bool is_pausable;               /* the others run from the moment that they are opened */
    int bpf_program;                /* or -1 */
    bool is_on_whole_cpus;          /* though the target is processes: it samples others too, which need a filter */

    /* In place of `rings`, for an event that writes from any CPU. The kernel lets one event's copies do that in turn,
     * but not two events. So each thread adds a shard of its own to these, or goes without if there is no room. */
    struct perf_rings *thread_rings;
};

struct opened_event {
    int fd;
    bool is_pausable;
    uint32_t plan, cpu;
    uint32_t shard; /* for an event on `thread_rings`: a number, not 0, that those of one shard share */
};

/* All zeros is attached to nothing. */
struct attachment {
    struct event_layout layout; /* set it before opening */
    VECTOR(struct opened_event) events;
    struct u64_map index_by_id;
    struct u64_map clock_by_tid;        /* descriptors; see attachment_take_cpu_time() */
    VECTOR(struct task_moment) threads; /* that events were opened on */

    /* Some were born during the attach, and may have inherited their events too. */
    bool may_overlap;

    /* Set it before opening. Unless it is 0, it is the `sig_data` of each event on the target's threads and of each on
     * whole CPUs, by which a BPF program can tell that they belong together. */
    uint64_t mark;
};

/* For a command, call it on the thread that will fork it. */
struct error *attachment_open(struct attachment *attachment, const struct recording *recording,
                              const struct event_plan *plans, size_t plan_count) MUST_CHECK;
void attachment_close(struct attachment *attachment);

/* The event that a record's id names, or NULL. */
const struct opened_event *attachment_find(const struct attachment *attachment, uint64_t id);

/* What that event and all its copies have counted. */
int64_t attachment_read_count(const struct attachment *attachment, uint64_t id);

void attachment_set_paused(const struct attachment *attachment, bool paused);

/* The CPU time since the attach of one of `threads`; negative for any other. Once it has ended, take it instead. */
int64_t attachment_read_cpu_time(const struct attachment *attachment, uint32_t tid);
int64_t attachment_take_cpu_time(struct attachment *attachment, uint32_t tid);

/* How many records the pausable events have lost; they need PERF_FORMAT_LOST. Unlike the rings, this tells of a loss
 * that nothing followed. */
uint64_t attachment_count_lost(const struct attachment *attachment);

/* What the monitor of waits tells their accounting, and the queue in which that waits for the collector. */
#pragma once

#include "base/buffer.h"
#include "linux/perf_event/collector.h"
#include "process/events.h"

enum { SYSCALL_ARGUMENTS = 6, SYSCALL_NONE = -1, SYSCALL_STOPPED = -2, SYSCALL_FAULT = -3 };

enum file_kind {
    FILE_KIND_NONE,
    FILE_KIND_FILE,
    FILE_KIND_PIPE,
    FILE_KIND_TCP,
    FILE_KIND_UDP,
    FILE_KIND_UNIX,
    FILE_KIND_SOCKET,
    FILE_KIND_TERMINAL,
    FILE_KIND_DEVICE,
    FILE_KIND_EVENT, /* an eventfd, a timerfd and their like */
    FILE_KIND_COUNT
};

/* What a thread is blocked in. */
struct blocked_call {
    int32_t number;     /* of the system call, or one of the negative SYSCALL_ values */
    uint32_t file_kind; /* enum file_kind */
    uint64_t arguments[SYSCALL_ARGUMENTS];
};

enum holder_state { HOLDER_RUNNING, HOLDER_RUNNABLE, HOLDER_BLOCKED };

struct wait_sum {
    int64_t total_ns;
    uint64_t count;
};

/* A wait is seen if a tick begins in it, and leaves time for the snapshot. */
struct snapshot_odds {
    int64_t interval_ns; /* between this thread's chances of a snapshot */
    int64_t duration_ns; /* from the start of the tick to the end of the snapshot */
};

enum wait_event_type {
    WAIT_EVENT_SNAPSHOT,  /* a wait goes on, and this is where. The stack follows, and then the file's path */
    WAIT_EVENT_UNSEEN,    /* a wait goes on, and gave no snapshot */
    WAIT_EVENT_HOLDER,    /* who holds the lock of the wait that goes on */
    WAIT_EVENT_END,       /* of a wait that was reported, or was long */
    WAIT_EVENT_PREEMPTED, /* a long wait for a CPU has ended */
    WAIT_EVENT_SUMS,      /* of all other waits */
    WAIT_EVENT_EXEC,      /* a program begins */
    WAIT_EVENT_GONE,
};

struct wait_event {
    uint32_t type; /* enum wait_event_type */
    struct task_moment at;
    int64_t start_ns; /* of the wait, or of the first in the sums */
    union {
        struct {
            struct blocked_call call;
            uint64_t sp, pc;
            uint32_t stack_size, path_size;
            struct snapshot_odds odds;
        } snapshot;
        struct {
            uint32_t pid, tid; /* 0 if the lock is free, or its holder unknown */
            uint32_t state;    /* enum holder_state */
            uint32_t is_deadlocked;
        } holder;
        struct {
            struct wait_sum blocked, preempted;
        } sums;
    };
};

/* Only a feed's drain may add to the collector, while events arise at any time and on two threads. Not thread-safe. */
struct wait_event_queue {
    struct buffer bytes; /* each event, with what follows it, padded to 8 */
};

/* `first` and `second` follow the event. False, and it is lost, if the queue is full. */
bool wait_event_queue_push(struct wait_event_queue *queue, const struct wait_event *event, struct slice first,
                           struct slice second);

/* Whether snapshots should stop, so that there stays room for the small events that keep the totals right. */
bool wait_event_queue_is_crowded(const struct wait_event_queue *queue);

/* From `feed`'s drain: moves as many as the collector has room for. */
void wait_event_queue_drain(struct wait_event_queue *queue, struct collector *collector, const struct feed *feed);

/* The time of the first event, or INT64_MAX. */
int64_t wait_event_queue_first_time(const struct wait_event_queue *queue);

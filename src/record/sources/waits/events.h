/* The events about waits that monitor.h sends, and accounting.h takes. */
#pragma once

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

/* A wait is caught if one of the monitor's ticks begins in it, and it lasts until the snapshot has been taken. */
struct snapshot_odds {
    int64_t interval_ns; /* between this thread's chances of a snapshot */
    int64_t duration_ns; /* from the start of the tick to the end of the snapshot */
};

enum wait_event_type {
    WAIT_EVENT_SNAPSHOT,  /* a wait goes on, and this is where. The stack follows, and then the file's path */
    WAIT_EVENT_UNSEEN,    /* a wait goes on, and no snapshot of it could be taken */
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

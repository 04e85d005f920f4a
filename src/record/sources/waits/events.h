/* What the watch on threads tells the ledger of waits. */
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

enum holder_activity { HOLDER_RUNNING, HOLDER_RUNNABLE, HOLDER_BLOCKED };

struct wait_sum {
    int64_t total_ns;
    uint64_t count;
};

/* A wait is seen if a round of looks begins in it, and leaves time for the look. */
struct look_odds {
    int64_t interval_ns; /* between looks at this thread */
    int64_t duration_ns; /* from the start of the round to the end of the look */
};

enum wait_event_type {
    WAIT_EVENT_LOOK,      /* a wait goes on, and this is where. The stack follows, and then the file's path */
    WAIT_EVENT_UNSEEN,    /* a wait goes on, and may not be looked at */
    WAIT_EVENT_HOLDER,    /* who holds the lock of the wait that goes on */
    WAIT_EVENT_END,       /* of a wait that was looked at, or was long */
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
            struct look_odds odds;
        } look;
        struct {
            uint32_t pid, tid; /* 0 if the lock is free, or its holder unknown */
            uint32_t activity; /* enum holder_activity */
            uint32_t is_deadlocked;
        } holder;
        struct {
            struct wait_sum blocked, preempted;
        } sums;
    };
};

/* Every system call that our libraries make inside the target.
 *
 * A seccomp filter may answer a call that the program never makes by killing it. So all of ours are listed here, and
 * one that a filter would not allow fails without being made. They are bare instructions: libc's functions set errno,
 * may be points at which a thread is cancelled, and may have been replaced by another library. Async-signal-safe. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum call {
    CALL_OPEN,        /* for reading */
    CALL_OPEN_SHARED, /* and for writing too */
    CALL_READ,
    CALL_READ_AT,
    CALL_CLOSE,
    CALL_COPY_DESCRIPTOR,
    CALL_KEEP_AT_EXEC,
    CALL_CLOSES_AT_EXEC,
    CALL_STAT,
    CALL_ACCESS,
    CALL_GET_ATTRIBUTE,
    CALL_MAP,
    CALL_MAP_STACK,
    CALL_MAP_SHARED,
    CALL_UNMAP,
    CALL_WIPE_ON_FORK,
    CALL_DO_NOT_DUMP,
    CALL_READ_MEMORY,
    CALL_GET_LIMIT,
    CALL_GET_PID,
    CALL_GET_TID,
    CALL_GET_PARENT,
    CALL_GET_USER,
    CALL_GET_GROUP,
    CALL_GET_NAME,
    CALL_GET_CPU_TIME,
    CALL_NAP,
    CALL_TIMER_CREATE,
    CALL_USER_TIMER_CREATE, /* on the thread's time in user mode */
    CALL_TIMER_SET,
    CALL_TIMER_DELETE,
    CALL_SIGNAL_ACTION,
    CALL_SIGNAL_MASK,
    CALL_SIGNAL_STACK,
    CALL_SIGNAL_THREAD,
    CALL_SIGNAL_PROCESS,
    CALL_SIGNAL_QUEUE,
    CALL_SIGNAL_RETURN, /* which the kernel has a handler make */
    CALL_COUNT,
    CALL_READ_CLOCK = CALL_COUNT, /* no call, but strict seccomp takes the cycle counter away from the vDSO */
};

/* For CALL_SIGNAL_ACTION. */
struct raw_action {
    void (*handler)(int number);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* A bit for each. */
typedef uint64_t call_set;

#define CALL_BIT(call) (UINT64_C(1) << (call))
#define ALL_CALLS (2 * CALL_BIT(CALL_READ_CLOCK) - 1)

/* Returns the result, or an errno negated: -EPERM for a call that is forbidden. The arguments are integers. */
#define CALL(call, ...) call_make(call, (const long[6]){__VA_ARGS__})
long call_make(enum call call, const long arguments[6]);

/* Atomic. It only grows, and holds for all threads, though a filter may be one thread's alone. */
extern call_set calls_forbidden;

static inline bool calls_are_allowed(call_set calls)
{
    return !(__atomic_load_n(&calls_forbidden, __ATOMIC_RELAXED) & calls);
}

/* Returns once no other thread is about to make one of them. */
void calls_forbid(call_set calls);

/* The call as a filter sees it. Returns a bit for each argument that is always the same. */
unsigned call_describe(enum call call, struct seccomp_data *data);

void call_nap(long nanoseconds);

/* Zeros, or NULL. */
void *call_map(size_t size);

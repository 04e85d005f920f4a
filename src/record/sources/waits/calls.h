/* The system calls in which threads wait, and what a futex's arguments tell. */
#pragma once

#include "profile/wait.h"
#include "record/sources/waits/events.h"

struct waiting_call {
    const char *name; /* NULL for a call that is not in the table */
    enum wait_class class;
    bool has_fd; /* as its first argument */
    bool is_idle;
};

struct waiting_call waiting_call_of(const struct blocked_call *call);

enum futex_shape {
    FUTEX_SHAPE_NONE,  /* not a futex */
    FUTEX_SHAPE_OTHER, /* any wait on one */
    FUTEX_SHAPE_MUTEX, /* the expected value is that of a contended mutex, which others may share */
    FUTEX_SHAPE_OWNED, /* the kernel knows it for a mutex, and the word itself has the owner */
};

enum futex_shape futex_shape_of(const struct blocked_call *call);

static inline uint32_t futex_expected_value(const struct blocked_call *call)
{
    return (uint32_t)call->arguments[2];
}

static inline bool futex_has_timeout(const struct blocked_call *call)
{
    return call->arguments[3];
}

/* Whether it is the operation that takes a deadline, as glibc's semaphores, joins and timed locks use. */
bool futex_takes_deadline(const struct blocked_call *call);

/* Whether the expected value is an owner's id with the flag for waiters. */
bool futex_is_robust_mutex(const struct blocked_call *call);

/* Whether other processes may wait on it too. */
bool futex_is_shared(const struct blocked_call *call);

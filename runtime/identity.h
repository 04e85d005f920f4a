/* Who the calling thread is, at the cost of as few system calls as can be. Async-signal-safe. */
#pragma once

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "runtime/calls.h"
#include "runtime/shared_file.h"

/* The id that libc has noted for a thread, of which the kernel makes the id of its clock. It is stale in a child that
 * was forked behind libc's back. */
static inline uint32_t identity_tid(pthread_t thread)
{
    clockid_t clock = -1;
    pthread_getcpuclockid(thread, &clock);
    return (uint32_t)~clock >> 3;
}

/* In a new child of a process that the recorder knows as `parent_pid`: whether the child's ids are the recorder's too.
 * The first process of a new namespace sees no parent. */
static inline bool identity_is_inherited(uint32_t parent_pid, const struct runtime_header *header)
{
    return CALL(CALL_GET_PARENT, 0) == parent_pid || shared_file_shares_pids(header);
}

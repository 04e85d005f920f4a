/* What the timer writes to its pool: see runtime/preload/layout.h. A process's note there counts the times that it has
 * begun, ended or listed its mappings. */
#pragma once

#include "runtime/preload/layout.h"

enum timer_record_type {
    TIMER_THREAD_START = 1, /* struct timer_thread_start */
    TIMER_THREAD_END,       /* struct timer_thread_end */
    TIMER_MAPPINGS,         /* the text of /proc/self/maps */
    TIMER_SAMPLE,           /* struct timer_sample */
    TIMER_THREAD_NAME,      /* struct timer_name */
    TIMER_EXEC_CALL,        /* struct timer_exec_call */
};

struct timer_record {
    uint32_t type;
    uint32_t size; /* of what follows, before it is padded to a multiple of 8 */
    int64_t time_ns;
    uint64_t thread; /* a runtime_thread() */
};

/* Empty if it is unknown. */
struct timer_name {
    char text[16];
};

struct timer_thread_start {
    struct timer_name name;
    uint64_t parent; /* 0 for a new program's first thread */
};

struct timer_thread_end {
    struct timer_name name;
    int64_t cpu_ns; /* negative if unknown */
};

/* From a thread that is not its process's first: before it calls exec, and again if that returns. */
struct timer_exec_call {
    uint64_t has_failed;
};

enum { TIMER_SAMPLE_RANGES = 2, TIMER_MAX_STACK_SIZE = (8 << 20) + (64 << 10) };

#if defined(__aarch64__)
enum { TIMER_CONTEXT_WORDS = 35 };
#else
enum { TIMER_CONTEXT_WORDS = 23 };
#endif

/* Followed by TIMER_SAMPLE_RANGES of struct timer_range. */
struct timer_sample {
    int64_t cpu_ns;
    uint64_t context[TIMER_CONTEXT_WORDS]; /* the start of mcontext_t, with the general registers */
};

/* Followed by its bytes, padded to a multiple of 8. */
struct timer_range {
    uint64_t address, size;
};

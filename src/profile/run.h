/* What is known about a run as a whole, and how far its profile can be trusted. 0 means unknown throughout. */
#pragma once

#include "profile/ids.h"

/* The label of a run that was recorded through ssh: its host, as that takes it. */
#define LABEL_SSH "ssh"

enum run_ending { RUN_ENDING_UNKNOWN, RUN_EXITED, RUN_SIGNALLED, RUN_DETACHED, RUN_ENDING_COUNT };

struct run {
    string_id title;   /* the program's name, or the imported file's */
    string_id command; /* quoted as for a shell */
    string_id origin;  /* the format that it was imported from; 0 for a recording */
    string_id host, kernel_release, architecture, writer;
    labels_id labels;
    uint32_t cpu_count;        /* of the machine */
    uint32_t usable_cpu_count; /* that affinity masks and a cgroup's quota, rounded up, left to the target */
    int64_t start_ns, end_ns;
    int64_t start_unix_ns;      /* the wall clock at `start_ns` */
    int64_t user_ns, system_ns; /* CPU time, as the kernel accounts it */
    uint64_t peak_memory_bytes;
    uint32_t ending; /* enum run_ending */
    uint32_t status; /* the exit code, or the signal */
};

/* The most CPUs that the target could run on at once, on one machine. */
static inline uint32_t run_usable_cpus(const struct run *run)
{
    return run->usable_cpu_count ? MIN(run->usable_cpu_count, run->cpu_count) : run->cpu_count;
}

enum truncation {
    TRUNCATION_OTHER,
    TRUNCATION_STACK_COPY,    /* the copy of the stack ended before the root */
    TRUNCATION_NO_RULE,       /* code without unwind tables or a frame pointer */
    TRUNCATION_NO_MAPPING,    /* an address outside any known code */
    TRUNCATION_BAD_RULE,      /* damaged tables, or a rule that cannot be followed */
    TRUNCATION_DEPTH_LIMIT,   /* too many frames */
    TRUNCATION_NO_USER_STATE, /* the kernel gave no user registers, as during exec and exit */
    TRUNCATION_COUNT
};

/* Counts are of samples. */
struct quality {
    string_id engine, event;
    uint32_t rate_hz;
    uint32_t kernel_stacks; /* 1 if time in the kernel was sampled */
    uint64_t complete, lost, throttled;
    uint64_t inferred; /* complete, with a frame that came from a prologue or a frame pointer */
    uint64_t unnamed;  /* whose leaf has no symbol; profile_finish() counts it */
    uint64_t truncated[TRUNCATION_COUNT];
    uint64_t skipped_lines; /* of imported text */
    uint32_t unfinished;    /* 1 if the input was cut short */
};

static inline uint64_t quality_truncated(const struct quality *quality)
{
    uint64_t sum = 0;
    for (size_t reason = 0; reason < TRUNCATION_COUNT; reason++)
        sum += quality->truncated[reason];
    return sum;
}

enum note_kind {
    NOTE_INFO,    /* worth knowing, such as what a better engine would add */
    NOTE_DENIED,  /* something was not allowed, and the profile lacks it */
    NOTE_WARNING, /* the figures may mislead */
    NOTE_KIND_COUNT
};

/* A sentence for the reader of the summary. */
struct note {
    uint32_t kind; /* enum note_kind */
    string_id text, advice;
};

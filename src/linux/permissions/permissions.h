/* What this machine lets this process do, and how to mend each lack. `sear doctor` shows all of it, and a failed
 * recording the part that matters. Nothing here changes a setting. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum permission_topic {
    PERMISSION_PERF_EVENTS,    /* perf_event_open on our own processes: the perf engine */
    PERMISSION_KERNEL_STACKS,  /* samples taken in the kernel */
    PERMISSION_KERNEL_SYMBOLS, /* kptr_restrict */
    PERMISSION_WHOLE_MACHINE,  /* -a and --cgroup */
    PERMISSION_ATTACH,         /* reading processes that we did not start: Yama and CAP_SYS_PTRACE */
    PERMISSION_LOCKED_MEMORY,  /* room for the rings */
    PERMISSION_COUNTERS,       /* hardware counters */
    PERMISSION_BPF,            /* the bpf engine */
    PERMISSION_TOPIC_COUNT
};

/* Adds the cause and the fix for one topic to the advice of `error`, for the place where we run: a host, Docker or
 * Kubernetes. Adds nothing if nothing is lacking. Returns `error`, and passes NULL through. */
struct error *permission_advise(struct error *error, enum permission_topic topic);

/* One line with the quickest fix, for the advice of a profile's note; NULL if there is none. The caller frees it. */
char *permission_quick_fix(enum permission_topic topic);

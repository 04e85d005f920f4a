/* The names of events, as perf spells them, and their attributes for perf_event_open.
 *
 * A name is generic (cycles, page-faults, L1-dcache-load-misses), raw (r01c2), a tracepoint (sched:sched_switch), or
 * PMU/TERMS/, where a term is an event or a field that the PMU lists in sysfs (cpu/event=0x3c,umask=1/). A generic name
 * takes /period=N/. Any may end with :u or :k, for user or kernel mode alone, and with :p to :ppp for precision. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/slice.h"
#include "base/vector.h"

struct event {
    char *name; /* as typed */

    /* The size, type and configs; exclude_user, exclude_kernel, precise_ip and sample_period where the name asks. */
    struct perf_event_attr attributes;
};

typedef VECTOR(struct event) event_list;

/* Appends the events of a comma-separated list. An unknown name is an ERROR_USAGE that suggests the nearest. */
struct error *event_list_parse(event_list *events, struct slice text) MUST_CHECK;
void event_list_deinit(event_list *events);

/* cpu-clock or task-clock, which count nanoseconds. */
bool event_is_clock(const struct perf_event_attr *attributes);

/* A software event or a tracepoint, which the kernel counts itself. */
bool event_is_software(const struct perf_event_attr *attributes);

/* Whether it occurs in kernel mode alone, so that in user mode it would be a false 0. */
bool event_happens_in_kernel(const struct perf_event_attr *attributes);

/* Whether the CPU's own counters count it. */
bool event_needs_counters(const struct perf_event_attr *attributes);

/* perf_event_open, close-on-exec. Returns the descriptor, or -1 with errno set. */
int event_open(const struct perf_event_attr *attributes, pid_t pid, int cpu, int group_fd, unsigned long flags);

/* Whether event_open() gives `system_code` for an event that a CPU does not have. */
bool event_is_lacking(int system_code);

/* Why event_open() gave `system_code`, in a user's terms, with the way out. */
struct error *event_open_error(const char *name, const struct perf_event_attr *attributes, int system_code);

/* What it costs a thread that the kernel stops and starts its events at each context switch. See attachment.h. */
#pragma once

#include "linux/procfs/cpus.h"

/* The time for one stop and start of this event, beyond that for an idle one, measured on the calling thread. Takes a
 * few milliseconds. 0 if the event cannot be opened. */
int64_t switch_cost_measure(const struct cpu_set *cpus, const struct perf_event_attr *attributes);

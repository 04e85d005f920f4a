/* Finds symbols for the kernel that a perf.data file was recorded on. Another kernel's would give wrong names. */
#pragma once

#include "process/tracker.h"

/* How the path of the kernel's mapping starts. The name of a symbol follows. */
#define PERF_KERNEL_PATH "[kernel.kallsyms]"

/* Has the tracker name the kernel's addresses, if `kernel` maps one whose symbols are at hand. */
void perf_data_use_kallsyms(struct tracker *tracker, const struct profile *profile, const struct map_event *kernel);

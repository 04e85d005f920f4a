/* Events that a PMU describes in sysfs: its type, its named events, and where each field goes in the configs. */
#pragma once

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/slice.h"

/* Sets the type of `attributes` to that of the PMU. False if sysfs, at `root`, has none of this name. */
bool pmu_find(const char *root, struct slice pmu, struct perf_event_attr *attributes);

/* Applies "NAME,FIELD=VALUE,...". Without a `pmu`, only `period` and the configs themselves are known. */
struct error *pmu_apply_terms(const char *root, struct slice pmu, struct slice terms,
                              struct perf_event_attr *attributes) MUST_CHECK;

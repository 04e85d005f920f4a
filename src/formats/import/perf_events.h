/* perf's events as metrics, for its text and its binary files alike. */
#pragma once

#include "base/buffer.h"
#include "profile/builder.h"

/* Appends the event's name without a hybrid CPU's core type: "cpu_atom/cycles/P" gives "cycles:P". */
void perf_event_append_name(struct buffer *out, struct slice event);

/* The metric of this event, added with `flags` if it is new. Periods of the two clocks are CPU time. */
struct metric *perf_event_metric(struct profile *profile, struct slice event, bool has_periods, uint32_t flags);

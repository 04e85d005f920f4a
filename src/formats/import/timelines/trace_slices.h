/* The slices of one thread of a trace, given in any order, as stacks with their self times. */
#pragma once

#include "profile/profile.h"

struct trace_slice {
    int64_t start, end; /* the same, for one that only begins or ends */
    location_id frame;  /* 0 for an end without a name */
    uint32_t order;     /* in the file */
};

typedef VECTOR(struct trace_slice) trace_slice_vector;

/* All zeros is an empty thread. */
struct trace_slices {
    trace_slice_vector whole, begins, ends;
};

void trace_slices_deinit(struct trace_slices *slices);

/* Joins begins and ends into whole slices. One that never ends lasts until `last_time`. Returns how many had no
 * partner. */
size_t trace_slices_pair(struct trace_slices *slices, const struct profile *profile, int64_t last_time);

/* Adds a row for each stretch of time, with the whole slices that cover it as its stack. Slices that overlap without
 * nesting go in the order of their starts. */
struct error *trace_slices_add_rows(struct trace_slices *slices, struct profile *profile, struct metric *metric,
                                    thread_id thread) MUST_CHECK;

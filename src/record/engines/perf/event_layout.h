/* Fits the events for running processes into the limit on descriptors. An event on a thread takes one for each CPU, so
 * a large service on a large machine can need hundreds of thousands. The layouts, from the best on:
 *
 * 1. Each thread has events for samples, mappings and switches, and for its own CPU time.
 * 2. Where that is allowed, they run on whole CPUs, and the records of others are dropped.
 * 3. The sampled event tells of mappings too, and no event tells of a thread's time when it exits.
 * 4. The same without switches. That is as few as perf needs. */
#pragma once

#include "record/core/source.h"

struct event_needs {
    size_t sampled; /* events that must be on threads */
    size_t clocks;  /* and those that must be unless the layout is on whole CPUs */
    bool with_switches, may_use_whole_cpus;
    bool may_join_mappings; /* a sampled event writes to rings */
};

/* All zeros but `spare_descriptors` is the first. */
struct event_layout {
    bool is_on_whole_cpus, joins_mappings;
    struct error *without_switches; /* why, for the caller to take; NULL if they fit or are not wanted */
    size_t spare_descriptors;       /* for what the recording can do without */
    size_t threads;
};

/* Any other target gets the first. The error names the limit that is needed. */
struct error *event_layout_choose(struct event_layout *layout, const struct recording *recording,
                                  struct event_needs needs) MUST_CHECK;

/* Whether the target is running processes, and we may open events on whole CPUs all the same. */
bool event_layout_may_use_whole_cpus(const struct recording *recording);

static inline bool event_layout_is_whole(const struct event_layout *layout)
{
    return !layout->is_on_whole_cpus && !layout->joins_mappings;
}

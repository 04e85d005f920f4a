/* Samples whose stacks the kernel has copied, from perf's rings to the sampler. A sample takes its whole requested size
 * in the ring; only the bytes that the stack filled are queued. */
#pragma once

#include "process/perf_record.h"
#include "record/engines/perf/attachment.h"
#include "record/engines/perf/engine.h"
#include "record/engines/perf/sampled_events.h"

struct sample_feed {
    struct perf_sampler *sampler;
    const struct perf_rings *rings;
    const struct attachment *attachment; /* whose first plans are the sampled events */
    struct task_feed *tasks;             /* its filter, if it has one, keeps others' samples out of the queue */
    struct perf_layout layouts[MAX_SAMPLED_EVENTS];
    struct feed feed;
    uint64_t dropped;         /* by a full queue; atomic */
    uint64_t lost, throttled; /* as the rings tell */
    bool ring_was_full;       /* which it tells only with its next record, if there is one; atomic */
};

/* Call it with the fields before `feed` set. */
void sample_feed_start(struct sample_feed *samples, struct collector *collector);

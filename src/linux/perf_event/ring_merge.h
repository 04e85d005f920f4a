/* Reads perf's rings in one order of time, in place. A target can switch a million times a second, which is too many
 * records to copy to the collector's queue and sort there. Each must end with its time. Not thread-safe. */
#pragma once

#include "linux/perf_event/rings.h"
#include "process/time_queue.h"

/* Start with `rings`, whose number stays from the first reading on. */
struct ring_merge {
    const struct perf_rings *rings;
    struct ring_cursor *cursors;
    struct time_queue order;
};

void ring_merge_deinit(struct ring_merge *merge);

/* Shows `take` the records up to `now_ns`, which has passed. False if a ring was so full that it may have lost some. */
bool ring_merge_read(struct ring_merge *merge, int64_t now_ns,
                     void (*take)(void *context, const struct ring_record *record, int64_t time_ns), void *context);

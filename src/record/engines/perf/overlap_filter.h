/* A thread that is born while we attach may inherit an event and then be given it again, and so may all that it starts.
 * For each thread, CPU and event, this lets through the records of whichever copy spoke first. All zeros is a start. */
#pragma once

#include "base/u64_map.h"

struct overlap_filter {
    /* Entries that go unused for a whole period are forgotten, since threads end and tids are reused. */
    struct u64_map current, previous;
    int64_t period_start_ns;
};

void overlap_filter_deinit(struct overlap_filter *filter);

/* `event` is below 256. `id` is not 0. */
bool overlap_filter_accepts(struct overlap_filter *filter, uint32_t tid, uint32_t cpu, size_t event, uint64_t id,
                            int64_t time_ns);

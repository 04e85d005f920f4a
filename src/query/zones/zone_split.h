/* Divides the time of spans into CPU and wait. */
#pragma once

#include "query/zones/zones.h"

struct tally_row {
    int64_t start_ns, end_ns, before_ns, value_ns;
};

/* One thread's rows of one metric, in order and apart, with their running sum. */
struct time_tally {
    VECTOR(struct tally_row) rows;
    size_t near; /* where the last search ended */
};

struct zone_splitter {
    const struct profile *profile;
    enum zone_split basis;
    bool counts_waits; /* else CPU time */

    /* By thread. Sums of short waits may overlap the others, so they are apart. */
    struct time_tally *single, *summed;
};

/* With a thread of 0, for all. */
void zone_splitter_init(struct zone_splitter *splitter, const struct profile *profile, thread_id only_thread);
void zone_splitter_deinit(struct zone_splitter *splitter);

/* The wait or CPU time in a span. Samples make it more than the span's length at times, so sum it first. */
int64_t zone_splitter_measure(struct zone_splitter *splitter, const struct span *span);

/* Divides `length_ns`, of spans in which `measured_ns` was found. */
void zone_splitter_divide(const struct zone_splitter *splitter, int64_t length_ns, int64_t measured_ns, int64_t *cpu_ns,
                          int64_t *wait_ns);

/* A profile's counters over time: one for each name and process. Times count from the start of the run. */
#pragma once

#include "profile/profile.h"

struct value_range {
    double least, most;
};

struct counter {
    string_id name;
    uint32_t pid;
    struct value_range range;
    VECTOR(struct counter_point {
        int64_t time_ns;
        double value;
    })
    points;                     /* in order of time */
    struct value_range *blocks; /* of runs of points, so that a wide view need not read them all */
};

typedef VECTOR(struct counter) counter_list;

/* In order of first appearance. Values that are not finite are left out. */
void counter_list_init(counter_list *counters, const struct profile *profile);
void counter_list_deinit(counter_list *counters);

/* From `time_ns` the counter moves within `range`, and then stays at `value` until the next step. */
struct counter_step {
    int64_t time_ns;
    double value;
    struct value_range range;
};

typedef VECTOR(struct counter_step) counter_steps;

/* Replaces the content of `steps` with at most one for each `resolution_ns`, from the last before `from_ns`. */
void counter_draw(const struct counter *counter, int64_t from_ns, int64_t to_ns, int64_t resolution_ns,
                  counter_steps *steps);

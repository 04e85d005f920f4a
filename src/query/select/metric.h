/* A metric that can be selected: one of the profile's, or `wall`, whose rows are those of `cpu` and of `wait`. */
#pragma once

#include "profile/zone.h"

struct query_metric {
    const char *name, *unit;
    uint32_t scale;
    uint32_t flags; /* enum metric_flags */
    int64_t total;  /* of all its rows, selected or not */
    uint64_t samples;
    const struct metric *parts[2];
    size_t part_count;
};

static inline bool query_metric_is_time(const struct query_metric *metric)
{
    return strcmp(metric->unit, UNIT_NANOSECONDS) == 0;
}

static inline bool query_metric_is_cpu(const struct query_metric *metric)
{
    return (metric->flags & METRIC_CPU_TIME) || strcmp(metric->name, "cpu") == 0;
}

/* Whether its rows were made from the profile's spans. An import may have a stored metric of the same name. */
static inline bool query_metric_is_zone(const struct query_metric *metric)
{
    return (metric->flags & METRIC_DERIVED) && strcmp(metric->name, METRIC_NAME_ZONE) == 0;
}

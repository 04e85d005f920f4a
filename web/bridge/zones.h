/* What the answers about zones share. */
#pragma once

#include "methods.h"
#include "query/timeline/counters.h"
#include "query/zones/zones.h"

/* Whether the profile has anything for the timeline of zones. */
bool has_zones(const struct profile *profile);

/* A time that the request gives in nanoseconds from the start of the run. */
static inline int64_t request_time(const struct request *request, const char *key)
{
    double time_ns = request_number(request, key);
    return (int64_t)MAX(MIN(time_ns, (double)PROFILE_MAX_TIME_NS), -(double)PROFILE_MAX_TIME_NS);
}

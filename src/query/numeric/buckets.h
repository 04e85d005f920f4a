/* Intervals of time, shared out among even buckets. */
#pragma once

#include "base/macros.h"

/* Adds to each of `count` buckets, which lie `stride` apart, `rate` times the part of it that the interval covers.
 * `start` and `end` count buckets, and may lie outside them. */
static inline void buckets_spread(double *buckets, size_t count, size_t stride, double start, double end, double rate)
{
    start = MAX(start, 0);
    end = MIN(end, (double)count);
    if (!(start < end))
        return;
    for (size_t bucket = (size_t)start; (double)bucket < end; bucket++)
        buckets[bucket * stride] += rate * (MIN(end, (double)bucket + 1) - MAX(start, (double)bucket));
}

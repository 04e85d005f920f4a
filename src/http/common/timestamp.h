/* The wall clock, in Unix milliseconds: the API's and the catalog's time. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/number_format.h"

/* The end of the year 9999. */
#define TIMESTAMP_MAX_MS INT64_C(253402300799999)

static inline int64_t timestamp_now_ms(void)
{
    return clock_read_ns(CLOCK_REALTIME) / NS_PER_MS;
}

/* Unix milliseconds, "2030-01-31", "2030-01-31T12:00:00Z" or with an offset, "now", or a time ago such as "-24h". */
struct error *timestamp_parse(const char *text, int64_t *time_ms) MUST_CHECK;

/* "2030-01-31 12:00:00 UTC" */
struct formatted timestamp_format(int64_t time_ms);

/* In the largest unit that divides it, as an option takes it: "30m", "90s". */
struct formatted period_format(int64_t period_ms);

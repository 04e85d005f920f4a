/* Turns the ticks of zones into CLOCK_MONOTONIC. It reads both clocks now and then, and interpolates: so the result
 * never runs backwards, and follows the kernel's adjustments. */
#pragma once

#include "base/macros.h"

enum { ZONE_CLOCK_READINGS = 256 };

struct zone_clock {
    bool counts_cycles;
    struct clock_pair {
        uint64_t ticks;
        int64_t ns;
    } readings[ZONE_CLOCK_READINGS];
    size_t count;

    /* The stretch between two readings that was used last. */
    struct clock_pair base;
    uint64_t length_ticks;
    double ns_per_tick;
};

void zone_clock_init(struct zone_clock *clock);

/* Makes times up to `ticks`, which have passed, convertible. */
void zone_clock_cover(struct zone_clock *clock, uint64_t ticks);

/* Picks the stretch that holds `ticks`, and returns them brought within the readings. */
uint64_t zone_clock_seek(struct zone_clock *clock, uint64_t ticks);

static inline int64_t zone_clock_convert(struct zone_clock *clock, uint64_t ticks)
{
    if (UNLIKELY(ticks - clock->base.ticks >= clock->length_ticks))
        ticks = zone_clock_seek(clock, ticks);
    return clock->base.ns + (int64_t)((double)(int64_t)(ticks - clock->base.ticks) * clock->ns_per_tick);
}

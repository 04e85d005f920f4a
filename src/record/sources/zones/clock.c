#include "record/sources/zones/clock.h"

#include "base/clock.h"
#include "base/file.h"
#include "runtime/zones/layout.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { READING_TRIES = 5 };

/* The kernel gives up a counter that it finds unsteady, or unequal between CPUs. Under a hypervisor it may prefer
 * another clock all the same, and then still lists this one. */
static bool has_steady_cycles(void)
{
#ifdef __x86_64__
    enum { POWER_LEAF = 0x80000007, INVARIANT_COUNTER = 1 << 8 };
    unsigned unused, features = 0;
    CLEANUP(buffer_deinit) struct buffer clocks = {0};
    struct error *error =
        file_read("/sys/devices/system/clocksource/clocksource0/available_clocksource", 4096, &clocks);
    bool is_trusted = error || slice_find(buffer_slice(&clocks), "tsc ");
    error_destroy(error);
    return is_trusted && __get_cpuid(POWER_LEAF, &unused, &unused, &unused, &features) && features & INVARIANT_COUNTER;
#else
    return true; /* Arm's generic timer is steady and the same on all CPUs by design */
#endif
}

/* Of several tries, the one that was disturbed least. */
static struct clock_pair read_both(bool counts_cycles)
{
    int64_t now_ns = clock_now_ns();
    struct clock_pair best = {(uint64_t)now_ns, now_ns};
    for (uint64_t try = 0, least = UINT64_MAX; counts_cycles && try < READING_TRIES; try++) {
        uint64_t before = zone_read_ticks(true);
        now_ns = clock_now_ns();
        uint64_t gap = zone_read_ticks(true) - before;
        if (gap < least)
            best = (struct clock_pair){before + gap / 2, now_ns};
        least = MIN(least, gap);
    }
    return best;
}

void zone_clock_init(struct zone_clock *clock)
{
    *clock = (struct zone_clock){has_steady_cycles(), .count = 1};
    clock->readings[0] = read_both(clock->counts_cycles);
}

void zone_clock_cover(struct zone_clock *clock, uint64_t ticks)
{
    struct clock_pair last = clock->readings[clock->count - 1];
    if (ticks <= last.ticks)
        return;
    struct clock_pair now = read_both(clock->counts_cycles);
    if (now.ticks <= last.ticks || now.ns <= last.ns)
        return;
    /* The first stays, and the older half of the rest goes. */
    if (clock->count == ZONE_CLOCK_READINGS) {
        clock->count = 1 + ZONE_CLOCK_READINGS / 2;
        memmove(clock->readings + 1, clock->readings + ZONE_CLOCK_READINGS / 2, (clock->count - 1) * sizeof now);
    }
    clock->readings[clock->count++] = now;
}

uint64_t zone_clock_seek(struct zone_clock *clock, uint64_t ticks)
{
    size_t at = clock->count - 1;
    while (at && clock->readings[at].ticks > ticks)
        at--;
    clock->base = clock->readings[at];
    clock->length_ticks = 0;
    if (at + 1 == clock->count || ticks < clock->base.ticks)
        return clock->base.ticks;
    struct clock_pair next = clock->readings[at + 1];
    clock->length_ticks = next.ticks - clock->base.ticks;
    clock->ns_per_tick = (double)(next.ns - clock->base.ns) / (double)clock->length_ticks;
    return ticks;
}

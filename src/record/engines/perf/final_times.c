#include "record/engines/perf/final_times.h"

#include "base/clock.h"

/* By then a report was lost, and the rest must not be added to those of a new thread with the same id. */
#define LONGEST_EXIT_NS (50 * NS_PER_MS)

int64_t final_times_add(final_times *sums, struct final_time report)
{
    for (size_t i = sums->count; i-- > 0;) {
        struct final_time sum = sums->items[i];
        bool is_stale = report.time_ns - sum.time_ns > LONGEST_EXIT_NS;
        bool is_same = sum.tid == report.tid && sum.shard == report.shard;
        if (is_stale || is_same)
            vector_remove(sums, i, 1);
        if (is_same && !is_stale) {
            report.cpu_ns += sum.cpu_ns;
            report.missing = sum.missing - 1;
        }
    }
    if (report.missing)
        vector_push(sums, report);
    return report.missing ? -1 : report.cpu_ns;
}

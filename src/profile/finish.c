#include "profile/builder.h"
#include "profile/zone.h"

static void name_remaining_locations(struct profile *profile)
{
    for (location_id id = 1; id < profile->locations.count; id++) {
        struct location location = profile->locations.items[id];
        if (location.symbol)
            continue;
        struct symbol symbol = {.function =
                                    profile_intern_unnamed_function(profile, location.module, location.address)};
        profile_name_location(profile, id, profile_intern_symbol(profile, symbol));
    }
}

static uint64_t count_unnamed(const struct profile *profile, const struct metric *metric)
{
    AUTO_FREE bool *unnamed_locations = memory_new_array(bool, profile->locations.count);
    bool any = false;
    for (location_id id = 1; id < profile->locations.count; id++)
        any |= unnamed_locations[id] = profile_function_is_unnamed(profile, profile_location_function(profile, id));
    if (!any)
        return 0;
    AUTO_FREE bool *unnamed_stacks = memory_new_array(bool, profile->stacks.count);
    for (stack_id id = 1; id < profile->stacks.count; id++)
        unnamed_stacks[id] = unnamed_locations[profile->stacks.items[id].location];
    uint64_t count = 0;
    for (size_t row = 0; row < metric->row_count; row++)
        count += unnamed_stacks[metric->stacks[row]] ? metric_row_samples(metric, row) : 0;
    return count;
}

static void find_time_range(struct profile *profile)
{
    int64_t start = INT64_MAX, end = INT64_MIN;
    vector_for_each (each, &profile->metrics) {
        const struct metric *metric = *each;
        for (size_t row = 0; metric->times_ns && row < metric->row_count; row++) {
            int64_t time = metric->times_ns[row];
            int64_t length = metric->flags & METRIC_INTERVALS ? MAX(metric->values[row], 0) : 0;
            start = MIN(start, time);
            end = MAX(end, time + MIN(length, PROFILE_MAX_TIME_NS));
        }
    }
    vector_for_each (span, &profile->spans) {
        start = MIN(start, span->start_ns);
        end = MAX(end, span->start_ns + span->duration_ns);
    }
    if (start > end)
        return;
    struct run *run = &profile->run;
    if (!run->start_ns && !run->end_ns)
        run->start_ns = start;
    if (!run->end_ns || profile->quality.unfinished)
        run->end_ns = MIN(MAX(MAX(end, run->end_ns), run->start_ns), PROFILE_MAX_TIME_NS);
}

void profile_finish(struct profile *profile)
{
    name_remaining_locations(profile);
    const struct metric *metric = profile_default_metric(profile);
    if (metric && !metric->dropped_rows)
        profile->quality.unnamed = count_unnamed(profile, metric);
    if (!profile->run.end_ns || profile->quality.unfinished)
        find_time_range(profile);
    profile_derive_zone_metric(profile);
}

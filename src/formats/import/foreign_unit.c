#include "formats/import/foreign_unit.h"

#include "formats/io/limits.h"
#include "formats/text/scan.h"
#include "profile/builder.h"

static const struct {
    const char *spellings[5]; /* followed by NULL */
    const char *name;
    int places;
} units[] = {
    {{"nanoseconds", "nanosecond", "ns"}, UNIT_NANOSECONDS, 0},
    {{"microseconds", "microsecond", "us", "\u00b5s"}, UNIT_NANOSECONDS, 3},
    {{"milliseconds", "millisecond", "ms"}, UNIT_NANOSECONDS, 6},
    {{"seconds", "second", "sec", "s"}, UNIT_NANOSECONDS, 9},
    {{"byte"}, UNIT_BYTES, 0},
    {{"none", "samples"}, UNIT_COUNT, 0},
};

struct foreign_unit foreign_unit_find(struct slice spelling)
{
    struct slice factor, name;
    uint32_t scale;
    if (text_cut(spelling, " ", &factor, &name) && text_take_prefix(&factor, "1e-") && text_to_u32(factor, &scale) &&
        scale <= METRIC_MAX_SCALE)
        return (struct foreign_unit){name, -(int)scale};
    for (size_t at = 0; at < ARRAY_COUNT(units); at++)
        if (text_is_any(spelling, units[at].spellings))
            return (struct foreign_unit){slice_from_string(units[at].name), units[at].places};
    return (struct foreign_unit){spelling.size ? spelling : SLICE(UNIT_COUNT), 0};
}

struct error *foreign_metric(struct profile *profile, struct slice name, struct foreign_unit unit, uint32_t flags,
                             struct metric **metric)
{
    static const char *const cpu_names[] = {"cpu", "cpu-time", "cpu-clock", "task-clock", NULL};
    if (text_is_any(name, cpu_names) && slice_is(unit.name, UNIT_NANOSECONDS))
        flags |= METRIC_CPU_TIME;
    *metric = profile_intern_metric(profile, name, unit.name, flags);
    if (profile->metrics.count > LIMIT_METRICS)
        return error_create(ERROR_BAD_INPUT, "there are more metrics than the limit of %d", LIMIT_METRICS);
    return NULL;
}

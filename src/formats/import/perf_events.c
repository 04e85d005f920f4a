#include "formats/import/perf_events.h"

#include "formats/text/scan.h"

void perf_event_append_name(struct buffer *out, struct slice event)
{
    static const char *const core_types[] = {"cpu_core/", "cpu_atom/", "cpu_lowpower/", "armv8_", "armv9_",
                                             "apple_",    NULL};
    const char *opening = slice_find(event, "/"), *closing = slice_find_last(event, '/');
    if (!text_starts_with_any(event, core_types) || opening == closing) {
        buffer_append_slice(out, event);
        return;
    }
    struct slice modifiers = slice_between(closing + 1, event.data + event.size);
    buffer_append_slice(out, slice_between(opening + 1, closing));
    if (modifiers.size && modifiers.data[0] != ':')
        buffer_append_char(out, ':');
    buffer_append_slice(out, modifiers);
}

static bool is_event(struct slice name, const char *event)
{
    struct slice rest = slice_skip(name, strlen(event));
    return slice_starts_with(name, event) && (!rest.size || rest.data[0] == ':' || rest.data[0] == '/');
}

struct metric *perf_event_metric(struct profile *profile, struct slice event, bool has_periods, uint32_t flags)
{
    CLEANUP(buffer_deinit) struct buffer buffer = {0};
    perf_event_append_name(&buffer, event.size ? event : SLICE("samples"));
    struct slice name = buffer_slice(&buffer);
    if (has_periods && (is_event(name, "cpu-clock") || is_event(name, "task-clock")))
        return profile_intern_metric(profile, name, SLICE(UNIT_NANOSECONDS), flags | METRIC_CPU_TIME);
    return profile_intern_metric(profile, name, SLICE(UNIT_COUNT), flags);
}

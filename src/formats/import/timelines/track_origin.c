#include "formats/import/timelines/track_origin.h"

#include "formats/import/call_graphs/call_graph.h"
#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"

struct error *track_origin_metric(struct profile *profile, const struct json_value *track, bool has_times,
                                  struct metric **metric)
{
    const struct json_value *origin = json_member(track, "sear");
    *metric = NULL;
    if (origin->type != JSON_OBJECT)
        return NULL;
    uint32_t flags = (has_times && json_member_integer(origin, "timed", false) ? METRIC_TIMED : 0) |
                     (json_member_integer(origin, "cpu", false) ? METRIC_CPU_TIME : 0);
    struct foreign_unit unit = {json_member_text(origin, "unit")};
    TRY(json_locate(origin, foreign_metric(profile, json_member_text(origin, "metric"), unit, flags, metric)));
    if (json_member_integer(origin, "estimatedTree", false))
        call_graph_mark_estimated(profile, *metric);
    return NULL;
}

thread_id track_origin_thread(struct profile *profile, const struct json_value *track)
{
    const struct json_value *origin = json_member(track, "sear");
    struct thread thread = {
        .pid = (uint32_t)json_member_integer(origin, "pid", 0),
        .tid = (uint32_t)json_member_integer(origin, "tid", 0),
        .name = profile_intern(profile, json_member_text(origin, "thread")),
        .process_name = profile_intern(profile, json_member_text(origin, "process")),
    };
    return import_known_thread(profile, thread);
}

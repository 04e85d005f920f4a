/* One zone's histogram, graph over time and instances. */
#include "zones.h"

#include "query/zones/zone_lanes.h"
#include "render/json/report.h"
#include "views/zones.h"

enum { MAX_BINS = 4096 };

/* The heap's counter has no thread, and a track in the main timeline. */
bool has_zones(const struct profile *profile)
{
    vector_for_each (value, &profile->counter_values)
        if (value->thread)
            return true;
    return profile->spans.count || profile->markers.count;
}

static const u32_vector *instances_of(struct result *result, const struct request *request)
{
    span_kind_id zone = query_find_zone(result->query, request_text(request, "zone"));
    if (result->zone != zone)
        query_zone_instances(result->query, zone, &result->instances);
    result->zone = zone;
    return &result->instances;
}

static void write_span(struct result *result, const struct span *span, struct json *json)
{
    struct instance_row row = describe_instance(result->query->profile, span);
    json_row(json, &(struct view_table){&result->report, &instance_rows, &row, 1}, 0);
}

static void write_bins(struct result *result, const zone_bins *bins, struct json *json)
{
    json_begin_array(json, "bins");
    vector_for_each (bin, bins) {
        json_begin_object(json, NULL);
        json_integer(json, "from", bin->from_ns);
        json_integer(json, "to", bin->to_ns);
        json_unsigned(json, "count", bin->count);
        if (bin->count) {
            json_begin_object(json, "slowest");
            write_span(result, &result->query->profile->spans.items[bin->slowest], json);
            json_end_object(json);
        }
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *answer_zone_histogram(struct result *result, const struct request *request, struct json *json)
{
    const struct profile *profile = result->query->profile;
    CLEANUP(vector_deinit) zone_bins bins = {0};
    zone_histogram(profile, instances_of(result, request), request_count(request, "bins", MAX_BINS), &bins);
    write_bins(result, &bins, json);
    return NULL;
}

struct error *answer_zone_series(struct result *result, const struct request *request, struct json *json)
{
    const struct profile *profile = result->query->profile;
    CLEANUP(vector_deinit) zone_bins bins = {0};
    zone_series(profile, instances_of(result, request), 0, profile->run.end_ns - profile->run.start_ns + 1,
                request_count(request, "bins", MAX_BINS), &bins);
    write_bins(result, &bins, json);
    return NULL;
}

struct error *answer_zone_instance(struct result *result, const struct request *request, struct json *json)
{
    const struct query *query = result->query;
    const struct profile *profile = query->profile;
    const struct span *span = query_find_span(query, request_count(request, "thread", UINT32_MAX),
                                              request_time(request, "start"), request_time(request, "duration"));
    if (!span)
        return NULL;
    const struct span_kind *kind = &profile->span_kinds.items[span->kind];
    thread_id ending = span_ending_thread(profile, span);
    json_begin_object(json, "instance");
    write_span(result, span, json);
    json_slice(json, "name", profile_slice(profile, kind->name));
    json_slice(json, "file", profile_slice(profile, kind->file));
    json_integer(json, "line", kind->line);
    json_integer(json, "endingThread", ending);
    json_slice(json, "endingThreadName", profile_slice(profile, profile->threads.items[ending].name));
    int64_t cpu_ns, wait_ns;
    if (query_span_split(query, span, &cpu_ns, &wait_ns)) {
        json_integer(json, "cpu", cpu_ns);
        json_integer(json, "wait", wait_ns);
    }
    json_end_object(json);
    return NULL;
}

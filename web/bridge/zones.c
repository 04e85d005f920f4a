/* The table of zones, and one zone's histogram, graph over time and instances. */
#include "zones.h"

#include "query/zones/zone_lanes.h"

enum { MAX_BINS = 4096 };

void zone_cache_destroy(struct zone_cache *cache)
{
    if (!cache)
        return;
    zone_table_deinit(&cache->table);
    vector_deinit(&cache->instances);
    memory_free(cache);
}

/* The heap's counter has no thread, and a track in the main timeline. */
bool has_zones(const struct profile *profile)
{
    vector_for_each (value, &profile->counter_values)
        if (value->thread)
            return true;
    return profile->spans.count || profile->markers.count;
}

static struct zone_cache *cache_of(struct result *result)
{
    if (!result->zones)
        result->zones = memory_new(struct zone_cache);
    return result->zones;
}

static struct zone_table *table_of(struct result *result)
{
    struct zone_cache *cache = cache_of(result);
    if (!cache->has_table)
        query_zone_costs(result->query, &cache->table);
    cache->has_table = true;
    return &cache->table;
}

static const u32_vector *instances_of(struct result *result, const struct request *request)
{
    struct zone_cache *cache = cache_of(result);
    span_kind_id zone = query_find_zone(result->query, request_text(request, "zone"));
    if (cache->zone != zone)
        query_zone_instances(result->query, zone, &cache->instances);
    cache->zone = zone;
    return &cache->instances;
}

static void write_span(const struct profile *profile, const struct span *span, struct json *json)
{
    json_integer(json, "thread", span->thread);
    json_integer(json, "start", span->start_ns - profile->run.start_ns);
    json_integer(json, "duration", span->duration_ns);
    json_slice(json, "text", profile_slice(profile, span_text(profile, span)));
}

static void write_cost(const struct profile *profile, const struct zone_cost *cost, struct json *json)
{
    const struct span_kind *kind = &profile->span_kinds.items[cost->zone];
    json_string(json, "name", cost->name);
    json_slice(json, "file", profile_slice(profile, kind->file));
    json_integer(json, "line", kind->line);
    json_unsigned(json, "count", cost->count);
    json_integer(json, "total", cost->total_ns);
    json_integer(json, "self", cost->self_ns);
    json_integer(json, "p50", cost->p50_ns);
    json_integer(json, "p99", cost->p99_ns);
    json_integer(json, "max", cost->max_ns);
    json_integer(json, "cpu", cost->cpu_ns);
    json_integer(json, "wait", cost->wait_ns);
    json_begin_array(json, "slowest");
    for (size_t i = 0; i < cost->slowest_count; i++) {
        json_begin_object(json, NULL);
        write_span(profile, &profile->spans.items[cost->slowest[i]], json);
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *answer_zones(struct result *result, const struct request *request, struct json *json)
{
    const struct profile *profile = result->query->profile;
    struct zone_table *table = table_of(result);
    enum zone_order order = ZONE_ORDER_COUNT - 1;
    while (order && strcmp(zone_order_names[order], request_text(request, "sort")) != 0)
        order--;
    zone_table_sort(table, order);

    json_bool(json, "estimated", table->split == ZONE_SPLIT_ESTIMATED);
    struct row_window window = begin_rows(request, table->zones.count, json);
    for (size_t i = window.first; i < window.end; i++) {
        json_begin_object(json, NULL);
        write_cost(profile, &table->zones.items[i], json);
        json_end_object(json);
    }
    json_end_array(json);

    vector_for_each (cost, &table->zones) {
        if (strcmp(cost->name, request_text(request, "zone")) != 0)
            continue;
        json_begin_object(json, "chosen");
        json_integer(json, "index", cost - table->zones.items);
        write_cost(profile, cost, json);
        json_end_object(json);
        break;
    }
    return NULL;
}

static void write_bins(const struct profile *profile, const zone_bins *bins, struct json *json)
{
    json_begin_array(json, "bins");
    vector_for_each (bin, bins) {
        json_begin_object(json, NULL);
        json_integer(json, "from", bin->from_ns);
        json_integer(json, "to", bin->to_ns);
        json_unsigned(json, "count", bin->count);
        if (bin->count) {
            json_begin_object(json, "slowest");
            write_span(profile, &profile->spans.items[bin->slowest], json);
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
    write_bins(profile, &bins, json);
    return NULL;
}

struct error *answer_zone_series(struct result *result, const struct request *request, struct json *json)
{
    const struct profile *profile = result->query->profile;
    CLEANUP(vector_deinit) zone_bins bins = {0};
    zone_series(profile, instances_of(result, request), 0, profile->run.end_ns - profile->run.start_ns + 1,
                request_count(request, "bins", MAX_BINS), &bins);
    write_bins(profile, &bins, json);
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
    write_span(profile, span, json);
    json_slice(json, "name", profile_slice(profile, kind->name));
    json_slice(json, "file", profile_slice(profile, kind->file));
    json_integer(json, "line", kind->line);
    json_integer(json, "endingThread", ending);
    json_slice(json, "endingThreadName", profile_slice(profile, profile->threads.items[ending].name));
    json_bool(json, "unfinished", profile_find_label(profile, span->labels, LABEL_UNFINISHED));
    int64_t cpu_ns, wait_ns;
    if (query_span_split(query, span, &cpu_ns, &wait_ns)) {
        json_integer(json, "cpu", cpu_ns);
        json_integer(json, "wait", wait_ns);
    }
    json_end_object(json);
    return NULL;
}

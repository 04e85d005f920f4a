/* What the catalog alone can tell of profiles. */
#include <inttypes.h>

#include "http/common/timestamp.h"
#include "http/server/api/filter.h"
#include "http/server/api/handlers.h"
#include "http/server/core/background.h"

enum { DEFAULT_PAGE = 100, PAGE_LIMIT = 10000, DEFAULT_POINTS = 200, POINT_LIMIT = 2000 };

/* A cursor is the time and id of the last row, so a page costs the same however deep it lies. */
static struct error *read_cursor(const char *cursor, struct profile_filter *filter)
{
    struct slice rest = slice_from_string(cursor), time;
    uint64_t time_ms;
    if (!cursor)
        return NULL;
    if (!slice_split(&rest, '-', &time) || !slice_to_u64(time, 10, &time_ms) || time_ms > TIMESTAMP_MAX_MS ||
        !rest.size)
        return http_error(400, "cursor must be the 'next' of an earlier answer");
    filter->before_ms = (int64_t)time_ms;
    filter->before_id = rest.data;
    return NULL;
}

struct error *handle_profile_list(struct api_request *request)
{
    struct exchange *exchange = request->exchange;
    CLEANUP(profile_filter_deinit) struct profile_filter filter = {0};
    int64_t limit = DEFAULT_PAGE;
    TRY(filter_read(request, "", &filter));
    TRY(read_cursor(exchange_parameter(exchange, "cursor"), &filter));
    TRY(exchange_integer(exchange, "limit", 1, PAGE_LIMIT, &limit));
    CLEANUP(record_list_deinit) profile_list profiles = {0};
    TRY(profiles_list(&request->server->store, &filter, limit + 1, &profiles));

    struct json *json = exchange_begin_json(exchange, 200);
    json_begin_array(json, "profiles");
    for (size_t i = 0; i < MIN(profiles.count, (size_t)limit); i++) {
        json_begin_object(json, NULL);
        profile_write_json(request, &profiles.items[i]);
        json_end_object(json);
    }
    json_end_array(json);
    if (profiles.count > (size_t)limit) {
        const struct stored_profile *last = &profiles.items[limit - 1];
        json_string(json, "next", exchange_printf(exchange, "%" PRId64 "-%s", last->time_ms, last->id));
    }
    return exchange_end_json(exchange);
}

struct error *handle_profile(struct api_request *request)
{
    CLEANUP(record_list_deinit) profile_list profiles = {0};
    TRY(filter_find_subject(request, &profiles));
    exchange_begin_json(request->exchange, 200);
    profile_write_json(request, profiles.items);
    return exchange_end_json(request->exchange);
}

struct error *handle_profile_delete(struct api_request *request)
{
    CLEANUP(record_list_deinit) profile_list profiles = {0};
    TRY(filter_find_subject(request, &profiles));
    TRY(profiles_remove(&request->server->store, profiles.items, 1));
    background_wake(request->server->background, JOB_DISCARD);
    exchange_respond(request->exchange, 204, NULL);
    return NULL;
}

struct error *handle_services(struct api_request *request)
{
    CLEANUP(record_list_deinit) service_list services = {0};
    TRY(profiles_services(&request->server->store, &services));
    struct json *json = exchange_begin_json(request->exchange, 200);
    json_begin_array(json, "services");
    vector_for_each (service, &services)
        json_string(json, NULL, service->name);
    json_end_array(json);
    return exchange_end_json(request->exchange);
}

struct error *handle_series(struct api_request *request)
{
    CLEANUP(profile_filter_deinit) struct profile_filter filter = {0};
    int64_t count = DEFAULT_POINTS, first_ms, last_ms;
    TRY(filter_read(request, "", &filter));
    TRY(exchange_integer(request->exchange, "points", 1, POINT_LIMIT, &count));
    TRY(profiles_extent(&request->server->store, &filter, &first_ms, &last_ms));
    int64_t step_ms = (last_ms - first_ms) / count + 1;
    CLEANUP(record_list_deinit) series_list points = {0};
    TRY(profiles_series(&request->server->store, &filter, step_ms, &points));

    struct json *json = exchange_begin_json(request->exchange, 200);
    json_integer(json, "step_ms", step_ms);
    record_list_write_json(json, "points", &series_point_type, &points);
    return exchange_end_json(request->exchange);
}

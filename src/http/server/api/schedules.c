/* Schedules, and the agents' poll. */
#include <inttypes.h>

#include "http/common/names.h"
#include "http/common/timestamp.h"
#include "http/server/api/handlers.h"
#include "http/server/store/schedules.h"

enum { DEFAULT_RATE_HZ = 99, RATE_LIMIT_HZ = 10000, TARGET_LIMIT = 1024, ERROR_LIMIT = 1024, RUN_LIMIT = 1000 };

#define LONGEST_PERIOD_MS (INT64_C(366) * 24 * 3600 * 1000)

static struct error *read_number(const struct json_value *body, const char *key, int64_t minimum, int64_t maximum,
                                 int64_t *value)
{
    if (json_has(body, key))
        *value = json_member_integer(body, key, -1);
    if (*value >= minimum && *value <= maximum)
        return NULL;
    return http_error(400, "%s must be from %" PRId64 " to %" PRId64, key, minimum, maximum);
}

static struct error *check_target(const char *kind, struct slice target)
{
    uint64_t pid;
    if (!list_has_word("pid process cgroup resolver all", slice_from_string(kind)))
        return http_error(400, "target_kind must be pid, process, cgroup, resolver or all");
    if (strcmp(kind, "all") == 0)
        return target.size ? http_error(400, "the kind 'all' takes no target") : NULL;
    if (strcmp(kind, "pid") == 0 && (!slice_to_u64(target, 10, &pid) || !pid || pid > INT32_MAX))
        return http_error(400, "the target is not a process id");
    if (!target.size || target.size > TARGET_LIMIT || !name_is_printable(target))
        return http_error(400, "the target must be 1 to %d bytes of printable text", TARGET_LIMIT);
    return NULL;
}

static struct error *read_labels(const struct json_value *object, struct buffer *labels)
{
    if (object->type != JSON_OBJECT && object->type != JSON_NULL)
        return http_error(400, "labels must be an object");
    for (size_t at = 0; at < object->size; at += 2) {
        if (object->items[at + 1].type != JSON_STRING)
            return http_error(400, "a label's value must be a string");
        TRY(labels_add(labels, json_as_text(&object->items[at]), json_as_text(&object->items[at + 1])));
    }
    return NULL;
}

static struct error *read_schedule(const struct json_value *body, struct schedule *schedule, struct buffer *labels)
{
    const char *service_key = json_member_text(body, "service").size ? "service" : "name";
    TRY(name_check("the name", json_member_text(body, "name")));
    TRY(name_check("the agent", json_member_text(body, "agent")));
    TRY(name_check("the service", json_member_text(body, service_key)));
    TRY(check_target(json_member_string(body, "target_kind"), json_member_text(body, "target")));
    TRY(read_labels(json_member(body, "labels"), labels));
    *schedule = (struct schedule){
        .name = json_member_string(body, "name"),
        .agent = json_member_string(body, "agent"),
        .service = json_member_string(body, service_key),
        .labels = buffer_string(labels),
        .target_kind = json_member_string(body, "target_kind"),
        .target = json_member_string(body, "target"),
        .rate_hz = DEFAULT_RATE_HZ,
        .created_ms = timestamp_now_ms(),
    };
    TRY(read_number(body, "every_ms", 100, LONGEST_PERIOD_MS, &schedule->every_ms));
    TRY(read_number(body, "for_ms", 10, LONGEST_PERIOD_MS, &schedule->for_ms));
    if (schedule->for_ms > schedule->every_ms)
        return http_error(400, "a run of %s does not fit into every %s", period_format(schedule->for_ms).text,
                          period_format(schedule->every_ms).text);
    TRY(read_number(body, "rate_hz", 1, RATE_LIMIT_HZ, &schedule->rate_hz));
    return read_number(body, "waits", 0, 1, &schedule->waits);
}

struct error *handle_schedule_new(struct api_request *request)
{
    struct database *catalog = request->server->store.catalog;
    const struct json_value *body;
    TRY(request_json(request, "name agent service labels target_kind target every_ms for_ms rate_hz waits", &body));
    CLEANUP(buffer_deinit) struct buffer labels = {0};
    struct schedule schedule = {0};
    TRY(read_schedule(body, &schedule, &labels));

    CLEANUP(record_list_deinit) token_list agents = {0};
    TRY(tokens_find_by_name(catalog, schedule.agent, &agents));
    if (!agents.count || role_from_name(agents.items->role) != ROLE_AGENT)
        return error_advise(http_error(422, "there is no agent '%s'", schedule.agent), "`sear agent new` makes one.");
    bool is_new;
    TRY(schedules_add(catalog, &schedule, &is_new));
    if (!is_new)
        return http_error(409, "a schedule is called '%s' already", schedule.name);
    record_write_json(exchange_begin_json(request->exchange, 201), &schedule_type, &schedule);
    return exchange_end_json(request->exchange);
}

struct error *handle_schedule_delete(struct api_request *request)
{
    bool found;
    TRY(schedules_remove(request->server->store.catalog, request->subject, &found));
    if (!found)
        return http_error(404, "there is no schedule '%s'", request->subject);
    exchange_respond(request->exchange, 204, NULL);
    return NULL;
}

struct error *handle_schedule_list(struct api_request *request)
{
    CLEANUP(record_list_deinit) schedule_list schedules = {0};
    CLEANUP(record_list_deinit) schedule_run_list runs = {0};
    TRY(schedules_list(request->server->store.catalog, NULL, &schedules));
    TRY(schedules_list_runs(request->server->store.catalog, &runs));
    CLEANUP(u64_map_deinit) struct u64_map first_runs = record_list_index(&runs, &schedule_run_type);

    struct json *json = exchange_begin_json(request->exchange, 200);
    json_begin_array(json, "schedules");
    vector_for_each (schedule, &schedules) {
        json_begin_object(json, NULL);
        record_write_json(json, &schedule_type, schedule);
        struct any_vector own_runs = record_list_group(&runs, &schedule_run_type, &first_runs, schedule->name);
        record_list_write_json(json, "runs", &schedule_run_type, &own_runs);
        json_end_object(json);
    }
    json_end_array(json);
    return exchange_end_json(request->exchange);
}

static int64_t read_count(const struct json_value *object, const char *key)
{
    int64_t value = json_member_integer(object, key, 0);
    return MAX(0, MIN(value, TIMESTAMP_MAX_MS));
}

/* Unknown keys are passed over, so that a newer agent can still poll. */
struct error *handle_poll(struct api_request *request)
{
    struct arena *memory = &request->exchange->memory;
    const struct json_value *body;
    TRY(request_json(request, NULL, &body));
    struct heartbeat heartbeat = {
        .agent = request->token->name,
        .host = name_clean(memory, json_member_text(body, "host"), NAME_LIMIT),
        .version = name_clean(memory, json_member_text(body, "version"), NAME_LIMIT),
        .seen_ms = timestamp_now_ms(),
        .poll_ms = read_count(body, "poll_ms"),
        .spooled = read_count(body, "spooled"),
        .dropped = read_count(body, "dropped"),
        .error = name_clean(memory, json_member_text(body, "error"), ERROR_LIMIT),
    };
    if (json_length(json_member(body, "runs")) > RUN_LIMIT)
        return http_error(400, "there are more runs than the limit of %d", RUN_LIMIT);
    CLEANUP(vector_deinit) VECTOR(struct schedule_run) runs = {0};
    json_for_each (run, json_member(body, "runs"))
        vector_push(&runs, {.schedule = name_clean(memory, json_member_text(run, "schedule"), NAME_LIMIT),
                            .time_ms = read_count(run, "time_ms"),
                            .error = name_clean(memory, json_member_text(run, "error"), ERROR_LIMIT)});

    struct database *catalog = request->server->store.catalog;
    CLEANUP(record_list_deinit) schedule_list schedules = {0};
    TRY(schedules_note_poll(catalog, &heartbeat, runs.items, runs.count));
    TRY(schedules_list(catalog, heartbeat.agent, &schedules));
    struct json *json = exchange_begin_json(request->exchange, 200);
    json_string(json, "agent", heartbeat.agent);
    record_list_write_json(json, "schedules", &schedule_type, &schedules);
    return exchange_end_json(request->exchange);
}

/* Tokens, and agents, which are tokens too. */
#include "http/common/names.h"
#include "http/common/timestamp.h"
#include "http/server/api/handlers.h"
#include "http/server/store/schedules.h"

static struct error *create(struct api_request *request, const struct json_value *body, const char *role)
{
    TRY(name_check("the name", json_member_text(body, "name")));
    const char *name = json_member_string(body, "name");
    struct secret secret = secret_create();
    bool is_new;
    TRY(tokens_add(request->server->store.catalog, name, role, &secret, &is_new));
    if (!is_new)
        return error_advise(http_error(409, "a token or agent is called '%s' already", name),
                            "Revoke that one first, to replace it.");
    struct json *json = exchange_begin_json(request->exchange, 201);
    json_string(json, "name", name);
    json_string(json, "role", role);
    json_string(json, "token", secret.text);
    return exchange_end_json(request->exchange);
}

static struct error *revoke_named(struct api_request *request, const char *role)
{
    bool found;
    TRY(tokens_revoke(request->server->store.catalog, request->subject, role, &found));
    if (!found)
        return http_error(404, "there is no %s '%s' to revoke", role ?: "token", request->subject);
    exchange_respond(request->exchange, 204, NULL);
    return NULL;
}

struct error *handle_token_list(struct api_request *request)
{
    CLEANUP(record_list_deinit) token_list tokens = {0};
    TRY(tokens_list(request->server->store.catalog, &tokens));
    record_list_write_json(exchange_begin_json(request->exchange, 200), "tokens", &token_type, &tokens);
    return exchange_end_json(request->exchange);
}

struct error *handle_token_new(struct api_request *request)
{
    const struct json_value *body;
    TRY(request_json(request, "name role", &body));
    const char *role = json_member_string(body, "role");
    if (!role_from_name(role))
        return http_error(400, "the role must be admin, read, upload or agent");
    return create(request, body, role);
}

struct error *handle_token_revoke(struct api_request *request)
{
    return revoke_named(request, NULL);
}

struct error *handle_agent_new(struct api_request *request)
{
    const struct json_value *body;
    TRY(request_json(request, "name", &body));
    return create(request, body, "agent");
}

struct error *handle_agent_revoke(struct api_request *request)
{
    return revoke_named(request, "agent");
}

static void write_hosts(struct json *json, const heartbeat_list *heartbeats, size_t first, const char *agent)
{
    int64_t now_ms = timestamp_now_ms();
    json_begin_array(json, "hosts");
    for (size_t i = first; i < heartbeats->count && strcmp(heartbeats->items[i].agent, agent) == 0; i++) {
        const struct heartbeat *heartbeat = &heartbeats->items[i];
        json_begin_object(json, NULL);
        record_write_json(json, &heartbeat_type, heartbeat);
        json_bool(json, "online", heartbeat->seen_ms + 3 * heartbeat->poll_ms + 2000 > now_ms);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_errors(struct json *json, const failed_run_list *failures, size_t first, const char *agent)
{
    json_begin_array(json, "errors");
    for (size_t i = first; i < failures->count && strcmp(failures->items[i].agent, agent) == 0; i++) {
        json_begin_object(json, NULL);
        record_write_json(json, &failed_run_type, &failures->items[i]);
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *handle_agent_list(struct api_request *request)
{
    struct database *catalog = request->server->store.catalog;
    CLEANUP(record_list_deinit) token_list tokens = {0};
    CLEANUP(record_list_deinit) heartbeat_list heartbeats = {0};
    CLEANUP(record_list_deinit) failed_run_list failures = {0};
    TRY(tokens_list(catalog, &tokens));
    TRY(schedules_list_heartbeats(catalog, &heartbeats));
    TRY(schedules_list_failures(catalog, &failures));
    CLEANUP(u64_map_deinit) struct u64_map first_heartbeats = record_list_index(&heartbeats, &heartbeat_type);
    CLEANUP(u64_map_deinit) struct u64_map first_failures = record_list_index(&failures, &failed_run_type);

    struct json *json = exchange_begin_json(request->exchange, 200);
    json_begin_array(json, "agents");
    const char *previous = "";
    vector_for_each (token, &tokens) {
        if (role_from_name(token->role) != ROLE_AGENT || strcmp(token->name, previous) == 0)
            continue;
        previous = token->name;
        json_begin_object(json, NULL);
        record_write_json(json, &token_type, token);
        write_hosts(json, &heartbeats, record_index_find(&first_heartbeats, token->name), token->name);
        write_errors(json, &failures, record_index_find(&first_failures, token->name), token->name);
        json_end_object(json);
    }
    json_end_array(json);
    return exchange_end_json(request->exchange);
}

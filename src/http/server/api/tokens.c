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

static void write_hosts(struct json *json, const struct heartbeat *heartbeats, size_t count)
{
    int64_t now_ms = timestamp_now_ms();
    json_begin_array(json, "hosts");
    for (const struct heartbeat *heartbeat = heartbeats; count--; heartbeat++) {
        json_begin_object(json, NULL);
        record_write_json(json, &heartbeat_type, heartbeat);
        json_bool(json, "online", heartbeat->seen_ms + 3 * heartbeat->poll_ms + 2000 > now_ms);
        json_end_object(json);
    }
    json_end_array(json);
}

struct error *handle_agent_list(struct api_request *request)
{
    struct database *catalog = request->server->store.catalog;
    CLEANUP(record_list_deinit) token_list tokens = {0};
    CLEANUP(record_list_deinit) heartbeat_list heartbeats = {0};
    CLEANUP(record_list_deinit) schedule_run_list failures = {0};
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
        struct any_vector hosts = record_list_group(&heartbeats, &heartbeat_type, &first_heartbeats, token->name);
        struct any_vector errors = record_list_group(&failures, &failed_run_type, &first_failures, token->name);
        write_hosts(json, hosts.items, hosts.count);
        record_list_write_json(json, "errors", &failed_run_type, &errors);
        json_end_object(json);
    }
    json_end_array(json);
    return exchange_end_json(request->exchange);
}

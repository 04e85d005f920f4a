#include "http/client/api.h"

#include "base/environment.h"
#include "base/file.h"

enum { TOKEN_LIMIT = 1024, UPLOAD_TIMEOUT_SECONDS = 180 };

static struct error *read_token(struct api *api, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer content = {0};
    if (path)
        TRY(file_read(path, TOKEN_LIMIT, &content));
    struct slice token = slice_trim(path ? buffer_slice(&content) : slice_from_string(getenv("SEAR_TOKEN")));
    if (!token.size)
        return error_advise(error_create(ERROR_USAGE, "there is no token for the server"),
                            "Set SEAR_TOKEN, or give --token-file. The server's first is in its DIR/admin.token.");
    for (size_t at = 0; at < token.size; at++)
        if (token.data[at] <= ' ' || token.data[at] > '~')
            return error_create(ERROR_USAGE, "%s holds something other than one token", path ?: "SEAR_TOKEN");
    api->authorization = string_printf("Authorization: Bearer %.*s", SLICE_ARGUMENTS(token));
    unsetenv("SEAR_TOKEN");
    return NULL;
}

struct error *api_init(struct api *api, const struct client_settings *settings)
{
    const char *server = settings->server ?: environment_get("SEAR_SERVER") ?: "http://127.0.0.1:" SERVER_DEFAULT_PORT;
    TRY(http_check_url("the server's address", server, false));
    struct slice url = slice_from_string(server);
    api->server = memory_copy_text(url.data, url.size - slice_ends_with(url, "/"));
    api->http.ca_path = settings->ca ?: environment_get("SEAR_CA");
    return read_token(api, settings->token_file);
}

void api_deinit(struct api *api)
{
    http_client_deinit(&api->http);
    http_reply_deinit(&api->reply);
    json_document_deinit(&api->answer);
    memory_free(api->server);
    memory_free(api->authorization);
}

static struct error *read_answer(struct api *api)
{
    unsigned status = api->reply.status;
    struct error *unreadable = status == 204 ? NULL : json_parse_object(buffer_slice(&api->reply.body), &api->answer);
    if (!unreadable && status / 100 == 2)
        return NULL;
    const char *message = json_member_string(&api->answer.root, "error");
    const char *advice = json_member_string(&api->answer.root, "advice");
    struct error *error =
        !unreadable && *message
            ? error_create(ERROR_FAILED, "%s (HTTP %u)", message, status)
            : error_create(ERROR_FAILED, "%s gave HTTP %u, and no answer of sear's", api->server, status);
    error_destroy(unreadable);
    return *advice ? error_advise(error, "%s", advice) : error;
}

struct error *api_send(struct api *api, struct api_call call)
{
    json_document_deinit(&api->answer);
    api->answer = (struct json_document){0};
    AUTO_FREE char *url = string_printf("%s/api/v1%s", api->server, call.path);
    AUTO_FREE char *key = call.idempotency_key ? string_printf("Idempotency-Key: %s", call.idempotency_key) : NULL;
    const char *type = call.profile.data ? "Content-Type: application/octet-stream" : "Content-Type: application/json";
    struct http_request request = {call.method, url, (const char *const[]){api->authorization, type, key, NULL},
                                   call.profile.data ? call.profile : call.json,
                                   call.profile.data ? UPLOAD_TIMEOUT_SECONDS : 0};
    TRY(error_wrap(http_client_send(&api->http, &request, &api->reply), "cannot reach %s", api->server));
    return read_answer(api);
}

#include "http/server/api/application.h"

#include "base/clock.h"
#include "console/console.h"
#include "http/server/api/request.h"

enum { JSON_BODY_LIMIT = 256 << 10 };

bool list_has_word(const char *words, struct slice word)
{
    for (struct slice rest = slice_from_string(words), each; slice_split(&rest, ' ', &each);)
        if (slice_equals(each, word))
            return true;
    return false;
}

static bool path_matches(const char *pattern, const char *path, struct slice *subject)
{
    *subject = SLICE("");
    for (; *pattern; pattern++) {
        if (*pattern != '{') {
            if (*pattern != *path++)
                return false;
            continue;
        }
        *subject = (struct slice){path, strcspn(path, "/")};
        if (!subject->size)
            return false;
        path += subject->size;
        pattern = strchr(pattern, '}');
    }
    return !*path;
}

static struct error *route(void *server, struct exchange *exchange)
{
    struct api_request *request = exchange->state = memory_new(struct api_request);
    *request = (struct api_request){server, exchange};
    const char *method = strcmp(exchange->method, "HEAD") == 0 ? "GET" : exchange->method, *allowed = NULL;
    for (const struct route *each = routes; each->method; each++) {
        struct slice subject;
        if (!path_matches(each->path, exchange->path, &subject))
            continue;
        if (strcmp(each->method, method) != 0) {
            allowed = allowed ? exchange_printf(exchange, "%s, %s", allowed, each->method) : each->method;
            continue;
        }
        request->route = each;
        exchange->queue = each->queue;
        exchange->body_limit = JSON_BODY_LIMIT;
        if (each->queue == QUEUE_UPLOAD) {
            exchange->body_limit = (size_t)request->server->settings->max_upload;
            exchange->body_limit_option = "--max-upload";
        }
        return exchange_decode(exchange, subject, false, &request->subject);
    }
    if (!allowed)
        return http_error(404, "there is no such page or route");
    exchange_add_header(exchange, "Allow", allowed);
    return http_error(405, "this route takes only %s", allowed);
}

/* The cause names hosts and users, which a stranger need not learn. The background work logs it. */
static struct error *hide_outage(const struct api_request *request, struct error *error)
{
    if (!error || request->token || error->system_code != STORE_UNAVAILABLE)
        return error;
    error_destroy(error);
    return store_unavailable("the catalog does not answer");
}

static struct error *admit(struct exchange *exchange)
{
    struct api_request *request = exchange->state;
    const char *known = request->route->parameters;
    if (request->route->roles)
        TRY(hide_outage(request, access_check(request)));
    vector_for_each (parameter, &exchange->parameters)
        if (known && !list_has_word(known, slice_from_string(parameter->name)))
            return error_advise(http_error(400, "there is no parameter '%s'", parameter->name), "This route takes: %s.",
                                *known ? known : "none");
    return NULL;
}

static unsigned http_status_for(const struct error *error)
{
    int code = error->system_code;
    if (code < 0)
        return (unsigned)-code;
    if (code == STORE_UNAVAILABLE)
        return 503;
    if (code == ENOSPC || code == EDQUOT || code == EFBIG)
        return 507;
    if (error->kind == ERROR_BAD_INPUT || error->kind == ERROR_UNSUPPORTED)
        return 422;
    return error->kind == ERROR_USAGE ? 400 : 500;
}

/* It logs here, and not in finish(), because a write may wait. */
static struct error *handle(struct exchange *exchange)
{
    struct api_request *request = exchange->state;
    struct error *error = request->route->handle(request);
    if (error && http_status_for(error) >= 500)
        console_warn("%s %s: %s", request->route->method, request->route->path, error->message);
    return hide_outage(request, error);
}

static void respond_with_error(struct api_request *request, const struct error *error)
{
    struct exchange *exchange = request->exchange;
    unsigned status = http_status_for(error);
    if (status == 401)
        exchange_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"sear\"");
    if (status == 429 || status == 503 || status == 507)
        exchange_add_header(exchange, "Retry-After", status == 429 ? "1" : status == 503 ? "5" : "60");
    const char *accepted = exchange_header(exchange, "Accept");
    if (accepted && strstr(accepted, "text/html") && !(request->route && request->route->parameters)) {
        page_respond(request, status, error);
        return;
    }
    struct json *json = exchange_begin_json(exchange, status);
    json_string(json, "error", error->message);
    if (error->advice)
        json_string(json, "advice", error->advice);
    exchange_end_json(exchange);
}

static bool has_header(const struct exchange *exchange, const char *name)
{
    vector_for_each (header, &exchange->headers)
        if (strcmp(header->name, name) == 0)
            return true;
    return false;
}

static void finish(struct exchange *exchange, const struct error *error)
{
    static const struct named_text defaults[] = {
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
    };
    struct api_request *request = exchange->state;
    if (error)
        respond_with_error(request, error);
    for (size_t i = 0; i < ARRAY_COUNT(defaults); i++)
        if (!has_header(exchange, defaults[i].name))
            vector_push(&exchange->headers, defaults[i]);
    const struct route *found = request->route;
    statistics_count_request(&request->server->statistics, found ? found->method : "", found ? found->path : "",
                             exchange->status, clock_now_ns() - exchange->start_ns);
}

static void release(struct exchange *exchange)
{
    struct api_request *request = exchange->state;
    record_list_deinit(&request->found_tokens);
    json_document_deinit(&request->document);
    memory_free(request);
}

struct http_application application_for(struct server *server)
{
    return (struct http_application){route, admit, handle, finish, release, server};
}

struct error *request_json(struct api_request *request, const char *keys, const struct json_value **result)
{
    TRY(error_wrap(json_parse_object(buffer_slice(&request->exchange->body), &request->document),
                   "cannot read the body"));
    const struct json_value *object = *result = &request->document.root;
    for (size_t at = 0; keys && at < object->size; at += 2)
        if (!list_has_word(keys, json_as_text(&object->items[at])))
            return error_advise(http_error(400, "the body has the unknown key '%.64s'", object->items[at].text),
                                "This route takes: %s.", keys);
    return NULL;
}

const char *request_link(struct api_request *request, const char *path)
{
    static const char host_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_:[]";
    const struct server_settings *settings = request->server->settings;
    const char *host = exchange_header(request->exchange, "Host");
    if (settings->public_url || !host || !*host || host[strspn(host, host_characters)])
        return exchange_printf(request->exchange, "%s%s", request->server->url, path);
    return exchange_printf(request->exchange, "%s://%s%s", settings->certificate ? "https" : "http", host, path);
}

/* The server's own page, from web/src/server. It is one file, which holds no data and draws every path. */
#include "http/server/api/handlers.h"

extern const char server_page[], viewer_page[];
#define SETUP_PLACE "@SETUP@"

/* A page carries its policy, with the hashes of its script and style. Only a header can also forbid framing. */
static void add_policy(struct exchange *exchange, const char *page)
{
    static const char lead[] = "\"Content-Security-Policy\" content=\"";
    const char *policy = strstr(page, lead) + strlen(lead);
    exchange_add_header(exchange, "Content-Security-Policy",
                        exchange_printf(exchange, "%.*s; frame-ancestors 'none'", (int)strcspn(policy, "\""), policy));
}

void page_add_viewer_policy(struct exchange *exchange)
{
    add_policy(exchange, viewer_page);
}

static void write_setup(struct json *json, const struct api_request *request, unsigned status,
                        const struct error *error)
{
    json_begin_object(json, NULL);
    json_integer(json, "status", status);
    if (request->token) {
        json_begin_object(json, "session");
        record_write_json(json, &token_type, request->token);
        json_string(json, "csrf", request->session ? access_csrf_token(request).text : "");
        json_end_object(json);
    }
    if (error) {
        json_begin_object(json, "failure");
        json_string(json, "message", error->message);
        json_string(json, "advice", error->advice);
        json_end_object(json);
    }
    json_end_object(json);
}

void page_respond(struct api_request *request, unsigned status, const struct error *error)
{
    struct exchange *exchange = request->exchange;
    exchange_respond(exchange, status, "text/html; charset=utf-8");
    add_policy(exchange, server_page);
    const char *place = strstr(server_page, SETUP_PLACE);
    buffer_append_slice(&exchange->response, slice_between(server_page, place));
    write_setup(&(struct json){.out = &exchange->response, .for_html = true}, request, status, error);
    buffer_append_string(&exchange->response, place + strlen(SETUP_PLACE));
}

struct error *handle_page(struct api_request *request)
{
    page_respond(request, 200, NULL);
    return NULL;
}

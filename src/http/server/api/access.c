/* Who may ask: tokens, sessions and their defences. */
#include <inttypes.h>
#include <strings.h>

#include "http/server/api/handlers.h"

enum { SESSION_SECONDS = 14 * 24 * 3600 };

static bool is_secure(const struct server *server)
{
    return server->settings->certificate || slice_starts_with(slice_from_string(server->url), "https:");
}

/* The prefix keeps a sibling host from planting one. */
static const char *cookie_name(const struct server *server)
{
    return is_secure(server) ? "__Host-sear_session" : "sear_session";
}

/* Lax, so that a link from a chat opens. No GET changes anything. */
static void set_cookie(struct api_request *request, const char *value, int seconds)
{
    exchange_add_header(request->exchange, "Set-Cookie",
                        exchange_printf(request->exchange, "%s=%s; Path=/; Max-Age=%d; HttpOnly; SameSite=Lax%s",
                                        cookie_name(request->server), value, seconds,
                                        is_secure(request->server) ? "; Secure" : ""));
}

/* Fails unless `secret` is a token's. */
static struct error *find_token(struct api_request *request, const char *secret)
{
    TRY(tokens_find(request->server->store.catalog, secret, &request->found_tokens));
    if (request->found_tokens.count)
        return NULL;
    struct rate_limit *limit = &request->server->failures_by_address;
    if (!rate_limit_allows(limit, request->exchange->peer))
        return http_error(429, "this address has passed the limit of %" PRId64 " wrong tokens a second",
                          limit->per_second);
    return http_error(401, "the token is unknown, or has been revoked");
}

static struct error *authenticate(struct api_request *request)
{
    const char *header = exchange_header(request->exchange, "Authorization");
    const char *cookie = exchange_cookie(request->exchange, cookie_name(request->server));
    if (header && strncasecmp(header, "Bearer ", 7) == 0) {
        TRY(find_token(request, header + 7 + strspn(header + 7, " ")));
    } else if (cookie) {
        TRY(tokens_find_by_session(request->server->store.catalog, cookie, &request->found_tokens));
        request->session = cookie;
    }
    if (!request->found_tokens.count)
        return error_advise(http_error(401, cookie ? "the session has ended" : "this needs a token"),
                            "Sign in, or send `Authorization: Bearer TOKEN`.");
    request->token = request->found_tokens.items;
    return NULL;
}

struct id access_csrf_token(const struct api_request *request)
{
    return id_derive(slice_from_string(request->session), SLICE("csrf"));
}

struct error *access_check(struct api_request *request)
{
    TRY(authenticate(request));
    struct rate_limit *limit = &request->server->by_token;
    enum role role = role_from_name(request->token->role);
    /* Each host that shares an agent's token has an allowance of its own. */
    const char *client = exchange_printf(request->exchange, "%s %s", request->token->id,
                                         role == ROLE_AGENT ? request->exchange->peer : "");
    if (!rate_limit_allows(limit, client))
        return http_error(429, "this token has passed the limit of %" PRId64 " requests a second (--rate-limit)",
                          limit->per_second);
    if (!(role & request->route->roles))
        return http_error(403, "a token with the role '%s' may not do this", request->token->role);
    if (!request->session || strcmp(request->route->method, "GET") == 0)
        return NULL;
    struct id expected = access_csrf_token(request);
    if (!secret_equals(expected.text, exchange_header(request->exchange, "X-CSRF-Token")))
        return error_advise(http_error(403, "the X-CSRF-Token header is missing or wrong"), "Reload the page.");
    return NULL;
}

/* Another site's form cannot send this content type, so it cannot sign a visitor in as someone else. */
struct error *handle_sign_in(struct api_request *request)
{
    const char *type = exchange_header(request->exchange, "Content-Type");
    if (!slice_starts_with(slice_from_string(type), "application/json"))
        return http_error(415, "the Content-Type must be application/json");
    const struct json_value *body;
    TRY(request_json(request, "token", &body));
    TRY(find_token(request, json_member_string(body, "token")));
    const struct token *token = request->found_tokens.items;
    if (role_from_name(token->role) == ROLE_AGENT)
        return http_error(403, "an agent's token cannot sign in");
    if (!rate_limit_allows(&request->server->failures_by_address, token->id))
        return http_error(429, "this token has passed the limit of %" PRId64 " sign-ins a second",
                          request->server->failures_by_address.per_second);

    struct secret session = secret_create();
    TRY(sessions_add(request->server->store.catalog, token, &session, SESSION_SECONDS * INT64_C(1000)));
    set_cookie(request, session.text, SESSION_SECONDS);
    record_write_json(exchange_begin_json(request->exchange, 200), &token_type, token);
    return exchange_end_json(request->exchange);
}

struct error *handle_sign_out(struct api_request *request)
{
    if (request->session)
        TRY(sessions_remove(request->server->store.catalog, request->session));
    set_cookie(request, "", 0);
    exchange_respond(request->exchange, 204, NULL);
    return NULL;
}

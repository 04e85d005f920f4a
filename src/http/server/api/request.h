/* A request that has found its route, and what handlers share. */
#pragma once

#include "http/common/json_text.h"
#include "http/server/core/server.h"
#include "http/server/store/tokens.h"
#include "http/server/transport/exchange.h"

struct api_request {
    struct server *server;
    struct exchange *exchange;
    const struct route *route;
    const char *subject;       /* the path's {PART}, decoded; or "" */
    const struct token *token; /* NULL on a public route */
    const char *session;       /* the cookie's secret, if that is how the token was shown */
    token_list found_tokens;
    struct json_document document;
};

typedef struct error *handler(struct api_request *request);

struct route {
    const char *method, *path;
    unsigned roles; /* enum role; 0 for a public route */
    handler *handle;
    const char *parameters; /* those that it takes, between spaces; NULL for a page, which takes any */
    enum request_queue queue;
};

/* Followed by an entry without `method`. docs/openapi.json describes the same. */
extern const struct route routes[];

/* The body, which must be a JSON object whose keys are among `keys`, between spaces; NULL allows any. */
struct error *request_json(struct api_request *request, const char *keys, const struct json_value **result) MUST_CHECK;

/* An absolute URL for a path of this server, as the client reaches it. */
const char *request_link(struct api_request *request, const char *path);

bool list_has_word(const char *words, struct slice word);

/* Finds the token, from the Authorization header or the session, and checks its role, rate and CSRF token. */
struct error *access_check(struct api_request *request) MUST_CHECK;

/* What a session's page sends as X-CSRF-Token. */
struct id access_csrf_token(const struct api_request *request);

/* Responds with the server's page, which shows `error` if there is one. */
void page_respond(struct api_request *request, unsigned status, const struct error *error);

/* Gives the response the viewer's content security policy. */
void page_add_viewer_policy(struct exchange *exchange);

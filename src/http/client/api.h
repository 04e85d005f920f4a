/* A client of the server's API. */
#pragma once

#include "http/common/http_client.h"
#include "http/common/json_text.h"
#include "options/services/settings.h"

/* All zeros before api_init(). */
struct api {
    struct http_client http;
    char *server; /* without a final slash */
    char *authorization;

    /* Of the last call. The status is 0 if no answer came. */
    struct http_reply reply;
    struct json_document answer;
};

/* Takes what `settings` lacks from the environment, and then removes the token from there. */
struct error *api_init(struct api *api, const struct client_settings *settings) MUST_CHECK;
void api_deinit(struct api *api);

struct api_call {
    const char *method;
    const char *path;            /* after /api/v1, and encoded */
    struct slice json, profile;  /* the body, if any */
    const char *idempotency_key; /* or NULL */
};

/* An answer that is no success is an error, with the server's words. */
struct error *api_send(struct api *api, struct api_call call) MUST_CHECK;

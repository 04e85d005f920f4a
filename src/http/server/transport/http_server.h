/* HTTP and TLS on libmicrohttpd. A few threads serve the sockets and never wait; the application runs on pools. */
#pragma once

#include "http/common/listener.h"
#include "http/server/transport/exchange.h"

/* The steps of a request, in order. An error skips to finish(). */
struct http_application {
    /* Must not wait. */
    struct error *(*route)(void *context, struct exchange *exchange);
    /* Runs before a large body is read. */
    struct error *(*admit)(struct exchange *exchange);
    struct error *(*handle)(struct exchange *exchange);
    /* Completes the response, from `error` if there is one. Must not wait. */
    void (*finish)(struct exchange *exchange, const struct error *error);
    /* Frees `state`. It is the only step that follows route() for certain. */
    void (*release)(struct exchange *exchange);
    void *context;
};

struct http_options {
    const char *certificate_path, *key_path; /* PEM; or NULL */
    int64_t timeout_ns;                      /* for a request's headers, and for a pause in its body */
    size_t body_budget;                      /* for all large bodies that are in memory at once */
};

struct http_server;

/* `listener` and `application` must outlast the server. Whether or not it fails, call http_server_destroy(). */
struct error *http_server_create(const struct listener *listener, const struct http_options *options,
                                 const struct http_application *application, struct http_server **result) MUST_CHECK;

/* Answers the requests that are being worked on first. */
void http_server_destroy(struct http_server *server);

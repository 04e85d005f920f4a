/* HTTP requests on libcurl. TLS is always verified, and redirects are not followed. One thread uses a client at a time,
 * and it keeps its connection between requests. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Once, while the process has one thread. */
struct error *http_client_prepare(void) MUST_CHECK;

/* All zeros is ready for use. */
struct http_client {
    const char *ca_path;                   /* trusted in place of the system's authorities; or NULL */
    bool (*is_interrupted)(void *context); /* asked about once a second; or NULL */
    void *context;
    void *handle;
};

void http_client_deinit(struct http_client *client);

struct http_request {
    const char *method, *url;
    const char *const *headers; /* each "Name: value", followed by NULL */
    struct slice body;
    int64_t stall_timeout_s; /* for which nothing may move; 0 for a default */
    size_t reply_limit;      /* in bytes; 0 for a default */
    struct {
        const char *provider, *key_id, *secret_key; /* `provider` as CURLOPT_AWS_SIGV4 takes it */
    } signing;                                      /* all NULL for none */
};

/* False where libcurl is too old for `signing`. */
extern const bool http_client_can_sign;

struct http_reply {
    unsigned status;
    int64_t retry_after_s; /* or 0 */
    struct buffer body;
};

void http_reply_deinit(struct http_reply *reply);

/* Any status is a success. An error never shows the URL, which may hold a secret; ERROR_UNSUPPORTED marks one that
 * another attempt would meet again, such as a certificate that is not trusted. */
struct error *http_client_send(struct http_client *client, const struct http_request *request, struct http_reply *reply)
    MUST_CHECK;

/* Refuses all but https://, and http:// to loopback or with `allow_plain`. `what` names the URL in the message. */
struct error *http_check_url(const char *what, const char *url, bool allow_plain) MUST_CHECK;

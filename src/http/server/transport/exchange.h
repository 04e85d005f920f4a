/* One request and its response. One thread works on it at a time. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "render/json/json.h"

struct named_text {
    const char *name, *value;
};

/* Each queue has threads of its own, so that a long merge never holds up a poll. */
enum request_queue { QUEUE_QUICK, QUEUE_UPLOAD, QUEUE_QUERY, QUEUE_COUNT };

struct exchange {
    struct MHD_Connection *connection;
    struct arena memory;
    int64_t start_ns;

    const char *method;
    const char *path;                     /* as it was sent, with its percent signs */
    VECTOR(struct named_text) parameters; /* decoded: UTF-8, without control characters */
    char peer[48];                        /* the client's address */
    struct buffer body;

    /* The application sets these when it routes the request. */
    enum request_queue queue;
    size_t body_limit;
    const char *body_limit_option; /* that raises it, or NULL */
    void *state;

    unsigned status;
    const char *content_type;
    VECTOR(struct named_text) headers;
    struct buffer response;
    struct json json; /* writes to `response` */
};

void exchange_deinit(struct exchange *exchange);

/* An error that a request should get `status` for. Its `system_code` is the status, negated. */
struct error *http_error(unsigned status, const char *format, ...) PRINTF_LIKE(2, 3) __attribute__((returns_nonnull));

/* Splits the request's target into `path` and `parameters`. */
struct error *exchange_set_target(struct exchange *exchange, const char *target) MUST_CHECK;

/* Undoes percent-encoding. In a query, + is a space. */
struct error *exchange_decode(struct exchange *exchange, struct slice text, bool is_query, const char **decoded)
    MUST_CHECK;

/* These three give NULL for what is missing. An empty parameter is missing, and of several the last holds. */
const char *exchange_parameter(const struct exchange *exchange, const char *name);
const char *exchange_header(const struct exchange *exchange, const char *name);
const char *exchange_cookie(const struct exchange *exchange, const char *name);

/* Leaves `*value` as it is if the parameter is missing. */
struct error *exchange_integer(const struct exchange *exchange, const char *name, int64_t minimum, int64_t maximum,
                               int64_t *value) MUST_CHECK;

/* As `curl -F file=@PATH` sends it. */
#define FORM_TYPE "multipart/form-data"

/* For a request of that Content-Type: replaces the body with the content of its one part. False if it has more or
 * fewer, or is damaged; the body is then of no use. `*file_name` is as the client sent it, or NULL, and lasts as long
 * as the exchange. */
bool exchange_unwrap_form(struct exchange *exchange, const char **file_name) MUST_CHECK;

/* Text that lasts as long as the exchange. */
const char *exchange_printf(struct exchange *exchange, const char *format, ...) PRINTF_LIKE(2, 3);

/* Neither is copied. */
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);

/* Starts the response, in place of any begun before. Its body goes to `response`. */
void exchange_respond(struct exchange *exchange, unsigned status, const char *content_type);

/* The same, with an open JSON object, which exchange_end_json() closes. That returns NULL, for a handler to return. */
struct json *exchange_begin_json(struct exchange *exchange, unsigned status);
struct error *exchange_end_json(struct exchange *exchange);

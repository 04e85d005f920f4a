#include "http/server/transport/exchange.h"

#include <inttypes.h>
#include <microhttpd.h>

#include "http/common/names.h"

enum { TARGET_LIMIT = 8192 };

void exchange_deinit(struct exchange *exchange)
{
    arena_deinit(&exchange->memory);
    vector_deinit(&exchange->parameters);
    vector_deinit(&exchange->headers);
    buffer_deinit(&exchange->body);
    buffer_deinit(&exchange->response);
}

struct error *http_error(unsigned status, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    struct error *error = error_create(ERROR_FAILED, "%s", buffer_string(&text));
    error->system_code = -(int)status;
    return error;
}

struct error *exchange_decode(struct exchange *exchange, struct slice text, bool is_query, const char **decoded)
{
    char *out = arena_alloc(&exchange->memory, text.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        uint64_t byte = is_query && text.data[at] == '+' ? ' ' : (uint8_t)text.data[at];
        if (byte == '%' && (text.size - at < 3 || !slice_to_u64((struct slice){text.data + at + 1, 2}, 16, &byte)))
            return http_error(400, "the URL has a %% without two hex digits after it");
        at += text.data[at] == '%' ? 2 : 0;
        out[size++] = (char)byte;
    }
    *decoded = out;
    return name_is_printable((struct slice){out, size})
               ? NULL
               : http_error(400, "the URL holds a control character, or text that is not UTF-8");
}

struct error *exchange_set_target(struct exchange *exchange, const char *target)
{
    struct slice rest = slice_from_string(target), path = SLICE(""), name, value;
    exchange->path = "";
    if (rest.size > TARGET_LIMIT)
        return http_error(414, "the URL is longer than the limit of %d bytes", TARGET_LIMIT);
    slice_split(&rest, '?', &path);
    exchange->path = arena_copy(&exchange->memory, path);
    while (slice_split(&rest, '&', &value)) {
        if (!slice_split(&value, '=', &name))
            continue;
        struct named_text parameter;
        TRY(exchange_decode(exchange, name, true, &parameter.name));
        TRY(exchange_decode(exchange, value, true, &parameter.value));
        if (value.size)
            vector_push(&exchange->parameters, parameter);
    }
    return NULL;
}

const char *exchange_parameter(const struct exchange *exchange, const char *name)
{
    const char *value = NULL;
    vector_for_each (parameter, &exchange->parameters)
        if (strcmp(parameter->name, name) == 0)
            value = parameter->value;
    return value;
}

const char *exchange_header(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *exchange_cookie(const struct exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, name);
}

struct error *exchange_integer(const struct exchange *exchange, const char *name, int64_t minimum, int64_t maximum,
                               int64_t *value)
{
    const char *text = exchange_parameter(exchange, name);
    uint64_t number;
    if (!text)
        return NULL;
    if (!slice_to_u64(slice_from_string(text), 10, &number) || number < (uint64_t)minimum || number > (uint64_t)maximum)
        return http_error(400, "%s must be a whole number from %" PRId64 " to %" PRId64, name, minimum, maximum);
    *value = (int64_t)number;
    return NULL;
}

const char *exchange_printf(struct exchange *exchange, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    return arena_copy(&exchange->memory, buffer_slice(&text));
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value)
{
    vector_push(&exchange->headers, {name, value});
}

void exchange_respond(struct exchange *exchange, unsigned status, const char *content_type)
{
    exchange->status = status;
    exchange->content_type = content_type;
    exchange->response.size = 0;
    exchange->json = (struct json){.out = &exchange->response};
}

struct json *exchange_begin_json(struct exchange *exchange, unsigned status)
{
    exchange_respond(exchange, status, "application/json");
    json_begin_object(&exchange->json, NULL);
    return &exchange->json;
}

struct error *exchange_end_json(struct exchange *exchange)
{
    json_end_object(&exchange->json);
    buffer_append_char(&exchange->response, '\n');
    return NULL;
}

#include "http/server/transport/exchange.h"

#include <inttypes.h>
#include <microhttpd.h>

#include "http/common/names.h"

enum { TARGET_LIMIT = 8192, FORM_PIECE_BYTES = 16 << 10 };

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

struct form_reader {
    struct exchange *exchange;
    const char *file_name;
    size_t part_count, content_size;
};

/* The post processor works on a copy of what it has read, so the content can overwrite that and needs no memory. */
static enum MHD_Result take_content(void *context, UNUSED enum MHD_ValueKind kind, UNUSED const char *field,
                                    const char *file_name, UNUSED const char *type, UNUSED const char *encoding,
                                    const char *data, uint64_t offset, size_t size)
{
    struct form_reader *reader = context;
    if (!offset && ++reader->part_count > 1)
        return MHD_NO;
    if (!offset && file_name && *file_name)
        reader->file_name = arena_copy(&reader->exchange->memory, slice_from_string(file_name));
    memcpy(reader->exchange->body.data + offset, data, size);
    reader->content_size = offset + size;
    return MHD_YES;
}

/* The post processor reads the Content-Type itself, and cannot be given another. It takes all that follows "boundary="
 * for the boundary, though some clients put a charset there, and it refuses one of a single character unless that is
 * quoted. So the header is rewritten where it lies, in the connection's buffer, with the quotes in the room of its
 * separator. False if it has no boundary. */
static bool normalize_content_type(struct exchange *exchange)
{
    char *header = (char *)exchange_header(exchange, "Content-Type");
    const char *value = strcasestr(header, "boundary=");
    if (!value)
        return false;
    value += strlen("boundary=");
    value += *value == '"';
    struct slice boundary = slice_trim((struct slice){value, strcspn(value, "\";")});
    const char *quote = boundary.size == 1 ? "\"" : "";
    const char *normal =
        exchange_printf(exchange, FORM_TYPE "boundary=%s%.*s%s", quote, SLICE_ARGUMENTS(boundary), quote);
    if (!boundary.size || strlen(normal) > strlen(header))
        return false;
    memcpy(header, normal, strlen(normal) + 1);
    return true;
}

/* Outside the content, the post processor may move its whole buffer for each byte that it skips. So every piece but
 * the last must bring some content. It also fails on what follows the last boundary's line, even a blank one. */
bool exchange_unwrap_form(struct exchange *exchange, const char **file_name)
{
    struct form_reader reader = {exchange};
    struct MHD_PostProcessor *processor =
        normalize_content_type(exchange)
            ? MHD_create_post_processor(exchange->connection, FORM_PIECE_BYTES, take_content, &reader)
            : NULL;
    if (!processor)
        return false;
    bool is_sound = true;
    for (struct slice rest = slice_trim(buffer_slice(&exchange->body)); is_sound && rest.size;) {
        struct slice piece = slice_take(rest, FORM_PIECE_BYTES);
        size_t size_before = reader.content_size;
        rest = slice_skip(rest, piece.size);
        is_sound = MHD_post_process(processor, piece.data, piece.size) == MHD_YES &&
                   (reader.content_size > size_before || !rest.size);
    }
    bool has_ended = MHD_destroy_post_processor(processor) == MHD_YES;
    exchange->body.size = reader.content_size;
    *file_name = reader.file_name;
    return is_sound && has_ended && reader.part_count == 1;
}

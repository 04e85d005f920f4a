#include "http/server/transport/form.h"

#include <microhttpd.h>

enum { PIECE_BYTES = 16 << 10 };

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
bool form_unwrap(struct exchange *exchange, const char **file_name)
{
    struct form_reader reader = {exchange};
    struct MHD_PostProcessor *processor =
        normalize_content_type(exchange)
            ? MHD_create_post_processor(exchange->connection, PIECE_BYTES, take_content, &reader)
            : NULL;
    if (!processor)
        return false;
    bool is_sound = true;
    for (struct slice rest = slice_trim(buffer_slice(&exchange->body)); is_sound && rest.size;) {
        struct slice piece = slice_take(rest, PIECE_BYTES);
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

#include "formats/import/json/json_reader.h"

#include <inttypes.h>
#include <yajl/yajl_parse.h>

#include "formats/text/scan.h"

/* Streamed items are freed in batches, which saves most calls of malloc. */
enum { ITEMS_PER_BATCH = 256, MAX_EXPONENT = 9999 };

struct open_container {
    enum json_type type;
    size_t first;                     /* in `pending`, where its place lies, followed by its items so far */
    const struct json_stream *stream; /* if its own items are streamed */
    size_t owner;                     /* 1 + the depth of the streamed array in whose `batch` its items go; or 0 */
    struct arena batch;
    size_t taken;
};

struct json_reader {
    struct json_document *document;
    const struct json_stream *streams;
    void *context;
    yajl_handle parser;
    struct error *error;
    VECTOR(struct open_container) open;
    VECTOR(struct json_value) pending;
    bool is_whole;

    struct slice block;
    size_t counted; /* how much of `block` the line number covers */
    uint64_t block_offset, line, last_token_offset;
};

static void json_reader_deinit(struct json_reader *reader)
{
    vector_for_each (container, &reader->open)
        arena_deinit(&container->batch);
    vector_deinit(&reader->open);
    vector_deinit(&reader->pending);
    yajl_free(reader->parser);
}

/* Brings the line number up to the byte that the parser read last, and returns that byte's offset. */
static uint64_t find_place(struct json_reader *reader)
{
    size_t consumed = MIN(yajl_get_bytes_consumed(reader->parser), reader->block.size);
    for (; reader->counted < consumed; reader->counted++)
        reader->line += reader->block.data[reader->counted] == '\n';
    return reader->block_offset + consumed - (consumed > 0);
}

static int fail_here(struct json_reader *reader, struct error *error)
{
    uint64_t offset = find_place(reader);
    reader->error = error_wrap(error, "line %" PRIu64 ", offset %" PRIu64, reader->line, offset);
    return false;
}

static struct arena *current_memory(struct json_reader *reader)
{
    size_t owner = reader->open.count ? vector_last(&reader->open)->owner : 0;
    return owner ? &reader->open.items[owner - 1].batch : &reader->document->memory;
}

static int add_value(struct json_reader *reader, struct json_value value)
{
    reader->last_token_offset = reader->block_offset + yajl_get_bytes_consumed(reader->parser);
    if (!reader->open.count) {
        reader->document->root = value;
        reader->is_whole = true;
        return false;
    }
    struct open_container *container = vector_last(&reader->open);
    if (!container->stream) {
        vector_push(&reader->pending, value);
        if (reader->pending.count > INT32_MAX)
            return fail_here(reader, error_create(ERROR_BAD_INPUT, "an array has too many items"));
        return true;
    }
    reader->error = container->stream->take(reader->context, &value);
    if (reader->error && value.type < JSON_ARRAY)
        return fail_here(reader, reader->error);
    if (++container->taken % ITEMS_PER_BATCH == 0)
        arena_deinit(&container->batch);
    return !reader->error;
}

static int on_null(void *reader)
{
    return add_value(reader, (struct json_value){JSON_NULL});
}

static int on_boolean(void *reader, int value)
{
    return add_value(reader, (struct json_value){JSON_NUMBER, .digits = value});
}

static int on_number(void *reader, const char *text, size_t size)
{
    struct decimal number;
    if (!decimal_parse((struct slice){text, size}, &number))
        return on_null(reader);
    int16_t exponent = (int16_t)MAX(-MAX_EXPONENT, MIN(MAX_EXPONENT, number.exponent));
    return add_value(reader, (struct json_value){JSON_NUMBER, exponent, .digits = number.digits});
}

static int on_string(void *reader, const unsigned char *text, size_t size)
{
    const char *copy = arena_copy(current_memory(reader), (struct slice){(const char *)text, size});
    return add_value(reader, (struct json_value){JSON_STRING, .size = (uint32_t)size, .text = copy});
}

static const struct json_stream *find_stream(const struct json_reader *reader)
{
    bool has_key = reader->open.count && vector_last(&reader->open)->type == JSON_OBJECT;
    struct slice key = has_key ? json_as_text(vector_last(&reader->pending)) : SLICE("");
    for (const struct json_stream *stream = reader->streams; stream && stream->take; stream++)
        if (stream->depth == reader->open.count && slice_is(key, stream->key))
            return stream;
    return NULL;
}

static int open_container(struct json_reader *reader, enum json_type type)
{
    if (reader->open.count == LIMIT_NESTING)
        return fail_here(
            reader, error_create(ERROR_BAD_INPUT, "JSON is nested deeper than the limit of %d levels", LIMIT_NESTING));
    struct open_container container = {type, reader->pending.count, type == JSON_ARRAY ? find_stream(reader) : NULL};
    if (container.stream)
        container.owner = reader->open.count + 1;
    else if (reader->open.count)
        container.owner = vector_last(&reader->open)->owner;
    vector_push(&reader->open, container);
    uint64_t offset = reader->last_token_offset = find_place(reader);
    vector_push(&reader->pending, (struct json_value){.size = (uint32_t)reader->line, .digits = (int64_t)offset});
    return true;
}

static int on_object(void *reader)
{
    return open_container(reader, JSON_OBJECT);
}

static int on_array(void *reader)
{
    return open_container(reader, JSON_ARRAY);
}

static struct json_value close_container(struct json_reader *reader)
{
    struct open_container container = vector_pop(&reader->open);
    arena_deinit(&container.batch);
    size_t count = reader->pending.count - container.first - 1;
    if (container.type == JSON_OBJECT)
        count -= count % 2; /* a cut may leave a key without its value */
    struct json_value *items = arena_alloc(current_memory(reader), (count + 1) * sizeof *items);
    memcpy(items, &reader->pending.items[container.first], (count + 1) * sizeof *items);
    reader->pending.count = container.first;
    return (struct json_value){container.type, .size = (uint32_t)count, .items = items + 1};
}

static int on_close(void *reader)
{
    return add_value(reader, close_container(reader));
}

static const yajl_callbacks callbacks = {
    .yajl_null = on_null,
    .yajl_boolean = on_boolean,
    .yajl_number = on_number,
    .yajl_string = on_string,
    .yajl_start_map = on_object,
    .yajl_map_key = on_string,
    .yajl_end_map = on_close,
    .yajl_start_array = on_array,
    .yajl_end_array = on_close,
};

/* Closes what is open. A streamed item is dropped, since half a sample would mislead, unless it has streamed items of
 * its own. */
static void close_all(struct json_reader *reader)
{
    bool holds_stream = false;
    while (reader->open.count && !reader->error) {
        holds_stream |= vector_last(&reader->open)->stream != NULL;
        struct json_value value = close_container(reader);
        if (holds_stream || !reader->open.count || !vector_last(&reader->open)->stream)
            add_value(reader, value);
    }
}

static void mark_damage(struct json_reader *reader, struct import *import)
{
    uint64_t offset = find_place(reader);
    unsigned char *text = yajl_get_error(reader->parser, false, NULL, 0);
    struct slice why = slice_trim(slice_from_string((char *)text));
    why.size -= slice_ends_with(why, ".");
    import_mark_cut(import, "line %" PRIu64 ", offset %" PRIu64 ": not JSON from here on (%.*s)", reader->line, offset,
                    SLICE_ARGUMENTS(why));
    yajl_free_error(reader->parser, text);
}

/* Warns of anything but white space after the document. */
static void check_rest(struct json_reader *reader, struct import *import)
{
    uint64_t end = find_place(reader) + 1;
    input_consume(import->input, reader->counted);
    for (struct slice rest = SLICE(""); !json_first_character(rest);)
        if (!input_next_block(import->input, &rest))
            return;
    import_warn(import, "line %" PRIu64 ", offset %" PRIu64 ": what follows the JSON is ignored", reader->line, end);
}

static bool next_block(struct json_reader *reader, struct input *input)
{
    input_consume(input, reader->block.size);
    reader->block_offset = input_offset(input);
    reader->counted = 0;
    struct error *error = input_peek_for_parser(input, reader->last_token_offset, &reader->block);
    return error ? fail_here(reader, error) : reader->block.size > 0;
}

static void skip_preamble(struct import *import)
{
    struct input *input = import->input;
    struct slice start = input_peek(input, DETECT_BYTES), line;
    const char *first_line = line_find_start(start.data, json_find_start(start).data);
    uint64_t end = input_offset(input) + (uint64_t)(first_line - start.data);
    while (input_offset(input) < end && input_next_line(input, &line))
        if (slice_trim(line).size)
            import_skip_line(import, line, "it comes before the JSON");
}

struct error *json_document_read(struct json_document *document, struct import *import,
                                 const struct json_stream *streams, void *context)
{
    skip_preamble(import);
    CLEANUP(json_reader_deinit) struct json_reader reader = {document, streams, context};
    reader.line = input_line_number(import->input) + 1;
    reader.last_token_offset = input_offset(import->input);
    reader.parser = yajl_alloc(&callbacks, NULL, &reader);
    yajl_config(reader.parser, yajl_dont_validate_strings, true);

    yajl_status status = yajl_status_ok;
    while (status == yajl_status_ok && next_block(&reader, import->input)) {
        status = yajl_parse(reader.parser, (const unsigned char *)reader.block.data, reader.block.size);
        find_place(&reader);
    }
    if (reader.error)
        return reader.error;
    if (reader.is_whole) {
        check_rest(&reader, import);
        return NULL;
    }
    bool after_item = reader.open.count == 1 && reader.open.items[0].type == JSON_ARRAY;
    bool comma_before_bracket = after_item && reader.counted && reader.block.data[reader.counted - 1] == ']';
    document->is_cut = status == yajl_status_ok ? !after_item : !comma_before_bracket;
    if (document->is_cut && status != yajl_status_ok)
        mark_damage(&reader, import);
    else if (document->is_cut)
        import_mark_cut(import, "line %" PRIu64 ", offset %" PRIu64 ": the JSON ends early", reader.line,
                        reader.block_offset);
    close_all(&reader);
    return reader.error;
}

void json_document_deinit(struct json_document *document)
{
    arena_deinit(&document->memory);
}

char json_first_character(struct slice start)
{
    start = slice_trim(start);
    return start.size ? start.data[0] : '\0';
}

struct slice json_find_start(struct slice start)
{
    struct slice rest = start, line;
    for (int count = 0; count < MOST_TITLE_LINES && line_take(&rest, &line); count++) {
        struct slice text = slice_between(line.data + text_indent(line), start.data + start.size);
        bool is_object = slice_starts_with(text, "{");
        if ((is_object || slice_starts_with(text, "[")) &&
            json_first_character(slice_skip(text, 1)) == (is_object ? '"' : '{'))
            return text;
    }
    return start;
}

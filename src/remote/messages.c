#include "remote/messages.h"

#include "base/cursor.h"

enum { MOST_NEWS_BYTES = 256 << 10, MOST_TEXT_BYTES = 64 << 10 };

static void append_text(struct buffer *out, struct slice text)
{
    buffer_append_slice(out, text);
    buffer_append_char(out, '\0');
}

void remote_request_write(const struct remote_request *request, struct buffer *out)
{
    buffer_append_le(out, request->joins_output_to_errors, 1);
    buffer_append_le(out, request->ignores_hangup, 1);
    for (const char *const *word = request->words.items; *word; word++)
        append_text(out, slice_from_string(*word));
}

struct error *remote_request_read(struct slice bytes, struct remote_request *request)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    request->joins_output_to_errors = cursor_u8(&cursor);
    request->ignores_hangup = cursor_u8(&cursor);
    do
        vector_push(&request->words, cursor_string(&cursor).data);
    while (cursor_remaining(&cursor));
    vector_push(&request->words, NULL);
    return cursor.failed ? error_create(ERROR_BAD_INPUT, "the request ends too soon") : NULL;
}

static bool carries_error(unsigned kind)
{
    return kind == NEWS_FAILED || kind == NEWS_CANNOT_RUN;
}

void remote_news_write(struct remote_news news, struct buffer *out)
{
    buffer_append_le(out, news.kind, 1);
    buffer_append_le(out, news.number, 4);
    if (!carries_error(news.kind))
        return;
    buffer_append_le(out, news.error->kind == ERROR_USAGE, 1);
    append_text(out, slice_take(slice_from_string(news.error->message), MOST_TEXT_BYTES));
    append_text(out, slice_take(slice_from_string(news.error->advice), MOST_TEXT_BYTES));
}

struct error *remote_news_read(struct slice *bytes, struct remote_news *news)
{
    *news = (struct remote_news){NEWS_NONE};
    struct cursor cursor = cursor_over(bytes->data, bytes->size);
    uint8_t kind = cursor_u8(&cursor);
    uint32_t number = cursor_u32(&cursor);
    bool is_usage = carries_error(kind) && cursor_u8(&cursor);
    struct slice message = carries_error(kind) ? cursor_string(&cursor) : SLICE("");
    struct slice advice = carries_error(kind) ? cursor_string(&cursor) : SLICE("");
    if (cursor.failed && bytes->size < MOST_NEWS_BYTES)
        return NULL;
    if (cursor.failed || kind == NEWS_NONE || kind >= NEWS_KIND_COUNT)
        return error_create(ERROR_BAD_INPUT, "a message is damaged");

    *bytes = slice_skip(*bytes, cursor_offset(&cursor));
    *news = (struct remote_news){kind, number};
    if (carries_error(kind))
        news->error = error_create(is_usage ? ERROR_USAGE : ERROR_FAILED, "%.*s", SLICE_ARGUMENTS(message));
    if (advice.size)
        error_advise(news->error, "%.*s", SLICE_ARGUMENTS(advice));
    return NULL;
}

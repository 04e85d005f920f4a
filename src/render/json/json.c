#include "render/json/json.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "render/text/text.h"

static bool is_plain(const struct json *json, char c)
{
    return c >= 0x20 && c < 0x7f && c != '"' && c != '\\' && !(json->for_html && (c == '<' || c == '>' || c == '&'));
}

static void append_quoted(struct json *json, struct slice text)
{
    struct buffer *out = json->out;
    buffer_append_char(out, '"');
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && is_plain(json, text.data[plain]))
            plain++;
        buffer_append(out, text.data, plain);
        text = slice_skip(text, plain);
        if (!text.size)
            break;
        const char *start = text.data;
        int32_t character = text_next_character(&text);
        if (character == '"' || character == '\\' || character == '\n')
            buffer_append(out, (char[]){'\\', character == '\n' ? 'n' : (char)character}, 2);
        else if (character < 0x80 || !text_is_printable(character))
            buffer_printf(out, "\\u%04x", character == TEXT_INVALID ? 0xfffd : (unsigned)character);
        else
            buffer_append_slice(out, slice_between(start, text.data));
    }
    buffer_append_char(out, '"');
}

void json_begin_raw(struct json *json, const char *key)
{
    if (json->needs_comma)
        buffer_append_char(json->out, ',');
    json->needs_comma = true;
    if (key) {
        append_quoted(json, slice_from_string(key));
        buffer_append_char(json->out, ':');
    }
}

static void begin(struct json *json, const char *key, char bracket)
{
    json_begin_raw(json, key);
    buffer_append_char(json->out, bracket);
    json->needs_comma = false;
}

static void end(struct json *json, char bracket)
{
    buffer_append_char(json->out, bracket);
    json->needs_comma = true;
}

void json_begin_object(struct json *json, const char *key)
{
    begin(json, key, '{');
}

void json_end_object(struct json *json)
{
    end(json, '}');
}

void json_begin_array(struct json *json, const char *key)
{
    begin(json, key, '[');
}

void json_end_array(struct json *json)
{
    end(json, ']');
}

void json_slice(struct json *json, const char *key, struct slice text)
{
    json_begin_raw(json, key);
    append_quoted(json, text);
}

void json_string(struct json *json, const char *key, const char *text)
{
    json_slice(json, key, slice_from_string(text));
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    json_begin_raw(json, key);
    buffer_append_i64(json->out, value);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    json_begin_raw(json, key);
    buffer_append_u64(json->out, value);
}

void json_decimal(struct json *json, const char *key, int64_t value, unsigned scale)
{
    json_begin_raw(json, key);
    buffer_append_decimal(json->out, value, scale);
}

void json_bool(struct json *json, const char *key, bool value)
{
    json_begin_raw(json, key);
    buffer_append_string(json->out, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    json_begin_raw(json, key);
    buffer_append_string(json->out, "null");
}

void json_number(struct json *json, const char *key, double value)
{
    char text[32] = "null";
    for (int digits = 15; isfinite(value) && digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    json_begin_raw(json, key);
    buffer_append_string(json->out, text);
}

#include "http/common/names.h"

#include <ctype.h>

#include "render/text/text.h"

bool name_is_printable(struct slice text)
{
    while (text.size)
        if (!text_is_printable(text_next_character(&text)))
            return false;
    return true;
}

struct error *name_check(const char *what, struct slice name)
{
    if (!name.size)
        return error_create(ERROR_USAGE, "%s is missing", what);
    if (name.size > NAME_LIMIT)
        return error_create(ERROR_USAGE, "%s is longer than the limit of %d bytes", what, NAME_LIMIT);
    if (!name_is_printable(name))
        return error_create(ERROR_USAGE, "%s holds a control character, or is not UTF-8", what);
    if (slice_is(name, ".") || slice_is(name, ".."))
        return error_create(ERROR_USAGE, "%s cannot be . or .., which a URL cannot hold", what);
    return NULL;
}

const char *name_clean(struct arena *memory, struct slice text, size_t limit)
{
    CLEANUP(buffer_deinit) struct buffer clean = {0};
    while (text.size) {
        const char *start = text.data;
        bool is_printable = text_is_printable(text_next_character(&text));
        struct slice character = is_printable ? slice_between(start, text.data) : SLICE(" ");
        if (clean.size + character.size > limit)
            break;
        buffer_append_slice(&clean, character);
    }
    return arena_copy(memory, buffer_slice(&clean));
}

bool labels_next(struct slice *rest, struct slice *key, struct slice *value)
{
    return slice_split(rest, '\n', value) && slice_split(value, '=', key);
}

struct error *labels_add(struct buffer *labels, struct slice key, struct slice value)
{
    TRY(name_check("a label's key", key));
    if (slice_find(key, "=") || !name_is_printable(value))
        return error_create(ERROR_USAGE, "the label %.*s has = in its key, or a control character in its value",
                            SLICE_ARGUMENTS(key));
    if (key.size + 1 + value.size > LABEL_LIMIT)
        return error_create(ERROR_USAGE, "the label %.*s is longer than the limit of %d bytes", SLICE_ARGUMENTS(key),
                            LABEL_LIMIT);
    size_t count = 0;
    for (struct slice rest = buffer_slice(labels), known, ignored; labels_next(&rest, &known, &ignored); count++)
        if (slice_equals(known, key))
            return NULL;
    if (count == LABEL_COUNT_LIMIT)
        return error_create(ERROR_USAGE, "there are more labels than the limit of %d", LABEL_COUNT_LIMIT);
    buffer_printf(labels, "%.*s=%.*s\n", SLICE_ARGUMENTS(key), SLICE_ARGUMENTS(value));
    return NULL;
}

struct error *labels_add_pair(struct buffer *labels, struct slice pair)
{
    struct slice key;
    if (!slice_find(pair, "=") || !slice_split(&pair, '=', &key))
        return error_create(ERROR_USAGE, "the label '%.*s' is not KEY=VALUE", SLICE_ARGUMENTS(pair));
    return labels_add(labels, key, pair);
}

void labels_write_json(struct json *json, const char *name, struct slice labels)
{
    json_begin_object(json, name);
    for (struct slice rest = labels, key, value; labels_next(&rest, &key, &value);) {
        AUTO_FREE char *key_text = memory_copy_text(key.data, key.size);
        json_slice(json, key_text, value);
    }
    json_end_object(json);
}

void url_append_encoded(struct buffer *url, struct slice text)
{
    for (size_t at = 0; at < text.size; at++) {
        unsigned char byte = (unsigned char)text.data[at];
        if (byte < 0x80 && (isalnum(byte) || byte == '-' || byte == '_' || byte == '.'))
            buffer_append_char(url, (char)byte);
        else
            buffer_printf(url, "%%%02X", byte);
    }
}

void url_append_parameter(struct buffer *url, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(url, "%c%s=", slice_find(buffer_slice(url), "?") ? '&' : '?', name);
    url_append_encoded(url, slice_from_string(value));
}

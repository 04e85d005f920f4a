#include "formats/text/scan.h"

#include <strings.h>

bool text_is_digits(struct slice text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i]))
            return false;
    return text.size;
}

bool text_has_word(struct slice text, const char *word)
{
    size_t size = strlen(word);
    for (size_t at = 0; at + size <= text.size; at++)
        if ((text.data[at] | 0x20) == (word[0] | 0x20) && strncasecmp(text.data + at, word, size) == 0)
            return true;
    return false;
}

bool text_is_any(struct slice text, const char *const *list)
{
    while (*list && !slice_is(text, *list))
        list++;
    return *list;
}

bool text_starts_with_any(struct slice text, const char *const *list)
{
    while (*list && !slice_starts_with(text, *list))
        list++;
    return *list;
}

size_t text_indent(struct slice text)
{
    size_t indent = 0;
    while (indent < text.size && is_blank(text.data[indent]))
        indent++;
    return indent;
}

struct slice text_take_word(struct slice *rest)
{
    struct slice text = slice_skip(*rest, text_indent(*rest));
    size_t size = 0;
    while (size < text.size && !is_blank(text.data[size]))
        size++;
    *rest = slice_skip(text, size);
    return slice_take(text, size);
}

struct slice text_take_last_word(struct slice *rest)
{
    struct slice text = *rest;
    while (text.size && is_blank(text.data[text.size - 1]))
        text.size--;
    size_t start = text.size;
    while (start && !is_blank(text.data[start - 1]))
        start--;
    *rest = slice_take(text, start);
    return slice_skip(text, start);
}

bool text_take_prefix(struct slice *text, const char *prefix)
{
    if (!slice_starts_with(*text, prefix))
        return false;
    *text = slice_skip(*text, strlen(prefix));
    return true;
}

bool text_take_suffix(struct slice *text, const char *suffix)
{
    if (!slice_ends_with(*text, suffix))
        return false;
    text->size -= strlen(suffix);
    return true;
}

static bool cut_at(struct slice text, const char *at, const char *separator, struct slice *before, struct slice *after)
{
    if (!at)
        return false;
    if (before)
        *before = slice_between(text.data, at);
    if (after)
        *after = slice_between(at + strlen(separator), text.data + text.size);
    return true;
}

bool text_cut(struct slice text, const char *separator, struct slice *before, struct slice *after)
{
    return cut_at(text, slice_find(text, separator), separator, before, after);
}

bool text_cut_last(struct slice text, const char *separator, struct slice *before, struct slice *after)
{
    const char *at = slice_find_last(text, separator[0]);
    while (at && !slice_starts_with(slice_between(at, text.data + text.size), separator))
        at = slice_find_last(slice_between(text.data, at), separator[0]);
    return cut_at(text, at, separator, before, after);
}

bool text_take_last_group(struct slice *text, struct slice *inside)
{
    if (!slice_ends_with(*text, ")"))
        return false;
    for (size_t at = text->size, depth = 0; at--;) {
        depth += text->data[at] == ')';
        if (text->data[at] == '(' && !--depth) {
            *inside = slice_between(text->data + at + 1, text->data + text->size - 1);
            text->size = at;
            return true;
        }
    }
    return false;
}

bool text_take_pid(struct slice *text, uint32_t *pid)
{
    struct slice name = *text, inside;
    if (!text_take_last_group(&name, &inside) || !slice_ends_with(name, " "))
        return false;
    text_take_prefix(&inside, "PID: ");
    if (!text_to_u32(inside, pid))
        return false;
    *text = slice_trim(name);
    return true;
}

bool text_is_filler(struct slice line)
{
    line = slice_trim(line);
    return !line.size || slice_is(line, "^C") || slice_is(line, "[...]");
}

bool text_to_address(struct slice text, uint64_t *address)
{
    return text_take_prefix(&text, "0x") && slice_to_u64(text, 16, address);
}

struct slice text_without_offset(struct slice symbol)
{
    struct slice name, offset;
    uint64_t value;
    bool has_offset = text_cut_last(symbol, "+", &name, &offset) && name.size &&
                      (text_to_address(offset, &value) || text_is_digits(offset));
    return has_offset ? name : symbol;
}

bool text_to_u32(struct slice text, uint32_t *value)
{
    uint64_t wide;
    if (!slice_to_u64(text, 10, &wide) || wide > UINT32_MAX)
        return false;
    *value = (uint32_t)wide;
    return true;
}

bool text_to_place(struct slice text, struct slice *file, uint32_t *line)
{
    struct slice name, number;
    if (!text_cut_last(text, ":", &name, &number) || !text_to_u32(number, line))
        return false;
    *file = name;
    return true;
}

/* The length of the "ESC [ 1;32 m", or like code for a terminal, that `text` begins with, or 0. */
static size_t measure_colour_code(struct slice text)
{
    size_t size = 2;
    if (!slice_starts_with(text, "\033["))
        return 0;
    while (size < text.size && text.data[size] >= '0' && text.data[size] < '@')
        size++;
    return size < text.size && text.data[size] >= '@' ? size + 1 : 0;
}

struct slice text_clean_pasted(struct slice text, struct buffer *storage)
{
    if (!memchr(text.data, '\033', text.size) && !memchr(text.data, '\xa0', text.size))
        return text;
    storage->size = 0;
    while (text.size) {
        size_t code = measure_colour_code(text);
        bool is_space = slice_starts_with(text, "\xc2\xa0");
        if (!code)
            buffer_append(storage, is_space ? " " : text.data, 1);
        text = slice_skip(text, code ? code : 1 + (size_t)is_space);
    }
    return buffer_slice(storage);
}

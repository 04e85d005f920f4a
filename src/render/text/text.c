#include "render/text/text.h"

#include <stdio.h>

#define ELLIPSIS "…"

struct character_range {
    int32_t first, last;
};

/* Terminals differ on rare characters. These cover the combining marks, East Asian scripts and emoji in common use. */
static const struct character_range zero_width[] = {
    {0x300, 0x36f},   {0x483, 0x489},   {0x591, 0x5bd},   {0x610, 0x61a},   {0x64b, 0x65f},   {0xe31, 0xe31},
    {0xe34, 0xe3a},   {0xe47, 0xe4e},   {0x1160, 0x11ff}, {0x1ab0, 0x1aff}, {0x1dc0, 0x1dff}, {0x200b, 0x200d},
    {0x2060, 0x2064}, {0x20d0, 0x20ff}, {0x3099, 0x309a}, {0xfe00, 0xfe0f}, {0xfe20, 0xfe2f}, {0xe0100, 0xe01ef},
};
static const struct character_range double_width[] = {
    {0x1100, 0x115f},   {0x231a, 0x231b},   {0x26a1, 0x26a1},   {0x2705, 0x2705},   {0x2728, 0x2728},
    {0x274c, 0x274c},   {0x2b50, 0x2b50},   {0x2e80, 0x303e},   {0x3041, 0xa4cf},   {0xac00, 0xd7a3},
    {0xf900, 0xfaff},   {0xfe30, 0xfe6f},   {0xff01, 0xff60},   {0xffe0, 0xffe6},   {0x1f300, 0x1f64f},
    {0x1f680, 0x1f6ff}, {0x1f7e0, 0x1f7eb}, {0x1f90c, 0x1f9ff}, {0x1fa70, 0x1faff}, {0x20000, 0x3fffd},
};
static const struct character_range unprintable[] = {
    {TEXT_INVALID, 0x1f}, {0x7f, 0x9f},     {0x61c, 0x61c},   {0x200e, 0x200f},
    {0x2028, 0x202e},     {0x2066, 0x2069}, {0xfeff, 0xfeff},
};

static bool in_ranges(int32_t character, const struct character_range *ranges, size_t count)
{
    for (size_t i = 0; i < count && character >= ranges[i].first; i++)
        if (character <= ranges[i].last)
            return true;
    return false;
}

int32_t text_next_character(struct slice *text)
{
    static const int32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text->data;
    size_t available = text->size;
    *text = slice_skip(*text, 1);
    if (bytes[0] < 0x80)
        return bytes[0];
    size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || size > available)
        return TEXT_INVALID;
    int32_t character = bytes[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return TEXT_INVALID;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    if (character < least[size] || character > 0x10ffff || (character >= 0xd800 && character <= 0xdfff))
        return TEXT_INVALID;
    *text = slice_skip(*text, size - 1);
    return character;
}

size_t text_put_character(int32_t character, char *out)
{
    size_t size = 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        out[i] = (char)(0x80 | (character & 0x3f));
    out[0] = (char)(size > 1 ? 0xf00 >> size | character : character);
    return size;
}

bool text_is_printable(int32_t character)
{
    return !in_ranges(character, unprintable, ARRAY_COUNT(unprintable));
}

/* Takes one character, appends it unless `out` is NULL, and returns its width. */
static size_t take_character(struct slice *text, struct buffer *out)
{
    const char *start = text->data;
    int32_t character = text_next_character(text);
    if (!text_is_printable(character)) {
        char escape[16];
        int size = character < 0x80 ? snprintf(escape, sizeof escape, "\\x%02x", (uint8_t)*start)
                                    : snprintf(escape, sizeof escape, "\\u%04x", (unsigned)character);
        if (out)
            buffer_append_string(out, escape);
        return (size_t)size;
    }
    if (out)
        buffer_append_slice(out, slice_between(start, text->data));
    if (in_ranges(character, zero_width, ARRAY_COUNT(zero_width)))
        return 0;
    return in_ranges(character, double_width, ARRAY_COUNT(double_width)) ? 2 : 1;
}

/* Appends all of it unless `out` is NULL, and returns its width. */
static size_t take_all(struct slice text, struct buffer *out)
{
    size_t width = 0;
    while (text.size) {
        size_t plain = 0;
        while (plain < text.size && text.data[plain] >= 0x20 && text.data[plain] < 0x7f)
            plain++;
        if (out)
            buffer_append(out, text.data, plain);
        text = slice_skip(text, plain);
        width += plain + (text.size ? take_character(&text, out) : 0);
    }
    return width;
}

void text_append_escaped(struct buffer *out, struct slice text)
{
    take_all(text, out);
}

size_t text_width(struct slice text)
{
    return take_all(text, NULL);
}

/* The longest start of `text` that fits. */
static struct slice fitting_start(struct slice text, size_t width)
{
    struct slice rest = text;
    for (size_t used = 0; rest.size;) {
        struct slice after = rest;
        used += take_character(&after, NULL);
        if (used > width)
            break;
        rest = after;
    }
    return slice_take(text, text.size - rest.size);
}

size_t text_append_fitted(struct buffer *out, struct slice text, size_t width, enum text_cut cut)
{
    size_t remaining = text_width(text);
    if (remaining <= width)
        return take_all(text, out);
    if (!width)
        return 0;
    size_t start_width = cut == TEXT_CUT_END ? width - 1 : cut == TEXT_CUT_MIDDLE ? (width - 1) / 3 : 0;
    size_t used = take_all(fitting_start(text, start_width), out) + 1;
    buffer_append_string(out, ELLIPSIS);
    if (cut == TEXT_CUT_END)
        return used;
    while (remaining > width - used)
        remaining -= take_character(&text, NULL);
    return used + take_all(text, out);
}

void text_append_padded(struct buffer *out, struct slice text, size_t width, enum text_cut cut)
{
    size_t used = text_append_fitted(out, text, width, cut);
    buffer_append_repeated(out, ' ', width - used);
}

void text_append_wrapped(struct buffer *out, struct slice text, size_t indent, size_t width)
{
    size_t column = indent;
    bool first = true;
    for (struct slice word; slice_split(&text, ' ', &word); first = false) {
        if (!first && width && column + 1 + text_width(word) > width) {
            buffer_append_char(out, '\n');
            buffer_append_repeated(out, ' ', indent);
            column = indent;
        } else if (!first) {
            buffer_append_char(out, ' ');
            column++;
        }
        column += take_all(word, out);
    }
}

void text_append_bar(struct buffer *out, int eighths)
{
    static const char *const blocks[] = {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    for (; eighths > 0; eighths -= 8)
        buffer_append_string(out, blocks[MIN(eighths, 8) - 1]);
}

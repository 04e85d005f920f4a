/* Foreign text on a terminal. Control characters, bidirectional overrides and invalid UTF-8 are written as escapes
 * (\x1b, \u202e), and widths are those of the escaped text, in columns. No locale is needed. */
#pragma once

#include "base/buffer.h"
#include "views/model/style.h"

enum { TEXT_INVALID = -1, TEXT_LONGEST_CHARACTER = 4 };

/* Takes one character from the start of `text`, which is not empty. A bad byte is taken alone, as TEXT_INVALID. */
int32_t text_next_character(struct slice *text);

/* Writes it as UTF-8, and returns the number of bytes. */
size_t text_put_character(int32_t character, char *out);

/* Whether a character may be shown as it is. */
bool text_is_printable(int32_t character);

void text_append_escaped(struct buffer *out, struct slice text);
size_t text_width(struct slice text);

static inline size_t text_string_width(const char *text)
{
    return text_width(slice_from_string(text));
}

/* Appends it escaped, within `width` columns, with an ellipsis for what is cut. Returns the columns used. */
size_t text_append_fitted(struct buffer *out, struct slice text, size_t width, enum text_cut cut);

/* The same, then spaces up to `width`. */
void text_append_padded(struct buffer *out, struct slice text, size_t width, enum text_cut cut);

/* Appends it escaped, broken at spaces to stay within `width` (0 for no limit). The first line starts at column
 * `indent`, which the caller has reached; later ones are indented to it. No newline follows the last. */
void text_append_wrapped(struct buffer *out, struct slice text, size_t indent, size_t width);

/* Appends a bar of this many eighths of a column. */
void text_append_bar(struct buffer *out, int eighths);

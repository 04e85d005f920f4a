/* Colours for a terminal. They are the basic ones, so that they follow the user's theme. */
#pragma once

#include "base/buffer.h"
#include "views/model/style.h"

/* Neither writes anything without `color`. */
void style_begin(struct buffer *out, bool color, enum style style);
void style_end(struct buffer *out, bool color, enum style style);

/* Appends foreign text, escaped, in a style. */
void style_append(struct buffer *out, bool color, enum style style, const char *text);

/* The same, wrapped as by text_append_wrapped(), and then a newline. */
void style_append_paragraph(struct buffer *out, bool color, enum style style, const char *text, size_t indent,
                            size_t width);

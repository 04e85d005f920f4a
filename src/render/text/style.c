#include "render/text/style.h"

#include "render/text/text.h"

void style_begin(struct buffer *out, bool color, enum style style)
{
    static const char *const codes[STYLE_COUNT] = {
        [STYLE_STRONG] = "1", [STYLE_FAINT] = "2",    [STYLE_HOT] = "1;31",
        [STYLE_WARM] = "33",  [STYLE_LIBRARY] = "36", [STYLE_KERNEL] = "35",
        [STYLE_JIT] = "32",   [STYLE_COMMAND] = "32", [STYLE_GOOD] = "1;32",
    };
    if (color && style != STYLE_PLAIN)
        buffer_printf(out, "\033[%sm", codes[style]);
}

void style_end(struct buffer *out, bool color, enum style style)
{
    if (color && style != STYLE_PLAIN)
        buffer_append_string(out, "\033[0m");
}

void style_append(struct buffer *out, bool color, enum style style, const char *text)
{
    if (!*text)
        return;
    style_begin(out, color, style);
    text_append_escaped(out, slice_from_string(text));
    style_end(out, color, style);
}

void style_append_paragraph(struct buffer *out, bool color, enum style style, const char *text, size_t indent,
                            size_t width)
{
    style_begin(out, color, style);
    text_append_wrapped(out, slice_from_string(text), indent, width);
    style_end(out, color, style);
    buffer_append_char(out, '\n');
}

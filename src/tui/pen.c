#include "tui/pen.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <math.h>
#include <wchar.h>

/* For a locale that lacks the character. */
static wchar_t stand_in(wchar_t character)
{
    static const wchar_t drawn[] = L"…│├└─┌┐┘▸▾·→←↑↓█▉▊▋▌▍▎▏▁▂▃▄▅▆▇▒░×±";
    static const wchar_t plain[] = L"~||`-+++>v.><^v#####  |..::==#%.x~";
    _Static_assert(sizeof drawn == sizeof plain, "one stand-in for each");
    const wchar_t *found = wcschr(drawn, character);
    return found ? plain[found - drawn] : L'?';
}

struct pen pen_at(int y, bool is_cursor)
{
    struct pen pen = {y, 0, COLS, is_cursor};
    if (is_cursor)
        pen_repeat(&(struct pen){y, 0, COLS, true}, INK_CURSOR, " ", COLS);
    return pen;
}

void pen_fit(struct pen *pen, int ink, struct slice text, int width, enum text_cut cut)
{
    width = MIN(width, pen_room(pen));
    if (width <= 0 || !text.size)
        return;
    CLEANUP(buffer_deinit) struct buffer safe = {0};
    int used = (int)text_append_fitted(&safe, text, (size_t)width, cut);
    bool is_visible = move(pen->y, pen->x) == OK;
    ink_use(pen->is_cursor ? INK_CURSOR : ink);
    for (struct slice rest = buffer_slice(&safe); is_visible && rest.size;) {
        wchar_t character = text_next_character(&rest);
        if (wcwidth(character) < 0)
            character = stand_in(character);
        addnwstr(&character, 1);
    }
    pen->x += used;
}

void pen_text(struct pen *pen, int ink, const char *text)
{
    pen_fit(pen, ink, slice_from_string(text), pen_room(pen), TEXT_CUT_END);
}

void pen_printf(struct pen *pen, int ink, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    pen_text(pen, ink, buffer_string(&text));
}

void pen_repeat(struct pen *pen, int ink, const char *character, int width)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (int count = MIN(width, pen_room(pen)); count > 0; count--)
        buffer_append_string(&text, character);
    pen_text(pen, ink, buffer_string(&text));
}

void pen_cell(struct pen *pen, int ink, const char *text, int width, enum text_cut cut)
{
    int end = pen->x + width;
    pen_fit(pen, ink, slice_from_string(text), width, cut);
    pen_repeat(pen, ink, " ", end - pen->x);
}

void pen_right(struct pen *pen, int ink, const char *text, int width)
{
    pen_repeat(pen, ink, " ", width - string_width(text));
    pen_fit(pen, ink, slice_from_string(text), width, TEXT_CUT_END);
}

void pen_column(struct pen *pen, int ink, double height)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    pen_text(pen, ink, blocks[height > 0 ? (int)ceil(8 * fmin(height, 1)) : 0]);
}

void pen_share(struct pen *pen, int64_t part, int64_t whole)
{
    pen_right(pen, (int)style_for_share(part, whole), part ? format_share(part, whole, 1).text : "", SHARE_COLUMNS);
}

void pen_value(struct pen *pen, const struct query_metric *metric, int64_t value)
{
    struct formatted text = format_metric(metric, value);
    double rounded = (double)value;
    for (unsigned digit = 0; digit < metric->scale; digit++)
        rounded /= 10;
    if (strlen(text.text) >= VALUE_COLUMNS)
        snprintf(text.text, sizeof text.text, "%.3g", rounded);
    pen_right(pen, STYLE_PLAIN, value ? text.text : "", VALUE_COLUMNS);
}

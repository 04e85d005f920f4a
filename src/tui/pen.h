/* Writes along one line of the screen. All text may be foreign: it is escaped, and cut at the pen's end. */
#pragma once

#include "query/select/metric_format.h"
#include "render/text/text.h"
#include "tui/ink.h"

struct pen {
    int y, x, end;
    bool is_cursor; /* everything is drawn as INK_CURSOR */
};

/* Across the whole screen. A cursor's line is filled at once. */
struct pen pen_at(int y, bool is_cursor);

static inline int pen_room(const struct pen *pen)
{
    return MAX(pen->end - pen->x, 0);
}

static inline int string_width(const char *text)
{
    return (int)MIN(text_string_width(text), (size_t)INT16_MAX);
}

/* At most `width` columns. */
void pen_fit(struct pen *pen, int ink, struct slice text, int width, enum text_cut cut);

void pen_text(struct pen *pen, int ink, const char *text);
void pen_printf(struct pen *pen, int ink, const char *format, ...) PRINTF_LIKE(3, 4);

/* Exactly `width` columns. */
void pen_cell(struct pen *pen, int ink, const char *text, int width, enum text_cut cut);
void pen_right(struct pen *pen, int ink, const char *text, int width);
void pen_repeat(struct pen *pen, int ink, const char *character, int width);

/* One column of a graph, from 0 to 1 high. Only 0 is blank. */
void pen_column(struct pen *pen, int ink, double height);

enum { SHARE_COLUMNS = 7, VALUE_COLUMNS = 10 };

/* Each takes its columns, a space before it included. A value of 0 is left blank. */
void pen_share(struct pen *pen, int64_t part, int64_t whole);
void pen_value(struct pen *pen, const struct query_metric *metric, int64_t value);

/* Text in columns, fitted to a terminal. Start with `{.columns = ..., .column_count = ...}`, and add cells row by row.
 * A column whose cells are all empty is left out. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "render/text/style.h"
#include "render/text/text.h"

struct table_column {
    const char *title;    /* the titles are shown if the first column has one */
    bool right;           /* aligned to the right, as numbers are */
    unsigned least_width; /* that it may be cut to; 0 if it is never cut */
    enum text_cut cut;
    unsigned drop_rank; /* when cutting is not enough, the highest goes first; 0 stays */
};

/* `prefix` and `suffix` are faint, and never cut. All three may be foreign text, or NULL. */
struct table_cell {
    const char *text;
    enum style style;
    const char *prefix, *suffix;
};

struct table {
    const struct table_column *columns;
    size_t column_count;
    size_t indent;
    VECTOR(struct table_cell) cells;
    struct arena text;
};

void table_deinit(struct table *table);

/* Both copy the text. */
void table_add_cell(struct table *table, struct table_cell cell);
void table_add(struct table *table, enum style style, const char *text);

/* A `width` of 0 cuts and drops nothing. */
void table_write(const struct table *table, size_t width, bool color, struct buffer *out);

/* What the TUI and the page share in browsing a table: rows that open to nested ones, all under one table's columns. */
#pragma once

#include "base/u64_map.h"
#include "views/model/report.h"

enum { MOST_COLUMNS = 40 };

struct row_ref {
    const struct view_table *table;
    size_t index;
    const char *heading; /* of a nested row: the title of the column that it came from */
};

/* A cell, and the index of the column to put it in. */
struct placed_cell {
    size_t column;
    struct view_cell cell;
};

/* A row's cells that are not blank, under the columns of `top`. Of a row of another type, a cell goes under the column
 * of the same title; without one, words go in the main column, in order. Returns how many. */
size_t row_place_cells(const struct row_type *top, struct row_ref row, struct placed_cell cells[MOST_COLUMNS]);

/* Widens `widths`, by column, to hold the row. A column that stays 0 has nothing to show. */
void row_measure(const struct row_type *top, struct row_ref row, unsigned widths[MOST_COLUMNS]);

struct fitted_column {
    size_t index;
    unsigned width; /* without the gap before it; the main column's is all that is left */
};

enum { COLUMN_GAP = 2 };

/* The columns that a window of this many characters has room for: the figures, the main column, and then other text.
 * Returns how many. */
size_t columns_fit(const struct row_type *rows, unsigned window, const unsigned measured[MOST_COLUMNS],
                   struct fitted_column fitted[MOST_COLUMNS]);

/* The key of --sort that a column stands for, or NULL. */
const char *column_sort_key(const struct table_type *type, const struct view_column *column);

/* What a row is about. Fields that do not apply are 0. */
struct row_subject {
    function_id function;
    string_id file;
    uint32_t line;
};

struct row_subject row_subject(struct row_ref row);

/* Whether its name or its file has `search` in it. A function's name counts if it is one of `functions`. */
bool row_matches(struct row_ref row, const char *search, const struct function_set *functions);

/* These identify a function and a row across queries and profiles. */
uint64_t function_key(const struct profile *profile, function_id id);
uint64_t row_key(struct row_ref row);

typedef VECTOR(struct row_ref) row_refs;

/* Appends the rows that a row opens to. With `rows` NULL, it only tells whether there are any. */
bool row_children(struct row_ref row, row_refs *rows);

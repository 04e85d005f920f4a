/* Tables with a header row, as profilers export them and spreadsheets save them again: parted by tabs, commas or
 * semicolons, with either decimal mark, below any number of title lines. A cell never spans lines. */
#pragma once

#include "base/buffer.h"
#include "formats/import/importer.h"
#include "formats/text/number.h"

/* The cells of one line. */
struct csv_row {
    VECTOR(struct slice) cells; /* without quotes, but with their blanks: some tables indent */
    struct buffer text;
};

enum { NO_COLUMN = -1 };

/* The first cell that is `titles`, or starts with it where that ends in '*'. Case and outer blanks do not matter. With
 * "A|B", B is looked for if there is no A. */
int csv_row_find(const struct csv_row *row, const char *titles);

static inline bool csv_row_has(const struct csv_row *row, const char *titles)
{
    return csv_row_find(row, titles) != NO_COLUMN;
}

/* The cell without outer blanks; empty for NO_COLUMN, and past the row's end. */
struct slice csv_row_cell(const struct csv_row *row, int column);

struct csv_kind {
    const char *keyword; /* that the header's line holds, in any case */
    bool (*is_header)(const struct csv_row *row);
    const char *needs; /* for the error: what a header has */
};

enum match csv_detect(struct slice start, const struct csv_kind *kind);

struct csv_table {
    struct import *import;
    struct csv_row header, row;
    struct slice line; /* of `row` */
    const char *separator;
    char decimal_mark;
    int name_column; /* where names are not quoted, it takes a row's surplus cells */
    char *header_line;
};

/* Reads up to the header. Call csv_deinit() even if this fails. */
struct error *csv_open(struct csv_table *table, struct import *import, const struct csv_kind *kind) MUST_CHECK;
void csv_deinit(struct csv_table *table);

/* Reads the next row that is not empty. False at the end. With `*is_whole` false, it does not fit the header. */
bool csv_next(struct csv_table *table, bool *is_whole);

/* Whether the row has a cell for every column. That tells a damaged row from stray text. */
bool csv_is_full(const struct csv_table *table);

enum csv_quantity { CSV_COUNT, CSV_TIME, CSV_BYTES, CSV_CYCLES, CSV_PERCENT };

/* What a number is multiplied by to give nanoseconds, bytes, or a plain count. */
struct csv_unit {
    enum csv_quantity quantity;
    int64_t factor;
};

enum { PERCENT_SCALE = 4, PERCENT_FACTOR = 10000 };

/* By its symbol, such as "ms", "MB" or "Gc". */
bool csv_unit_find(struct slice symbol, struct csv_unit *unit);

/* A cell such as "1,234", "12.5 ms  40%" or "120 (3.5%)". `*unit` holds for a bare number, and becomes the cell's own
 * if it has one. An empty cell or "-" is 0. */
bool csv_value(const struct csv_table *table, int column, struct csv_unit *unit, int64_t *value);

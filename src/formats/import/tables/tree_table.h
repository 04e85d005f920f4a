/* A call tree in a table: what the exports of Instruments, VTune and Visual Studio share. */
#pragma once

#include "formats/import/tables/csv.h"
#include "formats/import/tables/outline.h"

struct tree_table {
    struct csv_table table;
    struct outline outline;
    int module_column; /* or NO_COLUMN */

    /* Private: by the outline's columns. */
    struct {
        int column;
        struct csv_unit unit;
    } sources[OUTLINE_MAX_COLUMNS];
};

struct tree_dialect {
    struct csv_kind kind;

    /* Sets the name and module columns, and calls tree_table_add_column(). The table is at its first whole row. */
    void (*choose_columns)(struct tree_table *tree);
    const char *lacks; /* for the error if it adds none */

    /* Sets the depth, and the location or thread, of the table's row. Returns why it cannot, or NULL. */
    const char *(*read_row)(struct tree_table *tree, void *state, struct outline_row *row);
};

/* `unit` holds for a bare number. A name such as "Wait Time" becomes "wait-time". */
void tree_table_add_column(struct tree_table *tree, int column, struct slice name, struct csv_unit unit,
                           bool is_inclusive);

/* The module of the table's row, or 0. */
module_id tree_table_module(struct tree_table *tree);

struct error *tree_table_read(struct import *import, const struct tree_dialect *dialect, void *state) MUST_CHECK;

/* A call tree in a table: what the exports of Instruments, VTune, Visual Studio and WPA share. */
#pragma once

#include "formats/import/tables/csv.h"
#include "formats/import/tables/outline.h"

struct tree_table {
    struct csv_table table;
    struct call_outline outline;
    int module_column; /* or NO_COLUMN */
    bool is_damaged;   /* the row will be skipped, but read_row() still places it */
    void *state;       /* the dialect's */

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
    const char *(*read_row)(struct tree_table *tree, struct call_outline_row *row);

    /* For a table that need not be a tree: takes the rows whose depth is OUTLINE_NO_ROW. With it, choose_columns() is
     * called at the header, and may peek at the input. */
    struct error *(*add_flat_row)(struct tree_table *tree, const struct call_outline_row *row);
};

/* `unit` holds for a bare number. A name such as "Wait Time" becomes "wait-time". */
void tree_table_add_column(struct tree_table *tree, int column, struct slice name, struct csv_unit unit,
                           bool is_inclusive);

struct tree_column {
    const char *titles, *metric;
    struct csv_unit unit;
    bool is_inclusive;
};

/* Adds those that the table has. Of two columns for one metric, the first holds. */
void tree_table_add_columns(struct tree_table *tree, const struct tree_column *columns, size_t count);

/* The row's name, without its indent. */
static inline struct slice tree_table_name(const struct tree_table *tree)
{
    return csv_row_cell(&tree->table.row, tree->table.name_column);
}

/* The module of the table's row, or 0. */
module_id tree_table_module(struct tree_table *tree);

struct error *tree_table_read(struct import *import, const struct tree_dialect *dialect, void *state) MUST_CHECK;

/* Defines the importer's two functions. `state` is the dialect's, as an expression that is evaluated for each file. */
#define TREE_TABLE_IMPORTER(id, dialect, state)                                                                        \
    enum match id##_detect(struct slice start)                                                                         \
    {                                                                                                                  \
        return csv_detect(start, &(dialect).kind);                                                                     \
    }                                                                                                                  \
    struct error *id##_read(struct import *import)                                                                     \
    {                                                                                                                  \
        return tree_table_read(import, &(dialect), state);                                                             \
    }

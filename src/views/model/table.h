/* A typed table: an array of C structs, and columns that say what their members mean. Text, JSON, the TUI and the page
 * all read it through view_cell(), and the page's TypeScript types are generated from the columns.
 *
 *     static const struct view_column columns[] = {
 *         {CELL_DURATION, "wait", "Wait", MEMBER(lock, wait_ns)},
 *         {CELL_TEXT, "name", "Lock", MEMBER(lock, name), COLUMN_MAIN},
 *     };
 *     static const struct row_type lock_rows = ROW_TYPE("LockRow", lock, columns);
 *
 * A column with a key is data, for JSON and the page's scripts. One with a title is shown. Most are both. */
#pragma once

#include "base/buffer.h"
#include "query/select/metric_format.h"
#include "query/select/query.h"
#include "views/model/style.h"

enum cell_type {
    CELL_TEXT,     /* from a `const char *`, a string_id, or an index into the column's `choices` */
    CELL_FUNCTION, /* from a function_id. `second` says whether it is inlined */
    CELL_PLACE,    /* from a file's string_id, with the line in `second`. As data it is "file" and "line" */
    CELL_FLAG,
    CELL_TABLE, /* of the column's `rows`. If it has a title, the row opens to them, and the title precedes each */

    /* Figures. As data they are plain numbers. */
    CELL_ID,
    CELL_COUNT,
    CELL_SAMPLES, /* blank where the metric is the count of samples itself */
    CELL_DURATION,
    CELL_BYTES,
    CELL_VALUE,   /* in the query's metric */
    CELL_SHARE,   /* such a value, shown as a share of `second`, or else of the table's `whole` */
    CELL_PERCENT, /* any number, shown likewise but without decimals */
    CELL_BAR,     /* as long as its share of `second`, or else of the table's `largest` */
};

/* All text is foreign. */
struct view_cell {
    enum cell_type type;
    enum style style;
    int64_t number, whole;
    const struct query_metric *metric;
    const char *text;          /* if a function's cell has one, it replaces the name */
    const char *prefix, *note; /* lesser words before and after it, or NULL */
    function_id function;      /* in a place, it precedes the file */
    string_id file;
    uint32_t line;
    bool inlined, is_unsigned;
    bool is_blank; /* it does not apply to this row */
    const struct view_table *table;
};

/* Where a row keeps a column's value. A member that is a `struct view_cell` is the whole cell, but for its type. */
struct view_field {
    uint16_t offset, size; /* size is 0 if there is none */
    enum { FIELD_UNSIGNED, FIELD_SIGNED, FIELD_TEXT, FIELD_TABLE, FIELD_CELL } kind;
};

/* clang-format off */
#define MEMBER(type, member) {offsetof(struct type, member), sizeof(__typeof__(((struct type *)0)->member)),            \
    _Generic(((struct type *)0)->member, int64_t: FIELD_SIGNED, const char *: FIELD_TEXT,                              \
             const struct view_table *: FIELD_TABLE, struct view_cell: FIELD_CELL, default: FIELD_UNSIGNED)}
/* clang-format on */

enum column_flags {
    COLUMN_MAIN = 1 << 0,       /* names the row: it is searched, gets the room, and rows open in it */
    COLUMN_SUBJECT = 1 << 1,    /* the row is about this line of source */
    COLUMN_HIDES_ZERO = 1 << 2, /* 0 is shown as a blank */
    COLUMN_OPTIONAL = 1 << 3,   /* as data, a blank is left out */
    COLUMN_GROUPS = 1 << 4,     /* rows that have this flag come last in every order */
    COLUMN_UNFOLDS = 1 << 5,   /* text too has the rows of this table, which are of the same type, under their parent */
    COLUMN_PAGE_DATA = 1 << 6, /* the key is for the page alone */
    COLUMN_JSON_DATA = 1 << 7, /* the key is not for the page */
    COLUMN_PRINTED = 1 << 8,   /* the title is for text alone */
    COLUMN_BROWSED = 1 << 9,   /* the title is not for text */
    COLUMN_BREAKS_TIES = 1 << 10, /* rows that a sort finds equal are in the order of this text */
};

/* Finishes a cell, which has the field's value as `number`. For what is too costly to put in every row. */
typedef void cell_getter(const struct view_table *table, const void *row, struct view_cell *cell);

struct view_column {
    enum cell_type type;
    const char *key;   /* or NULL. If a row's one key is "", the row is that bare value */
    const char *title; /* or NULL. With "", it goes under the title before it */
    struct view_field field;
    unsigned flags;
    enum style style; /* a share's follows its size */
    struct view_field second;
    cell_getter *get;
    const char *const *choices; /* ends with NULL */
    const struct row_type *rows;
    const char *sort; /* the key of --sort that it stands for, if that is not `key` */

    /* In characters. */
    unsigned least_width; /* that text may be cut to; 0 if it is never cut. For a bar, its fixed length */
    enum text_cut cut;
    unsigned drop_rank;    /* when cutting is not enough, the highest goes first; 0 stays */
    unsigned least_window; /* where rows are browsed, a narrower window gives its room to the names */
};

/* The windows of `least_window`. */
enum { WINDOW_WIDE = 110, WINDOW_WIDER = 140, WINDOW_WIDEST = 180 };

struct row_type {
    const char *name; /* in TypeScript */
    size_t size;
    const struct view_column *columns;
    size_t column_count;

    /* What its table is as data: an array; the one row; or an object with each row's first value as the key of its
     * second. */
    enum { SHAPE_LIST, SHAPE_ONE, SHAPE_MAP } shape;
};

#define ROW_TYPE(name, type, columns, ...)                                                                             \
    {                                                                                                                  \
        name, sizeof(struct type), columns, ARRAY_COUNT(columns), __VA_ARGS__                                          \
    }

#define for_each_column(column, rows)                                                                                  \
    for (const struct view_column *column = (rows)->columns; column < (rows)->columns + (rows)->column_count; column++)

struct view_table {
    struct report *report; /* which owns it */
    const struct row_type *rows;
    const void *items;
    size_t count;
    uint32_t *order;        /* indexes into `items`; NULL for their own order */
    const char *sort;       /* the key that they are sorted by, or NULL */
    size_t printed;         /* how many rows text has */
    int64_t whole, largest; /* at first, the query's total */
    const char *main_title; /* in place of the column's, or NULL */
    const char *remark;     /* to go under it, or NULL */
    const void *source;     /* whatever its view likes */
};

static inline const void *view_row(const struct view_table *table, size_t row)
{
    return (const char *)table->items + (table->order ? table->order[row] : row) * table->rows->size;
}

struct row_walk {
    const struct view_table *in;
    size_t index;
};

/* `row` points at each in turn, as a `type`. */
#define for_each_row(type, row, table)                                                                                 \
    for (struct row_walk row##_at = {table}; row##_at.in; row##_at.in = NULL)                                          \
        for (const type *row; row##_at.index < row##_at.in->count && (row = view_row(row##_at.in, row##_at.index));    \
             row##_at.index++)

/* `column` is one of the table's. */
struct view_cell view_cell(const struct view_table *table, size_t row, const struct view_column *column);

static inline bool cell_is_figure(enum cell_type type)
{
    return type >= CELL_ID;
}

/* The cell as people read it, without its prefix and note; "" for a bar. It may be in `room`, whose content is lost. */
const char *view_cell_text(const struct view_table *table, const struct view_cell *cell, struct buffer *room);

/* For a function's name. */
enum style style_for_kind(enum frame_kind kind);

/* From 0 to 1. */
double view_cell_bar(const struct view_cell *cell);

const char *view_column_title(const struct view_table *table, const struct view_column *column);

/* By the column for this key of --sort: figures from the largest, ids and text from the least. Other ties stay as in
 * `items`, whose own order NULL brings back. */
void view_table_sort(struct view_table *table, const char *key);

/* What JSON tells of a function beside its name. */
cell_getter get_linkage_name, get_module_name, get_frame_kind;

/* clang-format off */
#define FUNCTION_DATA(...)                                                                                             \
    {CELL_TEXT, "linkage_name", NULL, __VA_ARGS__, COLUMN_JSON_DATA, .get = get_linkage_name},                         \
    {CELL_TEXT, "kind", NULL, __VA_ARGS__, .get = get_frame_kind, .choices = frame_kind_names}
/* clang-format on */

/* The model that every front end draws: the tables of a query, each made when first asked for, and for text the words
 * around them, as blocks. Front ends compute no figure, order or filter of their own.
 *
 * A view is a file in src/views and a row in views/list.c. If it is one table, that is all: see views/heap.c. */
#pragma once

#include "base/arena.h"
#include "query/select/command_line.h"
#include "query/select/pattern.h"
#include "views/model/options.h"
#include "views/model/table.h"

/* A selecting option, as on the command line without its dashes. */
struct narrowing {
    const char *option, *value; /* `option` is NULL if there is none */
};

struct table_type {
    const char *name; /* unique; its key in JSON */
    const struct row_type *rows;

    /* Gives the table its rows, in the order of the first sort key. */
    void (*load)(struct view_table *table);

    const char *const *sort_keys; /* ends with NULL; or NULL */
    size_t usual_rows;            /* in text, without --limit. With 0, no limit applies, in text or JSON */
    const char *empty;            /* what to say if it has no rows, or NULL */

    /* These may be NULL. The first replaces view_table_sort(), and takes an index into `sort_keys`. The second tells
     * how to select what a row stands for. */
    void (*sort)(struct view_table *table, size_t key);
    struct narrowing (*narrow)(const struct view_table *table, const void *row);

    bool opens_first; /* where it is browsed, its first row starts open */
};

enum function_use { FUNCTION_REFUSED, FUNCTION_OPTIONAL, FUNCTION_REQUIRED };

#define TABLES(...) ((const struct table_type *const[]){__VA_ARGS__, NULL})

struct view_type {
    const char *name; /* as --view has it */
    const char *title;

    /* The table that it is, whose sort keys --sort takes. */
    const struct table_type *main;

    /* Whether the profile has anything for it; NULL for always. */
    bool (*is_offered)(const struct query *query);

    /* Adds the blocks of its text. NULL for the usual heading, and `main`. */
    void (*describe)(struct report *report);
    bool is_document; /* the TUI and the page show those blocks too, instead of `main` */

    enum function_use function_use;
    const char *metric;                    /* in which the functions of its rows have cost; NULL for the selected one */
    const struct table_type *const *data;  /* what JSON gains; NULL for `main` */
    const struct table_type *const *extra; /* what else the page may ask for; or NULL */
    const struct table_type *alerts;       /* rows to browse above those of `main`; or NULL */
};

enum block_kind {
    BLOCK_GAP,
    BLOCK_TITLE,     /* the program's name as `label`, and what the report holds */
    BLOCK_SELECTION, /* `remark` has the options, which may be cut */
    BLOCK_HEADING,   /* `remark` follows if it fits */
    BLOCK_TEXT,      /* it wraps clear of its `label`. `remark` continues it, on its own line if need be */
    BLOCK_ITEM,      /* items that follow each other share a line while they fit */
    BLOCK_COMMAND,   /* never broken, so that it can be copied */
    BLOCK_TABLE,
};

/* Its strings are foreign text, which lasts as long as the report. Once it is added, none is NULL. */
struct view_block {
    enum block_kind kind;
    const char *text;
    enum style style;
    uint32_t indent;
    const char *label, *remark;
    enum style label_style;
    const struct view_table *table;
    bool is_excerpt; /* it does not say how many rows are left out */
};

struct loaded_table {
    const struct table_type *type;
    struct view_table *table;
};

/* Start one with report_init(), in views/list.h. A front end may change `sort` and `full_names` at any time. */
struct report {
    const struct query *query;
    struct report_options options;
    const struct view_type *view;
    struct function_set functions; /* those that --function names */
    bool is_data;                  /* for JSON, which needs nothing that is only shown */
    VECTOR(struct loaded_table) tables;
    VECTOR(struct view_block) blocks;
    struct arena arena;
};

void report_deinit(struct report *report);

/* In the order of --sort, if that is one of its keys. */
const struct view_table *report_table(struct report *report, const struct table_type *type);

/* --limit, as a count of rows; `usual` without it. */
size_t report_limit(const struct report *report, size_t usual);

/* Gives a table a copy of the rows, and returns it. The second makes a new one, for a cell or a block. */
struct view_table *view_table_fill(struct view_table *table, const void *items, size_t count);
struct view_table *report_new_table(struct report *report, const struct row_type *rows, const void *items,
                                    size_t count);

/* A new table of the rows that `keeps` accepts, in their order. */
struct view_table *view_table_filter(const struct view_table *table, bool (*keeps)(const void *row, uint64_t key),
                                     uint64_t key);

/* These last as long as the report. The second empties `text`. */
const char *report_printf(struct report *report, const char *format, ...) PRINTF_LIKE(2, 3);
const char *report_take_text(struct report *report, struct buffer *text);
void *report_copy(struct report *report, const void *data, size_t size);

void report_add(struct report *report, struct view_block block);
void report_add_gap(struct report *report);
void report_add_text(struct report *report, enum style style, const char *text);

/* An empty line, the title unless that is NULL, and the table. */
void report_add_titled_table(struct report *report, const char *title, const struct view_table *table);

/* The same without a title. If the table has no rows, what its type says to that, or nothing. */
void report_add_table(struct report *report, const struct table_type *type);

/* A part of the summary: an empty line, a heading, and the table below it. Nothing, if that has no rows. */
void report_add_section(struct report *report, const char *title, const char *remark, const struct table_type *type);

/* "sear WORDS", with the report's files and selection. NULL if the profile came through a pipe, so that no command is
 * worth suggesting. */
const char *report_command_line(struct report *report, const char *words);

/* Adds that command, if there is one. */
void report_suggest(struct report *report, uint32_t indent, const char *words);

static inline struct file_names report_files(const struct report *report)
{
    return (struct file_names){report->options.files, report->options.file_count};
}

static inline const char *report_text(const struct report *report, string_id text)
{
    return profile_text(report->query->profile, text);
}

/* Short or full, as asked. */
const char *report_function_name(const struct report *report, function_id function);

/* "FUNCTION FILE:LINE", without the parts that are 0. */
void report_append_place(const struct report *report, function_id function, string_id file, uint32_t line,
                         struct buffer *out);

/* A glob that matches this name alone. */
const char *report_glob(struct report *report, const char *name);

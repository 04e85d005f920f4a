/* A call tree that is written as an outline: a row for each node, below its parent and one level deeper.
 *
 * The rows from the root to the last one are kept open. An inclusive value is taken from the parent's as each child
 * comes, and what is left when a row closes is its self value. A row that cannot be read still held a place in the
 * tree, so the rows that may have been its children get [unknown] there, not whichever caller is open. */
#pragma once

#include "formats/import/importer.h"

enum { OUTLINE_MAX_COLUMNS = 32 };

struct call_outline_column {
    struct metric *metric;
    bool is_inclusive; /* a row's value covers the rows below it */
    bool is_samples;   /* it counts samples; otherwise each row stands for one */
};

/* Start with `{.import = ...}`, and set the columns before any row. */
struct call_outline {
    struct import *import;
    struct call_outline_column columns[OUTLINE_MAX_COLUMNS];
    size_t column_count;

    /* Private. */
    VECTOR(struct call_outline_level) levels;
    VECTOR(int64_t) own_values; /* for each level, one for each column */

    /* Private: the unreadable rows since the last that was read. */
    size_t lost_depth; /* the least, if `has_lost_depth` */
    size_t lost_without_depth;
    bool has_lost_depth, has_warned;
};

void call_outline_deinit(struct call_outline *outline);

struct call_outline_row {
    size_t depth;         /* 0 for a root */
    location_id location; /* 0 for a row that is no frame, such as a thread or a total */
    thread_id thread;     /* 0 for its parent's */
    int64_t values[OUTLINE_MAX_COLUMNS];
};

/* A row that is too deep gets [unknown] callers, and a warning. Wrap an error with the line. */
struct error *call_outline_add(struct call_outline *outline, const struct call_outline_row *row) MUST_CHECK;

#define OUTLINE_NO_ROW SIZE_MAX
#define OUTLINE_ANY_DEPTH (SIZE_MAX - 1)

/* Counts the line as unreadable. The rows that may lie below it get [unknown] in its place. `depth` is OUTLINE_NO_ROW
 * for stray text, and OUTLINE_ANY_DEPTH for a row whose depth is lost too. */
void call_outline_skip(struct call_outline *outline, struct slice line, size_t depth, const char *why);

/* After the last row. */
struct error *call_outline_finish(struct call_outline *outline) MUST_CHECK;

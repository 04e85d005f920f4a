/* A view's table, as the page draws it. src/engine/protocol.ts has the types. */
#pragma once

#include "methods.h"
#include "views/model/browse.h"

/* What the rows that were written need. */
struct page_table {
    const struct view_table *top;
    const struct table_type *type; /* or NULL */
    unsigned widths[MOST_COLUMNS];
};

/* The members of an object: the row's data, its cells, and what it is about. */
void page_table_write_row(struct page_table *table, struct row_ref row, struct json *json);

/* "columns", fitted to the request's "window". It comes after the rows. */
void page_table_write_columns(const struct page_table *table, const struct request *request, struct json *json);

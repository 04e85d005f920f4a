/* The tables of a Firefox profile, and the stacks that they describe. Versions are told apart by what they have. */
#pragma once

#include "formats/import/json/json_value.h"
#include "formats/import/mapped_code.h"

/* A column of a table: in the processed format an array, and in Gecko's a place in each row. */
struct firefox_column {
    const struct json_value *array;
    int64_t place; /* -1 in the processed format */
};

struct firefox_column firefox_column(const struct json_value *table, const char *name);

static inline size_t firefox_length(struct firefox_column column)
{
    return json_length(column.array);
}

static inline const struct json_value *firefox_cell(struct firefox_column column, int64_t row)
{
    const struct json_value *item = json_item(column.array, (uint64_t)row);
    return column.place < 0 ? item : json_item(item, (uint64_t)column.place);
}

/* Adds a mapping for each library of a profile, a process or, in old versions, a thread. */
void firefox_add_libraries(struct mapped_code *code, const struct json_value *libraries);

struct firefox_source {
    const struct json_value *tables; /* the thread, or `shared` */
    const struct json_value *strings, *sources;
    struct mapped_code *code; /* library N is mapping N + 1 */
    bool is_own;              /* sear wrote it, so its names are display names */
};

/* Fills `stacks` with the stack of each row of the stack table. */
struct error *firefox_read_stacks(const struct firefox_source *source, u32_vector *stacks) MUST_CHECK;

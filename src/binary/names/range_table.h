/* Address ranges that may nest and overlap, each with a number of the caller's. Add them all, sort, then look up.
 * All zeros is an empty table; vector_deinit() frees one. */
#pragma once

#include "base/vector.h"

struct range_entry {
    uint64_t start, end;
    uint32_t id;
    uint32_t overlapped; /* how far back the nearest entry is that reaches past `start`; 0 for none */
};

typedef VECTOR(struct range_entry) range_table;

/* Ignores an empty range. */
static inline void range_table_add(range_table *table, uint64_t start, uint64_t end, uint32_t id)
{
    if (start < end)
        vector_push(table, (struct range_entry){start, end, id, 0});
}

/* By start. Entries with equal starts keep their order. */
void range_table_sort(range_table *table);

/* The last entry that starts at or before `address`, or NULL. */
const struct range_entry *range_table_floor(const range_table *table, uint64_t address);

/* The last entry that holds `address`, and the one before `entry` that does; or NULL. */
const struct range_entry *range_table_find(const range_table *table, uint64_t address);
const struct range_entry *range_table_find_next(const struct range_entry *entry, uint64_t address);

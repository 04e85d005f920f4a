/* The two halves of a migration. Nothing else may use either store meanwhile. */
#pragma once

#include "http/server/store/store.h"

struct copy_totals {
    size_t blobs, blobs_found; /* those found were there already */
    int64_t bytes;
    size_t rows;
};

/* Leaves `to` with exactly the blobs that `from`'s catalog refers to. Each is read back and compared. */
struct error *copy_blobs(struct store *from, struct store *to, struct copy_totals *totals) MUST_CHECK;

/* Replaces the rows of every table in `to`, a transaction, with those of SQLite's `from`, and compares them. */
struct error *copy_rows(struct database *from, struct sql *to, struct copy_totals *totals) MUST_CHECK;

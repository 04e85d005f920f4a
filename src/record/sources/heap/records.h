/* Reads the heap library's records in order of time across channels, for accounting.h. Nothing in them is trusted. */
#pragma once

#include "process/tracker.h"
#include "record/runtime/pool.h"
#include "record/sources/heap/accounting.h"

struct heap_records;

/* All three must outlast it. */
struct heap_records *heap_records_create(struct pool *pool, struct tracker *tracker,
                                         struct heap_accounting *accounting);
void heap_records_destroy(struct heap_records *records);

/* Handles every record up to `time_ns`, which has passed. */
void heap_records_read(struct heap_records *records, int64_t time_ns);

struct heap_tally {
    uint64_t programs, allocations;
    uint64_t lost; /* records that were dropped, or found damaged */
};

struct heap_tally heap_records_tally(const struct heap_records *records);

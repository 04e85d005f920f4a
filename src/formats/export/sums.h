/* The rows of all metrics side by side, for formats that have a column for each and no times. */
#pragma once

#include "formats/export/exporter.h"

struct export_key {
    thread_id thread;
    stack_id stack;
    labels_id labels;
};

struct export_sums {
    VECTOR(struct export_key) keys;
    VECTOR(int64_t) values; /* for each key, one for each of `job->metrics` */
    u64_vector samples;     /* for each key, of the first metric */
};

/* Without `by_label`, rows that differ only in their labels become one. `sums` starts as all zeros. */
void export_sums_fill(struct export_sums *sums, const struct export_job *job, bool by_label);
void export_sums_deinit(struct export_sums *sums);

/* What holds for the whole profile, whatever is selected. */
#pragma once

#include "views/model/report.h"

extern const struct table_type metrics_table, quality_table, run_table, notes_table;

struct label_row {
    const char *name, *value;
};

/* Those that are text or numbers. */
const struct view_table *report_labels(struct report *report, labels_id labels);

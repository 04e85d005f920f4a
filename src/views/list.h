/* The views of `sear report`, which the TUI and the page offer too. */
#pragma once

#include "views/model/report.h"

/* In the order of the TUI's keys, and then NULL. */
extern const struct view_type *const view_types[];
const char *report_view_name(size_t index);

/* What every JSON report has. */
extern const struct table_type *const common_tables[];

/* Each is NULL if there is none. */
const struct view_type *view_type_find(const char *name);
const struct table_type *table_type_find(const char *name);

/* Each table of each view in turn, some more than once, and then NULL. */
const struct table_type *table_type_at(size_t index);

/* Refuses an unknown view, sort key or function. Whether or not it fails, call report_deinit(). The query, and what the
 * options point to, must outlast the report. */
struct error *report_init(struct report *report, const struct query *query, const struct report_options *options)
    MUST_CHECK;

/* What can be refused before any profile is read. */
struct error *report_check_options(const struct report_options *options) MUST_CHECK;

/* Adds the blocks of the report's view. */
void report_describe(struct report *report);

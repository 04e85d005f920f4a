#pragma once

#include "query/findings/findings.h"
#include "views/model/report.h"

/* Its rows are `struct finding`. */
extern const struct table_type findings_table;

#define FINDINGS_OF(kind) (UINT64_C(1) << (kind))

/* The first few findings of these kinds, after an empty line; or nothing. */
void report_add_findings(struct report *report, uint64_t kinds);

/* The tables of cost. Their rows are `struct cost`. */
#pragma once

#include "query/trees/costs.h"
#include "views/model/report.h"

extern const struct table_type functions_table, modules_table;

/* In the order of enum cost_order, and then NULL. */
extern const char *const cost_sort_keys[];

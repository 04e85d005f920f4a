#pragma once

#include "views/model/report.h"

/* System calls, functions and tracepoints together. Each row starts with its `struct call_cost`. */
extern const struct table_type traced_table;

/* A function's spread over MPI ranks, for the tables of other views. */
#pragma once

#include "query/ranks/ranks.h"
#include "render/views/view.h"

#define COLUMNS_RANK_SPREAD                                                                                            \
    COLUMN_NUMBER("Min", 0), COLUMN_NUMBER("Mean", 0), COLUMN_NUMBER("Max", 0), COLUMN_NUMBER("on rank", 1)

/* By function. The caller frees it. NULL if there are no ranks to compare. */
struct rank_cost *report_rank_costs(const struct report *report);

/* The cells of COLUMNS_RANK_SPREAD; empty ones for NULL. */
void report_add_rank_spread(const struct report *report, struct table *table, const struct rank_spread *spread);

/* "self_per_rank" and "total_per_rank". */
void report_json_rank_cost(const struct report *report, const struct rank_cost *cost, struct json *json);

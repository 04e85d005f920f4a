/* A function's spread over MPI ranks, for the tables of other views. Such a table has the result of
 * report_rank_costs() as its `source`, and gives the macros the field of its function. */
#pragma once

#include "query/ranks/ranks.h"
#include "views/model/report.h"

/* By function. NULL if there are no ranks to compare. */
const struct rank_cost *report_rank_costs(struct report *report);

cell_getter get_least, get_mean, get_most, get_most_rank, get_self_spread, get_total_spread;
extern const struct row_type spread_rows;

/* clang-format off */
#define RANK_SPREAD_COLUMNS(...)                                                                                       \
    {CELL_VALUE, NULL, "Min", __VA_ARGS__, .get = get_least},                                                          \
    {CELL_VALUE, NULL, "Mean", __VA_ARGS__, .get = get_mean},                                                          \
    {CELL_VALUE, NULL, "Max", __VA_ARGS__, .get = get_most},                                                           \
    {CELL_ID, NULL, "on rank", __VA_ARGS__, .style = STYLE_FAINT, .get = get_most_rank, .drop_rank = 1}

#define RANK_SPREAD_DATA(...)                                                                                          \
    {CELL_TABLE, "self_per_rank", NULL, __VA_ARGS__, COLUMN_OPTIONAL | COLUMN_JSON_DATA, .get = get_self_spread,       \
     .rows = &spread_rows},                                                                                            \
    {CELL_TABLE, "total_per_rank", NULL, __VA_ARGS__, COLUMN_OPTIONAL | COLUMN_JSON_DATA, .get = get_total_spread,     \
     .rows = &spread_rows}
/* clang-format on */

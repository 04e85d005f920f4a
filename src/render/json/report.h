/* Tables as data. In a report that `is_data` they are those of `sear report --json`. In any other they are for the
 * page: with its own keys too, functions named as it shows them, and values before their metric's scale. */
#pragma once

#include "render/json/json.h"
#include "views/model/report.h"

/* One object and a newline. */
struct error *report_write_json(const struct query *query, const struct report_options *options, struct buffer *out)
    MUST_CHECK;

/* Its name and unit, under the key "metric". */
void json_metric(struct json *json, const struct query_metric *metric);

bool column_is_data(const struct view_column *column, bool for_page);

/* Its members, in an object that the caller has begun. */
void json_row(struct json *json, const struct view_table *table, size_t row);

/* In its shape, with at most `limit` rows. */
void json_table(struct json *json, const char *key, const struct view_table *table, size_t limit);

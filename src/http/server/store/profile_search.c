/* The queries of profiles.h that take a filter. */
#include "http/server/store/profiles.h"

/* A statement being put together. Values only ever enter it as parameters. */
struct statement {
    struct buffer text;
    VECTOR(struct sql_value) values;
};

static void statement_deinit(struct statement *statement)
{
    buffer_deinit(&statement->text);
    vector_deinit(&statement->values);
}

static void append(struct statement *statement, const char *before, struct sql_value value, const char *after)
{
    vector_push(&statement->values, value);
    buffer_printf(&statement->text, "%s$%zu%s", before, statement->values.count, after);
}

static struct sql_values values_of(const struct statement *statement)
{
    return (struct sql_values){statement->values.items, statement->values.count};
}

void profile_filter_deinit(struct profile_filter *filter)
{
    vector_deinit(&filter->ids);
    vector_deinit(&filter->labels);
}

static void append_filter(struct statement *statement, const struct profile_filter *filter)
{
    append(statement, "WHERE time_ms >= ", SQL_INTEGER(filter->from_ms), "");
    if (filter->to_ms)
        append(statement, " AND time_ms < ", SQL_INTEGER(filter->to_ms), "");
    for (size_t i = 0; i < filter->ids.count; i++)
        append(statement, i ? ", " : " AND id IN (", SQL_TEXT(filter->ids.items[i]),
               i + 1 == filter->ids.count ? ")" : "");
    if (filter->service)
        append(statement, " AND service = ", SQL_TEXT(filter->service), "");
    if (filter->agent)
        append(statement, " AND agent = ", SQL_TEXT(filter->agent), "");
    if (filter->schedule)
        append(statement, " AND schedule = ", SQL_TEXT(filter->schedule), "");
    vector_for_each (label, &filter->labels)
        append(statement,
               " AND EXISTS (SELECT 1 FROM profile_labels WHERE profile = profiles.id AND label = ", SQL_TEXT(*label),
               ")");
    if (filter->only_flagged)
        buffer_append_string(&statement->text, " AND flagged = 1");
    if (filter->before_id) {
        append(statement, " AND (time_ms, id) < (", SQL_INTEGER(filter->before_ms), "");
        append(statement, ", ", SQL_TEXT(filter->before_id), ")");
    }
}

struct error *profiles_list(struct store *store, const struct profile_filter *filter, int64_t limit, profile_list *list)
{
    CLEANUP(statement_deinit) struct statement clauses = {0};
    append_filter(&clauses, filter);
    append(&clauses, " ORDER BY time_ms DESC, id DESC LIMIT ", SQL_INTEGER(limit), "");
    return record_fetch(store->catalog, &stored_profile_type, buffer_string(&clauses.text), values_of(&clauses), list);
}

static const struct record_field point_fields[] = {
    RECORD_FIELD(struct series_point, service),  RECORD_FIELD(struct series_point, time_ms),
    RECORD_FIELD(struct series_point, profiles), RECORD_FIELD(struct series_point, flagged),
    RECORD_FIELD(struct series_point, cpu_ms),   RECORD_FIELD(struct series_point, duration_ms),
};

/* Its table is the subquery that follows. */
const struct record_type series_point_type = RECORD_TYPE("", struct series_point, point_fields);

static struct error *append_points(struct store *store, const struct profile_filter *filter, int64_t step_ms,
                                   series_list *points)
{
    CLEANUP(statement_deinit) struct statement clauses = {0};
    buffer_append_string(&clauses.text,
                         "(SELECT service, MIN(time_ms) AS time_ms, COUNT(*) AS profiles, SUM(flagged) AS flagged,"
                         " SUM(CASE WHEN duration_ms > 0 THEN cpu_ns / 1000000 ELSE 0 END) AS cpu_ms,"
                         " SUM(CASE WHEN cpu_ns > 0 THEN duration_ms ELSE 0 END) AS duration_ms FROM profiles ");
    append_filter(&clauses, filter);
    append(&clauses, " GROUP BY service, profiles.time_ms / ", SQL_INTEGER(step_ms), ") AS points");
    return record_fetch(store->catalog, &series_point_type, buffer_string(&clauses.text), values_of(&clauses), points);
}

/* Of the match that comes after `skipped` others, or 0. */
static struct error *find_time(struct store *store, const struct profile_filter *filter, const char *order,
                               int64_t skipped, int64_t *time_ms)
{
    CLEANUP(statement_deinit) struct statement statement = {0};
    buffer_append_string(&statement.text, "SELECT time_ms FROM profiles ");
    append_filter(&statement, filter);
    buffer_printf(&statement.text, " ORDER BY time_ms %s", order);
    append(&statement, " LIMIT 1 OFFSET ", SQL_INTEGER(skipped), "");
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(store->catalog, SQL_READ, &sql));
    return sql_query_integer(sql, buffer_string(&statement.text), values_of(&statement), time_ms);
}

static int compare_points(const void *left, const void *right)
{
    const struct series_point *a = left, *b = right;
    return strcmp(a->service, b->service) ?: COMPARE(a->time_ms, b->time_ms);
}

/* Asked for all at once, both engines sort every row, SQLite in memory and PostgreSQL on disk. So each statement takes
 * only a few thousand, up to the end of a step. Labels play no part in that count, since they cost a look-up a row. */
struct error *profiles_series(struct store *store, const struct profile_filter *filter, int64_t step_ms,
                              series_list *points)
{
    struct profile_filter rest = *filter, stretch = *filter;
    rest.labels.count = 0;
    do {
        int64_t last_ms;
        TRY(find_time(store, &rest, "ASC", SERIES_STRETCH_ROWS, &last_ms));
        int64_t end_ms = (last_ms / step_ms + 1) * step_ms;
        stretch.from_ms = rest.from_ms;
        stretch.to_ms = last_ms && end_ms < (filter->to_ms ?: INT64_MAX) ? end_ms : filter->to_ms;
        TRY(append_points(store, &stretch, step_ms, points));
        rest.from_ms = stretch.to_ms;
    } while (stretch.to_ms != filter->to_ms);
    vector_sort(points, compare_points);
    return NULL;
}

struct error *profiles_extent(struct store *store, const struct profile_filter *filter, int64_t *first_ms,
                              int64_t *last_ms)
{
    TRY(find_time(store, filter, "ASC", 0, first_ms));
    TRY(find_time(store, filter, "DESC", 0, last_ms));
    *last_ms = MAX(*first_ms, *last_ms);
    return NULL;
}

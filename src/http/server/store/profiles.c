#include "http/server/store/profiles.h"

#include "http/server/store/rollups.h"

#define FIELD(...) RECORD_FIELD(struct stored_profile, __VA_ARGS__)
static const struct record_field profile_fields[] = {
    FIELD(id),
    FIELD(service),
    FIELD(time_ms),
    FIELD(duration_ms),
    FIELD(uploaded_ms),
    FIELD(uploader),
    FIELD(agent),
    FIELD(schedule),
    FIELD(host),
    FIELD(labels, FIELD_LABELS),
    FIELD(title),
    FIELD(format),
    FIELD(metric),
    FIELD(unit),
    FIELD(scale),
    FIELD(total),
    FIELD(samples),
    FIELD(cpu_ns),
    FIELD(bytes),
    FIELD(blob_key, FIELD_PRIVATE),
    FIELD(compared_with),
    FIELD(flagged, FIELD_FLAG),
    FIELD(comparison, FIELD_JSON),
};
const struct record_type stored_profile_type = RECORD_TYPE("profiles", struct stored_profile, profile_fields);

void profile_list_thin(profile_list *list, size_t limit)
{
    for (size_t i = 1; list->count > limit && i < limit; i++)
        list->items[i] = list->items[i * (list->count - 1) / (limit - 1)];
    list->count = MIN(list->count, limit);
}

static struct error *insert_labels(struct sql *sql, const struct stored_profile *profile)
{
    for (struct slice rest = slice_from_string(profile->labels), line; slice_split(&rest, '\n', &line);) {
        AUTO_FREE char *label = memory_copy_text(line.data, line.size);
        TRY(sql_run(sql, "INSERT INTO profile_labels VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                    SQL_VALUES(SQL_TEXT(profile->id), SQL_TEXT(label), SQL_INTEGER(profile->time_ms))));
    }
    return NULL;
}

static struct error *insert(struct store *store, const struct stored_profile *profile, bool *is_new)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(store->catalog, SQL_WRITE, &sql));
    TRY(record_insert(sql, &stored_profile_type, profile, "ON CONFLICT DO NOTHING"));
    *is_new = sql_changes(sql);
    if (!*is_new)
        return NULL;
    TRY(store_keep_blob(sql, profile->blob_key));
    TRY(insert_labels(sql, profile));
    TRY(sql_run(sql, "INSERT INTO services VALUES ($1) ON CONFLICT DO NOTHING",
                SQL_VALUES(SQL_TEXT(profile->service))));
    if (profile->schedule && *profile->schedule)
        TRY(job_add(sql, JOB_COMPARE, profile->id, profile->uploaded_ms));
    /* Last, because all of a service's uploads take turns from here to their commit. */
    TRY(rollups_outdate(sql, profile->service, profile->time_ms, ROLLUP_SETTLE_MS));
    return sql_commit(sql);
}

struct error *profiles_add(struct store *store, const struct stored_profile *profile, struct slice content,
                           bool *is_new)
{
    AUTO_FREE char *key = NULL;
    TRY(store_stage_blob(store, PROFILE_FOLDER, content, &key));
    struct stored_profile row = *profile;
    row.bytes = (int64_t)content.size;
    row.blob_key = key;
    struct error *error = insert(store, &row, is_new);
    if (error || !*is_new)
        store_abandon_blob(store, key);
    return error;
}

struct error *profiles_find(struct store *store, const char *id, profile_list *list)
{
    return record_fetch(store->catalog, &stored_profile_type, "WHERE id = $1", SQL_VALUES(SQL_TEXT(id)), list);
}

struct error *profiles_find_previous(struct store *store, const struct stored_profile *profile, profile_list *list)
{
#define EARLIER "WHERE schedule = $1 AND time_ms < $2 "
#define LATEST "ORDER BY time_ms DESC, id DESC LIMIT 1"
    size_t count = list->count;
    struct sql_values values =
        SQL_VALUES(SQL_TEXT(profile->schedule), SQL_INTEGER(profile->time_ms), SQL_TEXT(profile->host));
    TRY(record_fetch(store->catalog, &stored_profile_type, EARLIER "AND host = $3 " LATEST, values, list));
    values.count--;
    return list->count > count ? NULL
                               : record_fetch(store->catalog, &stored_profile_type, EARLIER LATEST, values, list);
}

struct error *profiles_set_comparison(struct sql *sql, const char *id, const char *compared_with, bool is_flagged,
                                      const char *comparison)
{
    return sql_run(sql, "UPDATE profiles SET compared_with = $2, flagged = $3, comparison = $4 WHERE id = $1",
                   SQL_VALUES(SQL_TEXT(id), SQL_TEXT(compared_with), SQL_INTEGER(is_flagged), SQL_TEXT(comparison)));
}

struct error *profiles_remove(struct store *store, const struct stored_profile *profiles, size_t count)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(store->catalog, SQL_WRITE, &sql));
    for (const struct stored_profile *profile = profiles; profile < profiles + count; profile++) {
        TRY(sql_run(sql, "DELETE FROM profiles WHERE id = $1 AND blob_key = $2",
                    SQL_VALUES(SQL_TEXT(profile->id), SQL_TEXT(profile->blob_key))));
        if (!sql_changes(sql))
            continue;
        TRY(sql_run(sql, "DELETE FROM profile_labels WHERE profile = $1", SQL_VALUES(SQL_TEXT(profile->id))));
        TRY(store_release_blob(sql, profile->blob_key));
    }
    /* Retention takes from the oldest day every minute, which is not worth a new roll-up each time. */
    for (const struct stored_profile *profile = profiles; profile < profiles + count; profile++)
        TRY(rollups_outdate(sql, profile->service, profile->time_ms, HOUR_MS));
    return sql_commit(sql);
}

struct error *profiles_services(struct store *store, service_list *services)
{
    static const struct record_field fields[] = {RECORD_FIELD(struct service, name)};
    static const struct record_type type = RECORD_TYPE("services", struct service, fields);
    return record_fetch(store->catalog, &type,
                        "WHERE EXISTS (SELECT 1 FROM profiles WHERE service = services.name) ORDER BY name",
                        SQL_NO_VALUES, services);
}

static void take_usage(void *usage, struct sql_values row)
{
    *(struct store_usage *)usage =
        (struct store_usage){sql_value_integer(row.items[0]), sql_value_integer(row.items[1])};
}

struct error *profiles_usage(struct store *store, struct store_usage *usage)
{
    return database_read(store->catalog, "SELECT COUNT(*), COALESCE(SUM(bytes), 0) FROM profiles", SQL_NO_VALUES,
                         (struct sql_reader){take_usage, usage});
}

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
    return database_read(store->catalog, buffer_string(&statement.text), values_of(&statement),
                         sql_integer_reader(time_ms));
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

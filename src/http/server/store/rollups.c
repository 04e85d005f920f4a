#include "http/server/store/rollups.h"

#include <inttypes.h>

#include "http/common/secret.h"
#include "http/common/timestamp.h"

/* A query that has chosen a roll-up may still read it for this long after it is replaced. */
enum { REPLACED_GRACE_MS = 15 * 60 * 1000 };

#define THIS_ROLLUP "service = $1 AND span_ms = $2 AND start_ms = $3"
#define ROLLUP_VALUES(rollup)                                                                                          \
    SQL_TEXT((rollup)->service), SQL_INTEGER((rollup)->span_ms), SQL_INTEGER((rollup)->start_ms)

#define FIELD(name) RECORD_FIELD(struct rollup, name)
static const struct record_field rollup_fields[] = {
    FIELD(service),     FIELD(span_ms),  FIELD(start_ms), FIELD(stamp),
    FIELD(built_stamp), FIELD(blob_key), FIELD(profiles), FIELD(bytes),
};
const struct record_type rollup_type = RECORD_TYPE("rollups", struct rollup, rollup_fields);

/* The day's row is always locked before the hour's, and its job falls due after the hour's, which it builds on. */
struct error *rollups_outdate(struct sql *sql, const char *service, int64_t time_ms, int64_t delay_ms)
{
    static const int64_t spans_ms[] = {DAY_MS, HOUR_MS};
    for (size_t i = 0; i < ARRAY_COUNT(spans_ms); i++) {
        int64_t span_ms = spans_ms[i], start_ms = time_ms / span_ms * span_ms;
        struct rollup rollup = {service, span_ms, start_ms, 1 + random_below(INT64_MAX - 1)};
        TRY(record_insert(sql, &rollup_type, &rollup,
                          "ON CONFLICT (service, span_ms, start_ms) DO UPDATE SET stamp = excluded.stamp"));
        AUTO_FREE char *subject = string_printf("%" PRId64 " %" PRId64 " %s", span_ms, start_ms, service ?: "");
        int64_t due_ms = MAX(start_ms + span_ms, timestamp_now_ms()) + delay_ms;
        TRY(job_add(sql, JOB_ROLL_UP, subject, due_ms + (span_ms == DAY_MS ? ROLLUP_SETTLE_MS : 0)));
    }
    return NULL;
}

static struct error *cover_with_originals(struct database *catalog, struct service_range range, size_t limit,
                                          range_part_list *parts)
{
    static const struct record_field fields[] = {RECORD_FIELD(struct range_part, blob_key),
                                                 RECORD_FIELD(struct range_part, profiles)};
    static const struct record_type type = RECORD_TYPE("", struct range_part, fields);
    return record_fetch(catalog, &type,
                        "(SELECT blob_key, 1 AS profiles, time_ms, id FROM profiles"
                        " WHERE service = $1 AND time_ms >= $2 AND time_ms < $3) AS originals"
                        " ORDER BY time_ms DESC, id DESC LIMIT $4",
                        SQL_VALUES(SQL_TEXT(range.service), SQL_INTEGER(range.from_ms), SQL_INTEGER(range.to_ms),
                                   SQL_INTEGER((int64_t)(limit - parts->count) + 1)),
                        parts);
}

/* Takes the current roll-ups of one span, and fills the gaps between them from the next finer. No two parts overlap in
 * time, so it needs no snapshot of the catalog. */
struct error *rollups_cover(struct database *catalog, struct service_range range, int64_t span_ms, size_t limit,
                            range_part_list *parts)
{
    if (range.from_ms >= range.to_ms || parts->count > limit)
        return NULL;
    if (!span_ms)
        return cover_with_originals(catalog, range, limit, parts);
    int64_t finer_ms = span_ms == DAY_MS ? HOUR_MS : 0;
    CLEANUP(record_list_deinit) rollup_list current = {0};
    TRY(record_fetch(catalog, &rollup_type,
                     "WHERE service = $1 AND span_ms = $2 AND start_ms >= $3 AND start_ms <= $4"
                     " AND built_stamp = stamp ORDER BY start_ms DESC",
                     SQL_VALUES(SQL_TEXT(range.service), SQL_INTEGER(span_ms), SQL_INTEGER(range.from_ms),
                                SQL_INTEGER(range.to_ms - span_ms)),
                     &current));
    vector_for_each (rollup, &current) {
        struct service_range later = {range.service, rollup->start_ms + span_ms, range.to_ms};
        TRY(rollups_cover(catalog, later, finer_ms, limit, parts));
        vector_push(parts, {arena_copy(&parts->text, slice_from_string(rollup->blob_key)), rollup->profiles});
        range.to_ms = rollup->start_ms;
    }
    return rollups_cover(catalog, range, finer_ms, limit, parts);
}

struct error *rollups_find(struct database *catalog, const struct job *job, rollup_list *found)
{
    char *rest;
    struct rollup wanted = {.span_ms = strtoll(job->subject, &rest, 10)};
    wanted.start_ms = strtoll(rest, &rest, 10);
    wanted.service = rest + (*rest == ' ');
    return record_fetch(catalog, &rollup_type, "WHERE " THIS_ROLLUP, SQL_VALUES(ROLLUP_VALUES(&wanted)), found);
}

/* The row is locked before the job, as by rollups_outdate(): a change after this commit finds no job, and adds one. */
static struct error *replace(struct database *catalog, const struct job *job, const struct rollup *old,
                             const struct rollup *new, bool *is_saved)
{
#define UNCHANGED " WHERE " THIS_ROLLUP " AND stamp = $4 AND blob_key = $5"
    struct sql_values values = SQL_VALUES(ROLLUP_VALUES(old), SQL_INTEGER(old->stamp), SQL_TEXT(old->blob_key),
                                          SQL_TEXT(new->blob_key), SQL_INTEGER(new->profiles), SQL_INTEGER(new->bytes));
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_WRITE, &sql));
    TRY(sql_run(sql,
                new->blob_key
                    ? "UPDATE rollups SET built_stamp = stamp, blob_key = $6, profiles = $7, bytes = $8" UNCHANGED
                    : "DELETE FROM rollups" UNCHANGED,
                values));
    if (sql_changes(sql))
        TRY(job_finish(sql, job, is_saved));
    if (!*is_saved)
        return NULL;
    if (new->blob_key)
        TRY(store_keep_blob(sql, new->blob_key));
    if (*old->blob_key)
        TRY(job_add(sql, JOB_DISCARD, old->blob_key, timestamp_now_ms() + REPLACED_GRACE_MS));
    return sql_commit(sql);
}

struct error *rollups_save(struct store *store, const struct job *job, const struct rollup *rollup, int64_t profiles,
                           struct slice content)
{
    AUTO_FREE char *key = NULL;
    if (content.size)
        TRY(store_stage_blob(store, ROLLUP_FOLDER, content, &key));
    struct rollup built = {.blob_key = key, .profiles = profiles, .bytes = (int64_t)content.size};
    bool is_saved = false;
    struct error *error = replace(store->catalog, job, rollup, &built, &is_saved);
    if (key && (error || !is_saved))
        store_abandon_blob(store, key);
    return error || is_saved ? error : job_postpone(store->catalog, job, timestamp_now_ms() + ROLLUP_SETTLE_MS);
}

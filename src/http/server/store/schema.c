#include "http/server/store/schema.h"

#include <inttypes.h>

/* The version is how many of these have been applied. A released entry never changes: add one. The headers beside this
 * file say what the columns mean. */
static const char *const released_migrations[] = {
    "CREATE TABLE tokens (id TEXT PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, hash TEXT NOT NULL UNIQUE,"
    " created_ms BIGINT NOT NULL, revoked_ms BIGINT NOT NULL);"
    "CREATE UNIQUE INDEX tokens_by_live_name ON tokens (name) WHERE revoked_ms = 0;"
    "CREATE TABLE sessions (hash TEXT PRIMARY KEY, token TEXT NOT NULL, expires_ms BIGINT NOT NULL);"

    "CREATE TABLE schedules (name TEXT PRIMARY KEY, agent TEXT NOT NULL, service TEXT NOT NULL, labels TEXT NOT NULL,"
    " target_kind TEXT NOT NULL, target TEXT NOT NULL, every_ms BIGINT NOT NULL, for_ms BIGINT NOT NULL,"
    " rate_hz BIGINT NOT NULL, waits BIGINT NOT NULL, created_ms BIGINT NOT NULL);"
    "CREATE INDEX schedules_by_agent ON schedules (agent);"
    "CREATE TABLE sightings (agent TEXT NOT NULL, host TEXT NOT NULL, version TEXT NOT NULL, seen_ms BIGINT NOT NULL,"
    " poll_ms BIGINT NOT NULL, spooled BIGINT NOT NULL, dropped BIGINT NOT NULL, error TEXT NOT NULL,"
    " PRIMARY KEY (agent, host));"
    "CREATE TABLE runs (schedule TEXT NOT NULL, host TEXT NOT NULL, time_ms BIGINT NOT NULL, error TEXT NOT NULL,"
    " PRIMARY KEY (schedule, host));"

    "CREATE TABLE profiles (id TEXT PRIMARY KEY, service TEXT NOT NULL, time_ms BIGINT NOT NULL,"
    " duration_ms BIGINT NOT NULL, uploaded_ms BIGINT NOT NULL, uploader TEXT NOT NULL, agent TEXT NOT NULL,"
    " schedule TEXT NOT NULL, host TEXT NOT NULL, labels TEXT NOT NULL, title TEXT NOT NULL, format TEXT NOT NULL,"
    " metric TEXT NOT NULL, unit TEXT NOT NULL, scale BIGINT NOT NULL, total BIGINT NOT NULL, samples BIGINT NOT NULL,"
    " cpu_ns BIGINT NOT NULL, bytes BIGINT NOT NULL, blob_key TEXT NOT NULL, compared_with TEXT NOT NULL,"
    " flagged BIGINT NOT NULL, comparison TEXT NOT NULL);"
    "CREATE INDEX profiles_by_time ON profiles (time_ms, id);"
    "CREATE INDEX profiles_by_service ON profiles (service, time_ms, id);"
    "CREATE INDEX profiles_by_schedule ON profiles (schedule, time_ms, id);"
    "CREATE INDEX profiles_by_agent ON profiles (agent, time_ms, id);"
    "CREATE INDEX profiles_by_upload ON profiles (uploaded_ms, id, bytes);"
    "CREATE INDEX profiles_by_flag ON profiles (time_ms, id) WHERE flagged = 1;"
    "CREATE TABLE profile_labels (profile TEXT NOT NULL, label TEXT NOT NULL, time_ms BIGINT NOT NULL,"
    " PRIMARY KEY (profile, label));"
    "CREATE INDEX profile_labels_by_label ON profile_labels (label, time_ms, profile);"
    "CREATE TABLE services (name TEXT PRIMARY KEY);"

    "CREATE TABLE jobs (kind TEXT NOT NULL, subject TEXT NOT NULL, due_ms BIGINT NOT NULL, attempts BIGINT NOT NULL,"
    " claimed BIGINT NOT NULL DEFAULT 0, hastened BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (kind, subject));"
    "CREATE INDEX jobs_by_due ON jobs (kind, due_ms);",

    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);"
    "CREATE INDEX profiles_by_host ON profiles (schedule, host, time_ms, id);"
    "CREATE TABLE rollups (service TEXT NOT NULL, span_ms BIGINT NOT NULL, start_ms BIGINT NOT NULL,"
    " stamp BIGINT NOT NULL, built_stamp BIGINT NOT NULL, blob_key TEXT NOT NULL, profiles BIGINT NOT NULL,"
    " bytes BIGINT NOT NULL, PRIMARY KEY (service, span_ms, start_ms));"
    "INSERT INTO rollups SELECT DISTINCT service, span_ms, time_ms / span_ms * span_ms, 1, 0, '', 0, 0"
    " FROM profiles, (SELECT 3600000 AS span_ms UNION SELECT 86400000) AS spans;"
    "INSERT INTO jobs (kind, subject, due_ms, attempts) SELECT 'roll-up',"
    " CAST(span_ms AS TEXT) || ' ' || CAST(start_ms AS TEXT) || ' ' || service, start_ms + span_ms + span_ms / 1000, 0"
    " FROM rollups;",
};

static struct error *apply(struct sql *sql, const char *migration)
{
    for (struct slice rest = slice_from_string(migration), part; slice_split(&rest, ';', &part);) {
        AUTO_FREE char *statement = memory_copy_text(part.data, part.size);
        TRY(sql_run(sql, statement, SQL_NO_VALUES));
    }
    return NULL;
}

struct error *schema_apply(struct database *database, const char *const *migrations, size_t count)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(database, SQL_EXCLUSIVE, &sql));
    TRY(sql_run(sql, "CREATE TABLE IF NOT EXISTS schema_versions (version BIGINT PRIMARY KEY)", SQL_NO_VALUES));
    int64_t version;
    TRY(sql_query(sql, "SELECT COALESCE(MAX(version), 0) FROM schema_versions", SQL_NO_VALUES,
                  sql_integer_reader(&version)));
    if (version > (int64_t)count)
        return error_advise(error_create(ERROR_UNSUPPORTED,
                                         "the catalog's schema is version %" PRId64 ", and this sear knows up to %zu",
                                         version, count),
                            "Run a newer sear, or restore a backup.");
    while (version < (int64_t)count) {
        const char *migration = migrations[version++];
        TRY(error_wrap(apply(sql, migration), "cannot migrate the catalog to version %" PRId64, version));
        TRY(sql_run(sql, "INSERT INTO schema_versions VALUES ($1)", SQL_VALUES(SQL_INTEGER(version))));
    }
    return sql_commit(sql);
}

struct error *schema_migrate(struct database *database)
{
    return schema_apply(database, released_migrations, ARRAY_COUNT(released_migrations));
}

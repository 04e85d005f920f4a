#include "http/server/store/schedules.h"

#define FIELD(...) RECORD_FIELD(struct schedule, __VA_ARGS__)
static const struct record_field schedule_fields[] = {
    FIELD(name),     FIELD(agent),  FIELD(service), FIELD(labels, FIELD_LABELS), FIELD(target_kind), FIELD(target),
    FIELD(every_ms), FIELD(for_ms), FIELD(rate_hz), FIELD(waits, FIELD_FLAG),    FIELD(created_ms),
};
#undef FIELD
const struct record_type schedule_type = RECORD_TYPE("schedules", struct schedule, schedule_fields);

#define FIELD(...) RECORD_FIELD(struct heartbeat, __VA_ARGS__)
static const struct record_field heartbeat_fields[] = {
    FIELD(agent, FIELD_PRIVATE),
    FIELD(host),
    FIELD(version),
    FIELD(seen_ms),
    FIELD(poll_ms),
    FIELD(spooled),
    FIELD(dropped),
    FIELD(error),
};
#undef FIELD
const struct record_type heartbeat_type = RECORD_TYPE("sightings", struct heartbeat, heartbeat_fields);

#define FIELD(...) RECORD_FIELD(struct schedule_run, __VA_ARGS__)
static const struct record_field run_fields[] = {FIELD(schedule, FIELD_PRIVATE), FIELD(host), FIELD(time_ms),
                                                 FIELD(error)};
const struct record_type schedule_run_type = RECORD_TYPE("runs", struct schedule_run, run_fields);

static const struct record_field failure_fields[] = {FIELD(agent, FIELD_PRIVATE), FIELD(schedule), FIELD(host),
                                                     FIELD(time_ms), FIELD(error)};
const struct record_type failed_run_type =
    RECORD_TYPE("runs JOIN schedules ON name = schedule", struct schedule_run, failure_fields);

struct error *schedules_add(struct database *catalog, const struct schedule *schedule, bool *is_new)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_WRITE, &sql));
    TRY(record_insert(sql, &schedule_type, schedule, "ON CONFLICT DO NOTHING"));
    *is_new = sql_changes(sql);
    return sql_commit(sql);
}

struct error *schedules_remove(struct database *catalog, const char *name, bool *found)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_WRITE, &sql));
    TRY(sql_run(sql, "DELETE FROM schedules WHERE name = $1", SQL_VALUES(SQL_TEXT(name))));
    *found = sql_changes(sql);
    TRY(sql_run(sql, "DELETE FROM runs WHERE schedule = $1", SQL_VALUES(SQL_TEXT(name))));
    return sql_commit(sql);
}

struct error *schedules_find(struct database *catalog, const char *name, schedule_list *schedules)
{
    return record_fetch(catalog, &schedule_type, "WHERE name = $1", SQL_VALUES(SQL_TEXT(name)), schedules);
}

struct error *schedules_list(struct database *catalog, const char *agent, schedule_list *schedules)
{
    return record_fetch(catalog, &schedule_type, agent ? "WHERE agent = $1 ORDER BY name" : "ORDER BY name",
                        agent ? SQL_VALUES(SQL_TEXT(agent)) : SQL_NO_VALUES, schedules);
}

struct error *schedules_note_poll(struct database *catalog, const struct heartbeat *heartbeat,
                                  const struct schedule_run *runs, size_t run_count)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_WRITE_LAZY, &sql));
    TRY(record_insert(sql, &heartbeat_type, heartbeat,
                      "ON CONFLICT (agent, host) DO UPDATE SET version = excluded.version, seen_ms = excluded.seen_ms,"
                      " poll_ms = excluded.poll_ms, spooled = excluded.spooled, dropped = excluded.dropped,"
                      " error = excluded.error"));
    for (size_t i = 0; i < run_count; i++)
        TRY(sql_run(sql,
                    "INSERT INTO runs SELECT name, $3, $4, $5 FROM schedules WHERE name = $1 AND agent = $2"
                    " ON CONFLICT (schedule, host) DO UPDATE SET time_ms = excluded.time_ms, error = excluded.error"
                    " WHERE runs.time_ms <> excluded.time_ms",
                    SQL_VALUES(SQL_TEXT(runs[i].schedule), SQL_TEXT(heartbeat->agent), SQL_TEXT(heartbeat->host),
                               SQL_INTEGER(runs[i].time_ms), SQL_TEXT(runs[i].error))));
    return sql_commit(sql);
}

struct error *schedules_list_heartbeats(struct database *catalog, heartbeat_list *heartbeats)
{
    return record_fetch(catalog, &heartbeat_type, "ORDER BY agent, seen_ms DESC", SQL_NO_VALUES, heartbeats);
}

struct error *schedules_list_runs(struct database *catalog, schedule_run_list *runs)
{
    return record_fetch(catalog, &schedule_run_type, "ORDER BY schedule, time_ms DESC", SQL_NO_VALUES, runs);
}

struct error *schedules_list_failures(struct database *catalog, schedule_run_list *failures)
{
    return record_fetch(catalog, &failed_run_type, "WHERE error <> '' ORDER BY agent, time_ms DESC", SQL_NO_VALUES,
                        failures);
}

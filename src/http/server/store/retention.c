#include "http/server/store/retention.h"

#include "base/clock.h"
#include "http/server/store/profiles.h"

/* A run ends well within its claim, so that no other server starts one beside it. The next takes up the rest. */
enum { BATCH = 500, RUN_SECONDS = 30 };

/* A host that is silent for this long is forgotten: a pod's name does not come back. */
#define HOST_MEMORY_MS (INT64_C(7) * 24 * 3600 * 1000)

static struct error *remove_profiles(struct store *store, struct retention_limits limits, int64_t now_ms)
{
    struct store_usage usage = {0};
    if (limits.bytes)
        TRY(profiles_usage(store, &usage));
    int64_t excess = usage.bytes - limits.bytes, cutoff_ms = limits.age_ns ? now_ms - limits.age_ns / NS_PER_MS : 0;
    int64_t deadline_ns = clock_now_ns() + RUN_SECONDS * NS_PER_SECOND;
    for (size_t count = BATCH; count == BATCH && clock_now_ns() < deadline_ns;) {
        CLEANUP(record_list_deinit) profile_list oldest = {0};
        TRY(record_fetch(store->catalog, &stored_profile_type,
                         "WHERE uploaded_ms < $1 ORDER BY uploaded_ms, id LIMIT $2",
                         SQL_VALUES(SQL_INTEGER(excess > 0 ? INT64_MAX : cutoff_ms), SQL_INTEGER(BATCH)), &oldest));
        for (count = 0; count < oldest.count && (excess > 0 || oldest.items[count].uploaded_ms < cutoff_ms); count++)
            excess -= oldest.items[count].bytes;
        if (count)
            TRY(profiles_remove(store, oldest.items, count));
    }
    return NULL;
}

struct error *retention_apply(struct store *store, struct retention_limits limits, int64_t now_ms)
{
    TRY(remove_profiles(store, limits, now_ms));
    struct sql_values long_ago = SQL_VALUES(SQL_INTEGER(now_ms - HOST_MEMORY_MS));
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(store->catalog, SQL_WRITE_LAZY, &sql));
    TRY(sql_run(sql, "DELETE FROM sessions WHERE expires_ms < $1", SQL_VALUES(SQL_INTEGER(now_ms))));
    TRY(sql_run(sql,
                "DELETE FROM sightings WHERE seen_ms < $1 AND"
                " seen_ms < (SELECT MAX(seen_ms) FROM sightings AS others WHERE others.agent = sightings.agent)",
                long_ago));
    TRY(sql_run(sql,
                "DELETE FROM runs WHERE time_ms < $1 AND"
                " time_ms < (SELECT MAX(time_ms) FROM runs AS others WHERE others.schedule = runs.schedule)",
                long_ago));
    return sql_commit(sql);
}

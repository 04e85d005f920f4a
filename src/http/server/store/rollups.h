/* Roll-ups: the profiles of one service that begin in one hour or day of UTC, merged into one blob.
 *
 * The transaction that adds or removes a profile gives its hour and its day a new random stamp. A roll-up is used only
 * while the stamp that it was built from is still the current one; otherwise a query reads what lies below it. So
 * answers never depend on how far the background work has come. */
#pragma once

#include "http/server/store/jobs.h"
#include "http/server/store/store.h"

#define HOUR_MS (INT64_C(3600) * 1000)
#define DAY_MS (24 * HOUR_MS)

/* How long after its period, or after a late upload, a roll-up is built. */
#define ROLLUP_SETTLE_MS (INT64_C(60) * 1000)

struct rollup {
    const char *service;
    int64_t span_ms, start_ms;
    int64_t stamp, built_stamp;
    const char *blob_key; /* "" until it is first built */
    int64_t profiles, bytes;
};

extern const struct record_type rollup_type;
typedef RECORD_LIST(struct rollup) rollup_list;

/* Notes that the service's profiles at that time have changed, and has the roll-ups built `delay_ms` after that change
 * or after their period, whichever is later. */
struct error *rollups_outdate(struct sql *sql, const char *service, int64_t time_ms, int64_t delay_ms) MUST_CHECK;

/* A blob that stands for some profiles: a roll-up, or an original. */
struct range_part {
    const char *blob_key;
    int64_t profiles;
};

typedef RECORD_LIST(struct range_part) range_part_list;

struct service_range {
    const char *service;
    int64_t from_ms, to_ms; /* `to_ms` is excluded */
};

/* Appends the fewest blobs that hold each profile of the range once, the newest first, with roll-ups of at most
 * `span_ms`. If that takes over `limit`, it stops early, with more than `limit`. */
struct error *rollups_cover(struct database *catalog, struct service_range range, int64_t span_ms, size_t limit,
                            range_part_list *parts) MUST_CHECK;

/* Appends the roll-up that a JOB_ROLL_UP is for, if it is still there. Read it before its parts. */
struct error *rollups_find(struct database *catalog, const struct job *job, rollup_list *found) MUST_CHECK;

/* Ends the job, with `content` as the blob of the roll-up as it was found; empty if it needs none. If its profiles
 * have changed meanwhile, the job is postponed instead. */
struct error *rollups_save(struct store *store, const struct job *job, const struct rollup *rollup, int64_t profiles,
                           struct slice content) MUST_CHECK;

/* The catalog of profiles. */
#pragma once

#include "http/server/store/jobs.h"
#include "http/server/store/store.h"

/* Times are Unix milliseconds. */
struct stored_profile {
    const char *id, *service;
    int64_t time_ms, duration_ms, uploaded_ms;
    const char *uploader;         /* the token's name */
    const char *agent, *schedule; /* or "" */
    const char *host, *labels;    /* the host is among the labels too */
    const char *title, *format;   /* as it arrived; the blob is always .sear */
    const char *metric, *unit;    /* the default metric, which `scale`, `total` and `samples` are of */
    int64_t scale, total, samples;
    int64_t cpu_ns;
    int64_t bytes;
    const char *blob_key;
    const char *compared_with; /* the id of its schedule's profile before it, once compared; else "" */
    int64_t flagged;           /* 1 if that comparison found a significant change */
    const char *comparison;    /* its outcome as JSON, or "" */
};

extern const struct record_type stored_profile_type;
typedef RECORD_LIST(struct stored_profile) profile_list;

/* Keeps at most `limit`, evenly spread, with the first and the last. */
void profile_list_thin(profile_list *list, size_t limit);

/* All zeros matches every profile. */
struct profile_filter {
    string_vector ids; /* any of these */
    const char *service, *agent, *schedule;
    string_vector labels;   /* all of these, each KEY=VALUE */
    int64_t from_ms, to_ms; /* `to_ms` is excluded */
    bool only_flagged;
    int64_t before_ms; /* with `before_id`, the last row of the page before */
    const char *before_id;
};

void profile_filter_deinit(struct profile_filter *filter);

/* Stores the blob and the row, unless the id is there already, and has a scheduled profile compared. It sets `bytes`
 * and `blob_key` itself. Once it succeeds, the profile outlasts a power cut. */
struct error *profiles_add(struct store *store, const struct stored_profile *profile, struct slice content,
                           bool *is_new) MUST_CHECK;

/* Both append to `list`: the newest first, and nothing for an unknown id. */
struct error *profiles_list(struct store *store, const struct profile_filter *filter, int64_t limit, profile_list *list)
    MUST_CHECK;
struct error *profiles_find(struct store *store, const char *id, profile_list *list) MUST_CHECK;

/* The schedule's latest profile before this one: from the same host, or else from any. */
struct error *profiles_find_previous(struct store *store, const struct stored_profile *profile, profile_list *list)
    MUST_CHECK;

struct error *profiles_set_comparison(struct sql *sql, const char *id, const char *compared_with, bool is_flagged,
                                      const char *comparison) MUST_CHECK;

/* Their blobs go later, as jobs. */
struct error *profiles_remove(struct store *store, const struct stored_profile *profiles, size_t count) MUST_CHECK;

/* When the first and the last that match begin; 0 if none does. */
struct error *profiles_extent(struct store *store, const struct profile_filter *filter, int64_t *first_ms,
                              int64_t *last_ms) MUST_CHECK;

/* The profiles of one service that begin in one step of time. `cpu_ms` and `duration_ms` sum those that have both. */
struct series_point {
    const char *service;
    int64_t time_ms, profiles, flagged, cpu_ms, duration_ms;
};

extern const struct record_type series_point_type;
typedef RECORD_LIST(struct series_point) series_list;

/* About how many rows profiles_series() gives to one statement. */
enum { SERIES_STRETCH_ROWS = 2000 };

/* By service, and then by time. */
struct error *profiles_series(struct store *store, const struct profile_filter *filter, int64_t step_ms,
                              series_list *points) MUST_CHECK;

struct service {
    const char *name;
};

typedef RECORD_LIST(struct service) service_list;

/* Those that have a profile. */
struct error *profiles_services(struct store *store, service_list *services) MUST_CHECK;

struct store_usage {
    int64_t profiles, bytes;
};

struct error *profiles_usage(struct store *store, struct store_usage *usage) MUST_CHECK;

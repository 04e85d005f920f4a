/* Schedules, and what agents report. Several hosts may share an agent's token, as the pods of a DaemonSet do, so
 * reports are kept for each host. */
#pragma once

#include "http/server/sql/record.h"

struct schedule {
    const char *name, *agent;
    const char *service, *labels; /* for its profiles */
    const char *target_kind;      /* "pid", "process", "cgroup", "resolver" or "all" */
    const char *target;
    int64_t every_ms, for_ms, rate_hz, waits, created_ms;
};

/* An agent's last poll from one host: a row of the table `sightings`. */
struct heartbeat {
    const char *agent, *host, *version;
    int64_t seen_ms, poll_ms;
    int64_t spooled, dropped; /* profiles that wait there, and those that it has ever given up */
    const char *error;        /* its latest failure to spool or upload, or "" */
};

/* A schedule's last run on one host. */
struct schedule_run {
    const char *schedule, *host;
    int64_t time_ms;
    const char *error; /* or "" */
    const char *agent; /* only of `failed_run_type` */
};

extern const struct record_type schedule_type, heartbeat_type, schedule_run_type, failed_run_type;
typedef RECORD_LIST(struct schedule) schedule_list;
typedef RECORD_LIST(struct heartbeat) heartbeat_list;
typedef RECORD_LIST(struct schedule_run) schedule_run_list;

/* `*is_new` is false if the name is taken. */
struct error *schedules_add(struct database *catalog, const struct schedule *schedule, bool *is_new) MUST_CHECK;
struct error *schedules_remove(struct database *catalog, const char *name, bool *found) MUST_CHECK;
struct error *schedules_find(struct database *catalog, const char *name, schedule_list *schedules) MUST_CHECK;

/* By name. Of one agent, or of all for NULL. */
struct error *schedules_list(struct database *catalog, const char *agent, schedule_list *schedules) MUST_CHECK;

/* Runs of schedules that are not this agent's are ignored. */
struct error *schedules_note_poll(struct database *catalog, const struct heartbeat *heartbeat,
                                  const struct schedule_run *runs, size_t run_count) MUST_CHECK;

/* By agent or schedule, and then the latest first. */
struct error *schedules_list_heartbeats(struct database *catalog, heartbeat_list *heartbeats) MUST_CHECK;
struct error *schedules_list_runs(struct database *catalog, schedule_run_list *runs) MUST_CHECK;
struct error *schedules_list_failures(struct database *catalog, schedule_run_list *failures) MUST_CHECK;

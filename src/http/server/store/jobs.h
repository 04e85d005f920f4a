/* Background work, claimed through the catalog so that any process may do it. A claim is a lease: if its holder dies,
 * the job falls due again. So a job may run twice, and its effects go into the transaction of job_finish(). */
#pragma once

#include "http/server/sql/record.h"

/* The kinds, and their subjects. */
#define JOB_DISCARD "discard" /* a blob's key */
#define JOB_SWEEP "sweep"     /* the key of a blob that has been discarded from a remote store */
#define JOB_COMPARE "compare" /* a profile's id */
#define JOB_NOTIFY "notify"   /* a flagged profile's id */
#define JOB_ROLL_UP "roll-up" /* "SPAN_MS START_MS SERVICE" */
#define JOB_RETAIN "retain"   /* "" */

struct job {
    const char *kind, *subject;
    int64_t due_ms;
    int64_t attempts; /* how often it has been claimed, which tells one claim from the next */
};

typedef RECORD_LIST(struct job) job_list;

/* Both do nothing if that job is there already. The second is a transaction of its own. */
struct error *job_add(struct sql *sql, const char *kind, const char *subject, int64_t due_ms) MUST_CHECK;
struct error *job_enqueue(struct database *catalog, const char *kind, const char *subject, int64_t due_ms) MUST_CHECK;

/* Claims up to `limit` jobs that are due, the longest due first, into an empty list. */
struct error *jobs_claim(struct database *catalog, const char *kind, int64_t lease_ms, int64_t limit, job_list *jobs)
    MUST_CHECK;

/* Removes the job. `*is_ours` is false if the claim has passed to another; the caller then rolls back. */
struct error *job_finish(struct sql *sql, const struct job *job, bool *is_ours) MUST_CHECK;

/* job_finish() for a job that has no effects in the catalog. */
struct error *job_drop(struct database *catalog, const struct job *job) MUST_CHECK;

/* Gives up the claim, until `due_ms`. */
struct error *job_postpone(struct database *catalog, const struct job *job, int64_t due_ms) MUST_CHECK;

/* Has a standing job fall due now. If it is running, it runs once more afterwards. */
struct error *job_hasten(struct database *catalog, const char *kind, const char *subject) MUST_CHECK;

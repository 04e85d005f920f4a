#include "http/server/store/jobs.h"

#include "http/common/timestamp.h"

#define ADD_JOB "INSERT INTO jobs (kind, subject, due_ms, attempts) VALUES ($1, $2, $3, 0) ON CONFLICT DO NOTHING"
#define THIS_CLAIM "kind = $1 AND subject = $2 AND attempts = $3"
#define CLAIM_VALUES(job) SQL_TEXT((job)->kind), SQL_TEXT((job)->subject), SQL_INTEGER((job)->attempts)

static const struct record_field job_fields[] = {
    RECORD_FIELD(struct job, kind),
    RECORD_FIELD(struct job, subject),
    RECORD_FIELD(struct job, due_ms),
    RECORD_FIELD(struct job, attempts),
};
static const struct record_type job_type = RECORD_TYPE("jobs", struct job, job_fields);

struct error *job_add(struct sql *sql, const char *kind, const char *subject, int64_t due_ms)
{
    return sql_run(sql, ADD_JOB, SQL_VALUES(SQL_TEXT(kind), SQL_TEXT(subject), SQL_INTEGER(due_ms)));
}

struct error *job_enqueue(struct database *catalog, const char *kind, const char *subject, int64_t due_ms)
{
    return database_write(catalog, SQL_WRITE, ADD_JOB,
                          SQL_VALUES(SQL_TEXT(kind), SQL_TEXT(subject), SQL_INTEGER(due_ms)));
}

static struct error *try_to_claim(struct database *catalog, const char *kind, int64_t lease_ms, int64_t limit,
                                  job_list *jobs, bool *was_beaten)
{
    int64_t now_ms = timestamp_now_ms();
    TRY(record_fetch(catalog, &job_type, "WHERE kind = $1 AND due_ms <= $2 ORDER BY due_ms, subject LIMIT $3",
                     SQL_VALUES(SQL_TEXT(kind), SQL_INTEGER(now_ms), SQL_INTEGER(limit)), jobs));
    size_t found = jobs->count, claimed = 0;
    jobs->count = 0;
    if (!found)
        return NULL;
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_WRITE_LAZY, &sql));
    for (size_t i = 0; i < found; i++) {
        struct job job = jobs->items[i];
        TRY(sql_run(sql,
                    "UPDATE jobs SET attempts = attempts + 1, due_ms = $4, claimed = 1, hastened = 0"
                    " WHERE " THIS_CLAIM " AND due_ms = $5",
                    SQL_VALUES(CLAIM_VALUES(&job), SQL_INTEGER(now_ms + lease_ms), SQL_INTEGER(job.due_ms))));
        job.attempts++;
        if (sql_changes(sql))
            jobs->items[claimed++] = job;
    }
    TRY(sql_commit(sql));
    jobs->count = claimed;
    *was_beaten = !claimed;
    return NULL;
}

/* All processes go for the same jobs first. One that loses them all looks again, for those behind them. */
struct error *jobs_claim(struct database *catalog, const char *kind, int64_t lease_ms, int64_t limit, job_list *jobs)
{
    for (bool was_beaten = true; was_beaten;) {
        was_beaten = false;
        TRY(try_to_claim(catalog, kind, lease_ms, limit, jobs, &was_beaten));
    }
    return NULL;
}

struct error *job_finish(struct sql *sql, const struct job *job, bool *is_ours)
{
    TRY(sql_run(sql, "DELETE FROM jobs WHERE " THIS_CLAIM, SQL_VALUES(CLAIM_VALUES(job))));
    *is_ours = sql_changes(sql);
    return NULL;
}

struct error *job_drop(struct database *catalog, const struct job *job)
{
    return database_write(catalog, SQL_WRITE_LAZY, "DELETE FROM jobs WHERE " THIS_CLAIM, SQL_VALUES(CLAIM_VALUES(job)));
}

struct error *job_postpone(struct database *catalog, const struct job *job, int64_t due_ms)
{
    return database_write(catalog, SQL_WRITE_LAZY,
                          "UPDATE jobs SET due_ms = (1 - hastened) * $4, claimed = 0 WHERE " THIS_CLAIM,
                          SQL_VALUES(CLAIM_VALUES(job), SQL_INTEGER(due_ms)));
}

struct error *job_hasten(struct database *catalog, const char *kind, const char *subject)
{
    return database_write(catalog, SQL_WRITE_LAZY,
                          "UPDATE jobs SET hastened = 1, due_ms = claimed * due_ms WHERE kind = $1 AND subject = $2",
                          SQL_VALUES(SQL_TEXT(kind), SQL_TEXT(subject)));
}

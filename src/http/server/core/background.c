#include "http/server/core/background.h"

#include <semaphore.h>

#include "base/thread.h"
#include "console/console.h"
#include "http/common/timestamp.h"
#include "http/server/store/retention.h"

enum { MINUTE_MS = 60 * 1000, LONGEST_BACKOFF_MS = 60 * MINUTE_MS };

/* run() ends the job, or postpones it. After an error the job is tried again, later each time. */
struct job_kind {
    const char *name;
    int64_t batch; /* how many are claimed at once */
    struct error *(*run)(struct server *server, const struct job *job);
};

static struct error *discard_blob(struct server *server, const struct job *job)
{
    return store_discard_blob(&server->store, job);
}

/* Every minute, or more often for a limit on age of under ten. */
static struct error *retain(struct server *server, const struct job *job)
{
    struct retention_limits limits = {server->settings->keep_ns, server->settings->keep_bytes};
    TRY(retention_apply(&server->store, limits, timestamp_now_ms()));
    background_wake(server->background, JOB_DISCARD);
    int64_t pause_ms = limits.age_ns ? MIN(limits.age_ns / NS_PER_MS / 10 + 100, MINUTE_MS) : MINUTE_MS;
    return job_postpone(server->store.catalog, job, timestamp_now_ms() + pause_ms);
}

static const struct job_kind kinds[] = {
    {JOB_DISCARD, 100, discard_blob},  {JOB_SWEEP, 100, discard_blob},  {JOB_RETAIN, 1, retain},
    {JOB_COMPARE, 1, changes_compare}, {JOB_NOTIFY, 1, changes_notify}, {JOB_ROLL_UP, 1, roll_up},
};

struct job_worker {
    struct server *server;
    const struct job_kind *kind;
    sem_t wakeups;
    pthread_t thread;
    bool is_started;
};

struct background {
    struct job_worker workers[ARRAY_COUNT(kinds)];
    atomic_bool is_stopping;
};

static struct error *run_due_jobs(struct job_worker *worker, size_t *count)
{
    struct server *server = worker->server;
    int64_t lease_ms = server->settings->task_time_ns / NS_PER_MS + MINUTE_MS;
    CLEANUP(record_list_deinit) job_list jobs = {0};
    TRY(jobs_claim(server->store.catalog, worker->kind->name, lease_ms, worker->kind->batch, &jobs));
    *count = jobs.count;
    vector_for_each (job, &jobs) {
        if (server->background->is_stopping) {
            TRY(job_postpone(server->store.catalog, job, job->due_ms));
            continue;
        }
        struct error *error = worker->kind->run(server, job);
        if (!error)
            continue;
        server->statistics.failed_jobs++;
        console_warn_error(error_wrap(error, "the job '%s %s' failed", job->kind, job->subject));
        int64_t longest_ms = *job->subject ? LONGEST_BACKOFF_MS : MINUTE_MS;
        int64_t pause_ms = MIN(INT64_C(500) << MIN(job->attempts, 20), longest_ms);
        TRY(job_postpone(server->store.catalog, job, timestamp_now_ms() + pause_ms));
    }
    return NULL;
}

static void *work(void *context)
{
    struct job_worker *worker = context;
    for (bool was_failing = false; !worker->server->background->is_stopping;) {
        size_t count = 0;
        struct error *error = run_due_jobs(worker, &count);
        if (error && !was_failing)
            console_warn("the '%s' jobs wait: %s", worker->kind->name, error->message);
        was_failing = error;
        error_destroy(error);
        if (count && !was_failing)
            continue;
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_sec++;
        sem_clockwait(&worker->wakeups, CLOCK_MONOTONIC, &until);
        while (sem_trywait(&worker->wakeups) == 0)
            continue;
    }
    return NULL;
}

struct error *background_start(struct server *server)
{
    struct background *background = server->background = memory_new(struct background);
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++) {
        background->workers[i] = (struct job_worker){server, &kinds[i]};
        sem_init(&background->workers[i].wakeups, 0, 0);
    }
    TRY(job_enqueue(server->store.catalog, JOB_RETAIN, "", 0));
    for (struct job_worker *worker = background->workers; worker < background->workers + ARRAY_COUNT(kinds); worker++) {
        int code = thread_start(&worker->thread, "sear-jobs", work, worker);
        if (code)
            return error_from_system(code, "cannot start a thread");
        worker->is_started = true;
    }
    return NULL;
}

void background_destroy(struct background *background)
{
    if (!background)
        return;
    background->is_stopping = true;
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++) {
        sem_post(&background->workers[i].wakeups);
        if (background->workers[i].is_started)
            pthread_join(background->workers[i].thread, NULL);
    }
    memory_free(background);
}

void background_wake(struct background *background, const char *kind)
{
    for (size_t i = 0; i < ARRAY_COUNT(kinds); i++)
        if (strcmp(kinds[i].name, kind) == 0)
            sem_post(&background->workers[i].wakeups);
}

bool background_is_stopping(void *background)
{
    return ((struct background *)background)->is_stopping;
}

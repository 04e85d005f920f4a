#include "process/files/namer.h"

#include <pthread.h>

#include "base/progress.h"
#include "base/thread.h"
#include "profile/builder.h"

/* Answers are published this often, so that a slow module does not hold back the others' names. */
enum { JOBS_PER_ROUND = 64, MAX_NOTES = 12 };

struct naming_job {
    struct name_source *source;
    uint64_t address;
    location_id location;
    const struct named_frame *frame;
    struct error *problem;
    struct tracked_variable *variable; /* in place of the location */
    const char *variable_name;
};

typedef VECTOR(struct naming_job) job_vector;

struct namer {
    struct profile *profile;
    job_vector unsent, applying;
    size_t outstanding;
    bool started;
    pthread_t thread;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t requested, answered;
    job_vector requests, answers;
    bool stopping;
};

void name_source_deinit(struct name_source *source)
{
    frame_interner_deinit(&source->interner);
    u64_map_deinit(&source->locations);
    symbolizer_destroy(source->symbolizer);
    kernel_symbols_destroy(source->kernel);
}

void note_naming_problem(struct profile *profile, struct error *problem)
{
    if (problem && profile->notes.count < MAX_NOTES)
        profile_add_note(profile, NOTE_INFO, problem->message, problem->advice);
    error_destroy(problem);
}

location_id intern_offset_location(struct profile *profile, module_id module, uint64_t offset)
{
    struct symbol symbol = {.function = profile_intern_unnamed_function(profile, module, offset)};
    return profile_intern_location(profile, module, 0, profile_intern_symbol(profile, symbol));
}

struct namer *namer_create(struct profile *profile)
{
    struct namer *namer = memory_new(struct namer);
    namer->profile = profile;
    pthread_mutex_init(&namer->lock, NULL);
    pthread_cond_init(&namer->requested, NULL);
    pthread_cond_init(&namer->answered, NULL);
    return namer;
}

void namer_destroy(struct namer *namer)
{
    if (namer->started) {
        pthread_mutex_lock(&namer->lock);
        namer->stopping = true;
        pthread_cond_signal(&namer->requested);
        pthread_mutex_unlock(&namer->lock);
        pthread_join(namer->thread, NULL);
    }
    vector_for_each (job, &namer->answers)
        error_destroy(job->problem);
    vector_deinit(&namer->unsent);
    vector_deinit(&namer->applying);
    vector_deinit(&namer->requests);
    vector_deinit(&namer->answers);
    pthread_cond_destroy(&namer->requested);
    pthread_cond_destroy(&namer->answered);
    pthread_mutex_destroy(&namer->lock);
    memory_free(namer);
}

void namer_request(struct namer *namer, struct name_source *source, uint64_t address, location_id location)
{
    source->pending++;
    namer->outstanding++;
    vector_push(&namer->unsent, (struct naming_job){source, address, location});
}

void namer_request_variable(struct namer *namer, struct name_source *source, struct tracked_variable *variable)
{
    namer_request(namer, source, variable->address, 0);
    vector_last(&namer->unsent)->variable = variable;
}

static void resolve(struct naming_job *job)
{
    const struct name_source *source = job->source;
    if (job->variable) {
        job->variable_name = symbolizer_name_variable(source->symbolizer, job->address);
    } else if (source->symbolizer) {
        job->frame = symbolizer_resolve(source->symbolizer, job->address);
        job->problem = symbolizer_take_problem(source->symbolizer);
    } else {
        job->frame = kernel_symbols_resolve(source->kernel, job->address);
        job->problem = kernel_symbols_take_problem(source->kernel);
    }
}

static void move_jobs(job_vector *to, job_vector *from)
{
    vector_for_each (job, from)
        vector_push(to, *job);
    from->count = 0;
}

static void *serve(void *context)
{
    struct namer *namer = context;
    job_vector taken = {0};
    size_t done = 0;
    pthread_mutex_lock(&namer->lock);
    while (!namer->stopping) {
        if (done == taken.count) {
            done = taken.count = 0;
            move_jobs(&taken, &namer->requests);
        }
        if (!taken.count) {
            pthread_cond_wait(&namer->requested, &namer->lock);
            continue;
        }
        pthread_mutex_unlock(&namer->lock);
        size_t end = MIN(done + JOBS_PER_ROUND, taken.count);
        for (size_t i = done; i < end; i++)
            resolve(&taken.items[i]);
        pthread_mutex_lock(&namer->lock);
        for (; done < end; done++)
            vector_push(&namer->answers, taken.items[done]);
        pthread_cond_signal(&namer->answered);
    }
    pthread_mutex_unlock(&namer->lock);
    vector_deinit(&taken);
    return NULL;
}

static void apply(struct namer *namer, job_vector *jobs)
{
    vector_for_each (job, jobs) {
        if (job->variable) {
            job->variable->name = profile_intern_string(namer->profile, job->variable_name);
            job->variable->is_resolved = true;
        } else {
            profile_name_location(namer->profile, job->location,
                                  frame_interner_add(&job->source->interner, job->frame));
        }
        note_naming_problem(namer->profile, job->problem);
        job->source->pending--;
    }
    namer->outstanding -= jobs->count;
    jobs->count = 0;
}

void namer_exchange(struct namer *namer, bool wait)
{
    if (namer->outstanding && !namer->started)
        namer->started = thread_start(&namer->thread, "sear-names", serve, namer) == 0;
    if (!namer->started) {
        vector_for_each (job, &namer->unsent)
            resolve(job);
        apply(namer, &namer->unsent);
    }
    size_t awaited = wait ? namer->outstanding : 0;
    if (awaited)
        progress_begin("naming addresses");
    while (namer->outstanding) {
        pthread_mutex_lock(&namer->lock);
        if (namer->unsent.count)
            pthread_cond_signal(&namer->requested);
        move_jobs(&namer->requests, &namer->unsent);
        while (wait && !namer->answers.count)
            pthread_cond_wait(&namer->answered, &namer->lock);
        move_jobs(&namer->applying, &namer->answers);
        pthread_mutex_unlock(&namer->lock);
        apply(namer, &namer->applying);
        if (!wait)
            break;
        progress_count(awaited - namer->outstanding, awaited);
    }
}

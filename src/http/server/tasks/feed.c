#include "http/server/tasks/feed.h"

#include <errno.h>
#include <semaphore.h>

#include "base/thread.h"
#include "formats/io/sear_file.h"
#include "profile/builder.h"
#include "profile/kernel_addresses.h"

enum { BLOB_READER_WINDOW = 8 };

/* Reads a list of blobs in order. From a remote store it asks for several at once, as a request is mostly waiting.
 * Set the first two fields, and leave the rest zero. */
struct blob_reader {
    struct blob_store *store;
    const string_vector *keys;
    size_t asked, taken;
    struct blob_fetch {
        struct blob_store *store;
        const char *key;
        struct buffer content;
        struct error *error;
        pthread_t thread;
        bool has_thread;
    } fetches[BLOB_READER_WINDOW];
};

static void *run_fetch(void *context)
{
    struct blob_fetch *fetch = context;
    fetch->content.size = 0;
    fetch->error = fetch->store->get(fetch->store, fetch->key, &fetch->content);
    return NULL;
}

static void blob_reader_deinit(struct blob_reader *reader)
{
    for (struct blob_fetch *fetch = reader->fetches; fetch < reader->fetches + BLOB_READER_WINDOW; fetch++) {
        if (fetch->has_thread)
            pthread_join(fetch->thread, NULL);
        error_destroy(fetch->error);
        buffer_deinit(&fetch->content);
    }
}

/* Call it at most once for each key, also after an error. `*content` lasts until the next call. */
static struct error *blob_reader_next(struct blob_reader *reader, struct slice *content)
{
    size_t window = reader->store->is_remote ? BLOB_READER_WINDOW : 1;
    for (; reader->asked < MIN(reader->taken + window, reader->keys->count); reader->asked++) {
        struct blob_fetch *fetch = &reader->fetches[reader->asked % window];
        fetch->store = reader->store;
        fetch->key = reader->keys->items[reader->asked];
        fetch->has_thread =
            reader->asked > reader->taken && !thread_start(&fetch->thread, "sear-fetch", run_fetch, fetch);
    }
    struct blob_fetch *fetch = &reader->fetches[reader->taken++ % window];
    if (fetch->has_thread)
        pthread_join(fetch->thread, NULL);
    else
        run_fetch(fetch);
    struct error *error = fetch->error;
    fetch->has_thread = false;
    fetch->error = NULL;
    *content = error ? SLICE("") : buffer_slice(&fetch->content);
    return error;
}

struct error *feed_blobs(struct sandbox_task *task, struct store *store, const string_vector *keys)
{
    CLEANUP(blob_reader_deinit) struct blob_reader reader = {store->blobs, keys};
    while (reader.taken < keys->count) {
        const char *key = keys->items[reader.taken];
        struct slice blob;
        struct error *error = blob_reader_next(&reader, &blob);
        if (error && (error->system_code != ENOENT || store_refers_to_blob(store, key)))
            return error;
        error_destroy(error);
        if (blob.size && !task_send(task, blob))
            return NULL;
    }
    task_send(task, SLICE(""));
    return NULL;
}

struct error *feed_next(struct profile **profile)
{
    static struct buffer blob;
    static struct chunk_codec codec;
    if (!codec.context)
        zstd_codec_init(&codec, 0);
    *profile = NULL;
    if (!task_next_input(&blob) || !blob.size)
        return NULL;
    *profile = profile_create();
    bool had_any;
    struct error *error =
        profile_decode(*profile, &codec, buffer_slice(&blob)) ?: profile_hide_kernel_addresses(profile, &had_any);
    if (error)
        error->kind = ERROR_SYSTEM;
    return error_wrap(error, "cannot read a stored profile");
}

/* feed_next() on a second thread, up to the feed's end. Decoding a profile takes as long as merging it. */
struct read_ahead {
    pthread_t thread;
    bool has_thread; /* without one, read_ahead_next() reads for itself */
    sem_t filled, emptied;
    struct read_result {
        struct profile *profile;
        struct error *error;
    } ring[4];
    size_t taken;
};

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *read_all(void *context)
{
    struct read_ahead *reader = context;
    for (size_t count = 0;; count++) {
        struct read_result result;
        result.error = feed_next(&result.profile);
        wait_for(&reader->emptied);
        reader->ring[count % ARRAY_COUNT(reader->ring)] = result;
        sem_post(&reader->filled);
        if (result.error || !result.profile)
            return NULL;
    }
}

/* `reader` must last until the end has been taken, or else as long as the task. */
static void read_ahead_start(struct read_ahead *reader)
{
    *reader = (struct read_ahead){0};
    sem_init(&reader->filled, 0, 0);
    sem_init(&reader->emptied, 0, ARRAY_COUNT(reader->ring));
    reader->has_thread = thread_start(&reader->thread, "sear-decode", read_all, reader) == 0;
}

static struct error *read_ahead_next(struct read_ahead *reader, struct profile **profile)
{
    if (!reader->has_thread)
        return feed_next(profile);
    wait_for(&reader->filled);
    struct read_result result = reader->ring[reader->taken++ % ARRAY_COUNT(reader->ring)];
    sem_post(&reader->emptied);
    if (result.error || !result.profile)
        pthread_join(reader->thread, NULL);
    *profile = result.profile;
    return result.error;
}

/* A view of the tables that stacks and code refer to. What a sum leaves out is thus left out by default. */
static struct profile names_of(const struct profile *whole)
{
    return (struct profile){whole->strings, whole->modules, whole->functions, whole->symbols,   whole->locations,
                            whole->stacks,  whole->labels,  whole->threads,   whole->span_kinds};
}

static struct error *add_sums(struct profile *merged, struct profile *part, int64_t *duration_ns)
{
    *duration_ns = MIN(*duration_ns + MAX(part->run.end_ns - part->run.start_ns, 0), PROFILE_MAX_TIME_NS);
    /* The metric that spans give stays, as they go. */
    if (part->spans.count)
        profile_finish(part);
    vector_for_each (metric, &part->metrics) {
        metric_drop_times(*metric);
        (*metric)->flags &= ~(uint32_t)METRIC_DERIVED;
    }
    vector_for_each (thread, &part->threads)
        *thread = (struct thread){.name = thread->name, .process_name = thread->process_name};
    struct profile sums = names_of(part);
    sums.metrics = part->metrics;
    sums.notes = part->notes;
    sums.quality = part->quality;
    sums.run = part->run;
    sums.run.labels = 0;
    return profile_merge(merged, &sums);
}

/* profile_merge() goes through all the code that it has so far, each time. So code is added last. */
static struct error *add_code(struct profile *merged, const struct profile *first)
{
    struct profile code = names_of(first);
    code.codes = first->codes;
    code.code_marks = first->code_marks;
    code.instructions = first->instructions;
    code.sources = first->sources;
    code.quality = (struct quality){.rate_hz = merged->quality.rate_hz, .kernel_stacks = 1};
    return profile_merge(merged, &code);
}

static struct error *merge_and_count(struct profile **merged, int64_t *count)
{
    struct profile *first, *part;
    TRY(feed_next(&first));
    if (!first)
        return error_create(ERROR_BAD_INPUT, "the profiles have just been removed");
    TRY(feed_next(&part));
    *merged = part ? profile_create() : first;
    *count = 1;
    if (part) {
        static struct read_ahead reader;
        read_ahead_start(&reader);
        int64_t duration_ns = 0;
        TRY(add_sums(*merged, first, &duration_ns));
        for (; part; ++*count) {
            TRY(add_sums(*merged, part, &duration_ns));
            profile_destroy(part);
            TRY(read_ahead_next(&reader, &part));
        }
        TRY(add_code(*merged, first));
        profile_destroy(first);
        (*merged)->run.start_ns = 0;
        (*merged)->run.end_ns = duration_ns;
    }
    profile_finish(*merged);
    return NULL;
}

struct error *feed_merge(struct profile **merged)
{
    int64_t count;
    return merge_and_count(merged, &count);
}

/* Counts get decimals, so that small ones do not round to nothing. */
static struct error *divide_values(const struct profile *profile, struct metric *metric, int64_t divisor)
{
    if (!slice_is(profile_slice(profile, metric->unit), UNIT_NANOSECONDS))
        error_destroy(metric_raise_scale(metric, 3));
    size_t rows = metric->row_count;
    for (size_t row = 0; row < rows; row++)
        metric->values[row] = metric->values[row] / divisor + metric->values[row] % divisor * 2 / divisor;
    metric->total = 0;
    metric->row_count = metric->magnitude = metric->total_samples = 0;
    return metric_commit(metric, rows);
}

struct error *feed_mean(struct profile **mean)
{
    int64_t count = 1;
    TRY(merge_and_count(mean, &count));
    if (count == 1)
        return NULL;
    vector_for_each (metric, &(*mean)->metrics)
        TRY(divide_values(*mean, *metric, count));
    (*mean)->run.end_ns /= count;
    (*mean)->run.user_ns /= count;
    (*mean)->run.system_ns /= count;
    return NULL;
}

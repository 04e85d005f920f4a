#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/number_format.h"
#include "http/server/maintenance/copy.h"
#include "http/server/store/audit.h"
#include "options/console.h"

enum { THREAD_COUNT = 8, PROGRESS_STEP = 10000 };

struct copying {
    struct blob_store *from, *to;
    blob_list wanted, present;
    atomic_size_t next, found;
    struct error *_Atomic error;
};

static void copying_deinit(struct copying *copying)
{
    record_list_deinit(&copying->wanted);
    record_list_deinit(&copying->present);
}

static struct error *compare(struct blob_store *store, const char *key, struct slice original, bool *is_same)
{
    CLEANUP(buffer_deinit) struct buffer copy = {0};
    TRY(store->get(store, key, &copy));
    *is_same = slice_equals(buffer_slice(&copy), original);
    return NULL;
}

static struct error *copy_one(struct copying *copying, const struct blob_entry *blob)
{
    const char *key = blob->blob_key;
    CLEANUP(buffer_deinit) struct buffer original = {0};
    struct error *error = copying->from->get(copying->from, key, &original);
    if (!error && (int64_t)original.size != blob->bytes)
        error = error_create(ERROR_FAILED, "the blob %s is not of the size that the catalog gives", key);
    if (error)
        return error_advise(error, "`sear server verify` shows what the embedded store has lost.");
    bool is_same = false;
    if (blob_list_find(&copying->present, key))
        TRY(compare(copying->to, key, buffer_slice(&original), &is_same));
    if (is_same) {
        copying->found++;
        return NULL;
    }
    TRY(copying->to->put(copying->to, key, buffer_slice(&original)));
    TRY(compare(copying->to, key, buffer_slice(&original), &is_same));
    return is_same ? NULL : error_create(ERROR_FAILED, "the blob %s came back from the bucket changed", key);
}

static void *work(void *context)
{
    struct copying *copying = context;
    for (size_t at; !copying->error && (at = copying->next++) < copying->wanted.count;) {
        struct error *error = copy_one(copying, &copying->wanted.items[at]), *none = NULL;
        if (error && !atomic_compare_exchange_strong(&copying->error, &none, error))
            error_destroy(error);
        if (!at || at % PROGRESS_STEP)
            continue;
        AUTO_FREE char *line =
            string_printf("sear: %s of %s blobs\n", format_count(at).text, format_count(copying->wanted.count).text);
        error_destroy(console_write(STDERR_FILENO, slice_from_string(line)));
    }
    return NULL;
}

struct error *copy_blobs(struct store *from, struct store *to, struct copy_totals *totals)
{
    CLEANUP(copying_deinit) struct copying copying = {from->blobs, to->blobs};
    TRY(audit_list_wanted(from, &copying.wanted));
    TRY(audit_list_present(to, &copying.present));
    pthread_t helpers[THREAD_COUNT - 1];
    size_t started = 0;
    while (started < ARRAY_COUNT(helpers) && pthread_create(&helpers[started], NULL, work, &copying) == 0)
        started++;
    work(&copying);
    while (started)
        pthread_join(helpers[--started], NULL);
    TRY(copying.error);

    /* An earlier attempt may have copied what has been deleted since. */
    vector_for_each (blob, &copying.present)
        if (!blob_list_find(&copying.wanted, blob->blob_key))
            TRY(to->blobs->remove(to->blobs, blob->blob_key));
    vector_for_each (blob, &copying.wanted)
        totals->bytes += blob->bytes;
    totals->blobs = copying.wanted.count;
    totals->blobs_found = copying.found;
    return NULL;
}

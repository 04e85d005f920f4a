#include "http/server/blobs/blob_reader.h"

#include "base/thread.h"

static void *run_fetch(void *context)
{
    struct blob_fetch *fetch = context;
    fetch->content.size = 0;
    fetch->error = fetch->store->get(fetch->store, fetch->key, &fetch->content);
    return NULL;
}

void blob_reader_deinit(struct blob_reader *reader)
{
    for (struct blob_fetch *fetch = reader->fetches; fetch < reader->fetches + BLOB_READER_WINDOW; fetch++) {
        if (fetch->has_thread)
            pthread_join(fetch->thread, NULL);
        error_destroy(fetch->error);
        buffer_deinit(&fetch->content);
    }
}

struct error *blob_reader_next(struct blob_reader *reader, struct slice *content)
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

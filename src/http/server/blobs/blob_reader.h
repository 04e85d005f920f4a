/* Reads a list of blobs in order. From a remote store it asks for several at once, as a request is mostly waiting. */
#pragma once

#include <pthread.h>

#include "http/server/blobs/blobs.h"

enum { BLOB_READER_WINDOW = 8 };

/* Set the first two, and leave the rest zero. */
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

void blob_reader_deinit(struct blob_reader *reader);

/* Call it at most once for each key, also after an error. `*content` lasts until the next call. */
struct error *blob_reader_next(struct blob_reader *reader, struct slice *content) MUST_CHECK;

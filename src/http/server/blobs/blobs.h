/* A store of immutable blobs. Thread-safe. A key is made by the server, of lower-case letters, digits, dots and
 * slashes, and is never used for other content. A missing blob is an error of ENOENT, a full store of ENOSPC, and one
 * that is away of STORE_UNAVAILABLE. */
#pragma once

#include "base/buffer.h"
#include "http/server/sql/record.h"

struct blob_entry {
    const char *blob_key;
    int64_t bytes;
};

typedef RECORD_LIST(struct blob_entry) blob_list;

/* An implementation begins with this struct. */
struct blob_store {
    /* All or nothing, and durable once it returns. */
    struct error *(*put)(struct blob_store *store, const char *key, struct slice content);
    /* Appends to `content`. */
    struct error *(*get)(struct blob_store *store, const char *key, struct buffer *content);
    /* Also removes what an interrupted put() left. A missing blob is no error. */
    struct error *(*remove)(struct blob_store *store, const char *key);
    /* Appends the blobs whose keys begin with `folder` and a slash, in any order. */
    struct error *(*list)(struct blob_store *store, const char *folder, blob_list *blobs);
    void (*destroy)(struct blob_store *store);
    bool is_remote;
};

/* Files below `path`, which is created if it is missing. */
struct error *blob_store_open_folder(const char *path, struct blob_store **store) MUST_CHECK;

/* Objects at s3://BUCKET/PREFIX. Sends nothing yet. The keys come from the environment alone, as does a NULL
 * `endpoint`. That has no default, so nothing is contacted that the operator has not named. */
struct error *blob_store_open_s3(const char *url, const char *endpoint, struct blob_store **store) MUST_CHECK;

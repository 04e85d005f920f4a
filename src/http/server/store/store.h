/* All that a server keeps: a catalog and blobs. A process holds no state beside it. Thread-safe.
 *
 * The two cannot share a transaction, so a blob that the catalog does not refer to always has a JOB_DISCARD: one is
 * added before the blob is written, and again when its row goes. A crash at any moment thus strands nothing. */
#pragma once

#include "http/server/blobs/blobs.h"
#include "http/server/store/jobs.h"

/* Where the keys of blobs begin. */
#define PROFILE_FOLDER "profiles"
#define ROLLUP_FOLDER "rollups"

struct store {
    struct database *catalog;
    struct blob_store *blobs;
    int lock_fd; /* of an embedded store, which one process has to itself; else -1 */
};

/* Before serving from `folder`: see folder_claim(). Root may check or move another user's store without it. */
struct error *store_claim_folder(const char *folder) MUST_CHECK;

/* Opens or creates the embedded store in `folder`, and migrates it. Whether or not it fails, call store_deinit(). */
struct error *store_open_embedded(struct store *store, const char *folder) MUST_CHECK;

/* As --catalog, --blobs and --s3-endpoint give them. */
struct store_address {
    const char *catalog, *blobs, *endpoint;
};

/* The same for a store on PostgreSQL and S3, which any number of processes share. */
struct error *store_open_shared(struct store *store, struct store_address address) MUST_CHECK;
void store_deinit(struct store *store);

/* Writes a blob under a new key below `prefix`, which the caller frees. It is discarded unless it is kept in time. */
struct error *store_stage_blob(struct store *store, const char *prefix, struct slice content, char **key) MUST_CHECK;

/* Both belong in the transaction that adds or removes the row which refers to the blob. */
struct error *store_keep_blob(struct sql *sql, const char *key) MUST_CHECK;
struct error *store_release_blob(struct sql *sql, const char *key) MUST_CHECK;

/* Has a staged blob discarded soon, unless it was kept after all: a commit that fails may still have taken effect. */
void store_abandon_blob(struct store *store, const char *key);

/* Runs a JOB_DISCARD or a JOB_SWEEP. */
struct error *store_discard_blob(struct store *store, const struct job *job) MUST_CHECK;

/* Whether a row still refers to a blob; true if that cannot be told. A missing blob is damage only then. It is always
 * true of a roll-up, which a sum cannot leave out. */
bool store_refers_to_blob(struct store *store, const char *key);

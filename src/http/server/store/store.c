#include "http/server/store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "http/common/durable_file.h"
#include "http/common/secret.h"
#include "http/common/timestamp.h"
#include "http/server/store/facts.h"
#include "http/server/store/schema.h"

#define MARKER_KEY "catalog.id"

/* How long a blob may take from its first byte to its row. */
enum { STAGING_MS = 15 * 60 * 1000 };

struct error *store_claim_folder(const char *folder)
{
    static const char *const names[] = {"catalog.sqlite", "catalog.sqlite-wal", "catalog.sqlite-shm", "blobs", NULL};
    return error_advise(folder_claim(folder, names), "--data names another folder.");
}

/* SQLite opens the catalog by its path, again and again. So it gets one without links, and follows none. */
static struct error *open_catalog(struct store *store, const char *path)
{
    CLEANUP(destination_deinit) struct destination place = {0};
    TRY(destination_find(&place, path));
    if (place.is_past_callers_link &&
        DESTINATION_CALL(&place, false, faccessat(place.folder_fd, ".", W_OK, AT_EACCESS)) != 0)
        return destination_error(&place, errno);
    AUTO_FREE char *descriptor = string_printf("/proc/self/fd/%d", place.folder_fd);
    AUTO_FREE char *folder = realpath(descriptor, NULL);
    if (!folder)
        return destination_error(&place, errno);
    AUTO_FREE char *plain_path = string_printf("%s/%s", folder, place.name);
    store->catalog = database_create_sqlite(plain_path);
    return schema_migrate(store->catalog);
}

struct error *store_open_embedded(struct store *store, const char *folder)
{
    *store = (struct store){.lock_fd = -1};
    TRY(folder_lock(folder, "sear server", &store->lock_fd));
    AUTO_FREE char *catalog_path = string_printf("%s/catalog.sqlite", folder);
    AUTO_FREE char *blobs_path = string_printf("%s/blobs", folder);
    TRY(error_wrap(open_catalog(store, catalog_path), "cannot open %s", catalog_path));
    TRY(blob_store_open_folder(blobs_path, &store->blobs));

    /* Whoever staged a blob or claimed a job is gone. On a full disk they wait their time instead. */
    error_destroy(database_write(store->catalog, SQL_WRITE_LAZY,
                                 "UPDATE jobs SET due_ms = $1 WHERE due_ms > $1 AND (kind <> $2 OR claimed = 1)",
                                 SQL_VALUES(SQL_INTEGER(timestamp_now_ms()), SQL_TEXT(JOB_ROLL_UP))));
    return NULL;
}

/* A server with another bucket or prefix than the others would store what they cannot read, and two catalogs on one
 * prefix would each take the other's blobs for strays. Writing the marker also shows that the key may write. */
static struct error *pair_catalog_with_blobs(struct store *store)
{
    CLEANUP(buffer_deinit) struct buffer id = {0};
    CLEANUP(buffer_deinit) struct buffer marked = {0};
    CLEANUP(buffer_deinit) struct buffer marker = {0};
    TRY(fact_read_id(store->catalog, &id));
    TRY(fact_read(store->catalog, FACT_MARKED, &marked));
    struct error *missing = store->blobs->get(store->blobs, MARKER_KEY, &marker);
    if (missing && missing->system_code != ENOENT)
        return missing;
    error_destroy(missing);
    if (marker.size && !slice_equals(buffer_slice(&marker), buffer_slice(&id)))
        return error_advise(error_create(ERROR_FAILED, "the blobs at that bucket and prefix belong to another catalog"),
                            "Check --catalog and --blobs. A new catalog needs a prefix of its own.");
    if (!marker.size && marked.size)
        return error_advise(error_create(ERROR_FAILED, "this catalog's blobs are not at that bucket and prefix"),
                            "Check --blobs. A copy of the blobs must include the object " MARKER_KEY ".");
    TRY(store->blobs->put(store->blobs, MARKER_KEY, buffer_slice(&id)));
    return fact_set(store->catalog, FACT_MARKED, "yes");
}

struct error *store_open_shared(struct store *store, struct store_address address)
{
    *store = (struct store){.lock_fd = -1};
    TRY(database_create_postgres(address.catalog, &store->catalog));
    TRY(blob_store_open_s3(address.blobs, address.endpoint, &store->blobs));
    /* S3 tells a missing bucket from a missing object most surely in a listing. */
    CLEANUP(record_list_deinit) blob_list nothing = {0};
    TRY(store->blobs->list(store->blobs, MARKER_KEY, &nothing));
    TRY(schema_migrate(store->catalog));
    return pair_catalog_with_blobs(store);
}

void store_deinit(struct store *store)
{
    database_destroy(store->catalog);
    if (store->blobs)
        store->blobs->destroy(store->blobs);
    fd_close(&store->lock_fd);
    *store = (struct store){.lock_fd = -1};
}

struct error *store_stage_blob(struct store *store, const char *prefix, struct slice content, char **key)
{
    struct id name = id_random();
    *key = string_printf("%s/%.2s/%s.sear", prefix, name.text, name.text);
    TRY(job_enqueue(store->catalog, JOB_DISCARD, *key, timestamp_now_ms() + STAGING_MS));
    struct error *error = store->blobs->put(store->blobs, *key, content);
    if (error)
        store_abandon_blob(store, *key);
    return error;
}

struct error *store_keep_blob(struct sql *sql, const char *key)
{
    TRY(sql_run(sql, "DELETE FROM jobs WHERE kind = $1 AND subject = $2 AND attempts = 0",
                SQL_VALUES(SQL_TEXT(JOB_DISCARD), SQL_TEXT(key))));
    return sql_changes(sql) ? NULL : store_unavailable("the blob store took over %d minutes", STAGING_MS / 60000);
}

struct error *store_release_blob(struct sql *sql, const char *key)
{
    return job_add(sql, JOB_DISCARD, key, timestamp_now_ms());
}

void store_abandon_blob(struct store *store, const char *key)
{
    error_destroy(database_write(store->catalog, SQL_WRITE_LAZY,
                                 "UPDATE jobs SET due_ms = $3 WHERE kind = $1 AND subject = $2 AND attempts = 0",
                                 SQL_VALUES(SQL_TEXT(JOB_DISCARD), SQL_TEXT(key), SQL_INTEGER(timestamp_now_ms()))));
}

/* A remote store may still carry out a write that was given up as too slow. So there a blob is removed again later. */
struct error *store_discard_blob(struct store *store, const struct job *job)
{
    TRY(store->blobs->remove(store->blobs, job->subject));
    CLEANUP(sql_end) struct sql *sql = NULL;
    bool is_ours;
    TRY(sql_begin(store->catalog, SQL_WRITE_LAZY, &sql));
    TRY(job_finish(sql, job, &is_ours));
    if (is_ours && store->blobs->is_remote && strcmp(job->kind, JOB_DISCARD) == 0)
        TRY(job_add(sql, JOB_SWEEP, job->subject, timestamp_now_ms() + STAGING_MS));
    return sql_commit(sql);
}

bool store_refers_to_blob(struct store *store, const char *key)
{
    if (slice_starts_with(slice_from_string(key), ROLLUP_FOLDER "/"))
        return true;
    int64_t count;
    struct error *error = database_read(store->catalog, "SELECT COUNT(*) FROM profiles WHERE blob_key = $1",
                                        SQL_VALUES(SQL_TEXT(key)), sql_integer_reader(&count));
    bool refers = error || count;
    error_destroy(error);
    return refers;
}

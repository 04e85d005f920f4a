#include "http/server/store/audit.h"

#include <errno.h>

#include "http/server/store/profiles.h"
#include "http/server/store/rollups.h"

#define WANTED "SELECT blob_key, bytes FROM profiles UNION ALL SELECT blob_key, bytes FROM rollups WHERE blob_key <> ''"
#define TO_DISCARD "SELECT subject, -1 FROM jobs WHERE kind IN ('" JOB_DISCARD "', '" JOB_SWEEP "')"

static const struct record_field entry_fields[] = {RECORD_FIELD(struct blob_entry, blob_key),
                                                   RECORD_FIELD(struct blob_entry, bytes)};
static const struct record_type entry_type = RECORD_TYPE("", struct blob_entry, entry_fields);

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct blob_entry *)a)->blob_key, ((const struct blob_entry *)b)->blob_key);
}

const struct blob_entry *blob_list_find(const blob_list *blobs, const char *key)
{
    struct blob_entry wanted = {key};
    return blobs->count ? bsearch(&wanted, blobs->items, blobs->count, sizeof wanted, compare_keys) : NULL;
}

static struct error *select_blobs(struct store *store, const char *subquery, blob_list *blobs)
{
    TRY(record_fetch(store->catalog, &entry_type, subquery, SQL_NO_VALUES, blobs));
    vector_sort(blobs, compare_keys);
    return NULL;
}

struct error *audit_list_wanted(struct store *store, blob_list *blobs)
{
    return select_blobs(store, "(" WANTED ") AS wanted", blobs);
}

struct error *audit_list_present(struct store *store, blob_list *blobs)
{
    TRY(store->blobs->list(store->blobs, PROFILE_FOLDER, blobs));
    TRY(store->blobs->list(store->blobs, ROLLUP_FOLDER, blobs));
    vector_sort(blobs, compare_keys);
    return NULL;
}

static void note(blob_list *list, const struct blob_entry *blob)
{
    vector_push(list, {arena_copy(&list->text, slice_from_string(blob->blob_key)), blob->bytes});
}

/* The size, or -1. A blob may have come or gone since the listing. */
static struct error *measure_now(struct store *store, const char *key, int64_t *bytes)
{
    CLEANUP(buffer_deinit) struct buffer content = {0};
    struct error *error = store->blobs->get(store->blobs, key, &content);
    if (error && error->system_code != ENOENT)
        return error;
    *bytes = error ? -1 : (int64_t)content.size;
    error_destroy(error);
    return NULL;
}

/* From before a blob is written until after it is removed, a row or a job names it. So the listing comes first, and
 * rows and jobs are read in one statement. */
struct error *audit_run(struct store *store, struct audit *audit)
{
    CLEANUP(record_list_deinit) blob_list present = {0};
    CLEANUP(record_list_deinit) blob_list known = {0};
    TRY(audit_list_present(store, &present));
    TRY(select_blobs(store, "(" WANTED " UNION ALL " TO_DISCARD ") AS known", &known));
    int64_t bytes;
    vector_for_each (blob, &known) {
        const struct blob_entry *found = blob_list_find(&present, blob->blob_key);
        audit->checked += blob->bytes >= 0;
        if (blob->bytes < 0 || (found && found->bytes == blob->bytes))
            continue;
        TRY(measure_now(store, blob->blob_key, &bytes));
        if (bytes != blob->bytes)
            note(&audit->lost, blob);
    }
    vector_for_each (blob, &present) {
        if (blob_list_find(&known, blob->blob_key))
            continue;
        TRY(measure_now(store, blob->blob_key, &bytes));
        if (bytes >= 0)
            note(&audit->strays, blob);
    }

    /* What has been removed meanwhile, row and all, is not lost. */
    record_list_deinit(&known);
    if (audit->lost.count)
        TRY(audit_list_wanted(store, &known));
    size_t kept = 0;
    vector_for_each (blob, &audit->lost)
        if (blob_list_find(&known, blob->blob_key))
            audit->lost.items[kept++] = *blob;
    audit->lost.count = kept;
    return NULL;
}

void audit_deinit(struct audit *audit)
{
    record_list_deinit(&audit->lost);
    record_list_deinit(&audit->strays);
}

static struct error *forget(struct store *store, const char *key)
{
    CLEANUP(record_list_deinit) profile_list profiles = {0};
    CLEANUP(record_list_deinit) rollup_list rollups = {0};
    bool is_rollup = slice_starts_with(slice_from_string(key), ROLLUP_FOLDER "/");
    TRY(record_fetch(store->catalog, is_rollup ? &rollup_type : &stored_profile_type, "WHERE blob_key = $1",
                     SQL_VALUES(SQL_TEXT(key)), is_rollup ? (void *)&rollups : &profiles));
    if (!rollups.count)
        return profiles_remove(store, profiles.items, profiles.count);
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(store->catalog, SQL_WRITE, &sql));
    TRY(rollups_outdate(sql, rollups.items->service, rollups.items->start_ms, 0));
    TRY(sql_run(sql, "UPDATE rollups SET blob_key = '' WHERE blob_key = $1", SQL_VALUES(SQL_TEXT(key))));
    TRY(store_release_blob(sql, key));
    return sql_commit(sql);
}

struct error *audit_repair(struct store *store, const struct audit *audit)
{
    vector_for_each (blob, &audit->lost)
        TRY(forget(store, blob->blob_key));
    vector_for_each (blob, &audit->strays)
        TRY(store->blobs->remove(store->blobs, blob->blob_key));
    return NULL;
}

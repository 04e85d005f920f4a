/* `sear server migrate`. The blobs go first, and the rows in one transaction after them. Until that commits, no server
 * starts on the new store, and another run takes up the blobs that are there. Nothing else may use either store
 * meanwhile. */
#include <stdatomic.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/number_format.h"
#include "base/thread.h"
#include "console/console.h"
#include "http/server/maintenance/maintenance.h"
#include "http/server/store/audit.h"
#include "http/server/store/facts.h"

enum { THREAD_COUNT = 8, PROGRESS_STEP = 10000, BATCH_VALUES = 4000 };

struct copy_totals {
    size_t blobs, blobs_found; /* those found were there already */
    int64_t bytes;
    size_t rows;
};

struct blob_copy {
    struct blob_store *from, *to;
    blob_list wanted, present;
    atomic_size_t next, found;
    struct error *_Atomic error;
};

static void blob_copy_deinit(struct blob_copy *copying)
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

static struct error *copy_blob(struct blob_copy *copying, const struct blob_entry *blob)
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

static void *copy_next_blobs(void *context)
{
    struct blob_copy *copying = context;
    for (size_t at; !copying->error && (at = copying->next++) < copying->wanted.count;) {
        struct error *error = copy_blob(copying, &copying->wanted.items[at]), *none = NULL;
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

/* Leaves `to` with exactly the blobs that `from`'s catalog refers to. Each is read back and compared. */
static struct error *copy_blobs(struct store *from, struct store *to, struct copy_totals *totals)
{
    CLEANUP(blob_copy_deinit) struct blob_copy copying = {from->blobs, to->blobs};
    TRY(audit_list_wanted(from, &copying.wanted));
    TRY(audit_list_present(to, &copying.present));
    pthread_t helpers[THREAD_COUNT - 1];
    size_t started = 0;
    while (started < ARRAY_COUNT(helpers) &&
           thread_start(&helpers[started], "sear-copy", copy_next_blobs, &copying) == 0)
        started++;
    copy_next_blobs(&copying);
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

/* Of a table, in any order of its rows. */
struct table_digest {
    size_t rows;
    uint64_t hash;
};

struct table_copy {
    struct sql *to;
    const char *table;
    struct table_digest digest;
    struct buffer statement;
    VECTOR(struct sql_value) values;
    struct arena text;
    struct error *error;
};

/* Numbers count as their digits, which is how PostgreSQL gives them. */
static void digest_row(void *context, struct sql_values row)
{
    struct table_digest *digest = context;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < row.count; i++) {
        if (row.items[i].text)
            buffer_append_string(&text, row.items[i].text);
        else
            buffer_append_i64(&text, row.items[i].integer);
        buffer_append_char(&text, '\0');
    }
    digest->rows++;
    digest->hash += hash_bytes(text.data, text.size);
}

static void flush(struct table_copy *copy)
{
    if (copy->values.count && !copy->error)
        copy->error = sql_run(copy->to, buffer_string(&copy->statement),
                              (struct sql_values){copy->values.items, copy->values.count});
    buffer_deinit(&copy->statement);
    vector_deinit(&copy->values);
    arena_deinit(&copy->text);
}

static void copy_row(void *context, struct sql_values row)
{
    struct table_copy *copy = context;
    digest_row(&copy->digest, row);
    if (copy->values.count)
        buffer_append_char(&copy->statement, ',');
    else
        buffer_printf(&copy->statement, "INSERT INTO %s VALUES ", copy->table);
    for (size_t i = 0; i < row.count; i++) {
        struct sql_value value = row.items[i];
        value.text = value.text ? arena_copy(&copy->text, slice_from_string(value.text)) : NULL;
        vector_push(&copy->values, value);
        buffer_printf(&copy->statement, "%c$%zu", i ? ',' : '(', copy->values.count);
    }
    buffer_append_char(&copy->statement, ')');
    if (copy->values.count >= BATCH_VALUES)
        flush(copy);
}

static struct error *copy_table(struct sql *from, struct sql *to, const char *table, size_t *rows)
{
    AUTO_FREE char *clear = string_printf("DELETE FROM %s", table);
    AUTO_FREE char *select = string_printf("SELECT * FROM %s", table);
    AUTO_FREE char *analyze = string_printf("ANALYZE %s", table);
    TRY(sql_run(to, clear, SQL_NO_VALUES));
    struct table_copy copy = {to, table};
    struct error *error = sql_query(from, select, SQL_NO_VALUES, (struct sql_reader){copy_row, &copy});
    flush(&copy);
    if (error)
        error_destroy(copy.error);
    TRY(error ?: copy.error);

    struct table_digest arrived = {0};
    TRY(sql_query(to, select, SQL_NO_VALUES, (struct sql_reader){digest_row, &arrived}));
    if (arrived.rows != copy.digest.rows || arrived.hash != copy.digest.hash)
        return error_create(ERROR_FAILED, "its rows came back changed");
    *rows += arrived.rows;
    return sql_run(to, analyze, SQL_NO_VALUES);
}

/* Replaces the rows of every table in `to`, a transaction, with those of SQLite's `from`, and compares them. Both have
 * had the same migrations, so their tables have the same columns in the same order. */
static struct error *copy_rows(struct database *from, struct sql *to, struct copy_totals *totals)
{
    struct catalog_table {
        const char *name;
    };
    static const struct record_field fields[] = {RECORD_FIELD(struct catalog_table, name)};
    static const struct record_type type = RECORD_TYPE("sqlite_master", struct catalog_table, fields);
    CLEANUP(record_list_deinit) RECORD_LIST(struct catalog_table) tables = {0};
    TRY(record_fetch(from, &type,
                     "WHERE type = 'table' AND name NOT IN ('schema_versions', 'facts') AND name NOT LIKE 'sqlite%'",
                     SQL_NO_VALUES, &tables));
    CLEANUP(sql_end) struct sql *source = NULL;
    TRY(sql_begin(from, SQL_READ, &source));
    vector_for_each (table, &tables)
        TRY(error_wrap(copy_table(source, to, table->name, &totals->rows), "cannot move the table %s", table->name));
    return NULL;
}

/* A server that has ever started has made a token, so it is the tokens that show a catalog to be in use. */
static struct error *claim_catalog(struct database *catalog, const char *source_id, bool *is_moved)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_EXCLUSIVE, &sql));
    struct sql_values source = SQL_VALUES(SQL_TEXT(source_id));
    int64_t moved, taken;
    TRY(sql_query(sql, "SELECT COUNT(*) FROM facts WHERE name = '" FACT_MOVED "' AND value = $1", source,
                  sql_integer_reader(&moved)));
    TRY(sql_query(sql,
                  "SELECT (SELECT COUNT(*) FROM tokens) + COUNT(*) FROM facts"
                  " WHERE name IN ('" FACT_MOVING "', '" FACT_MOVED "') AND value <> $1",
                  source, sql_integer_reader(&taken)));
    *is_moved = moved;
    if (moved)
        return NULL;
    if (taken)
        return error_advise(error_create(ERROR_FAILED, "the catalog is in use already"),
                            "Migrate into a new database and prefix, before any server starts on them.");
    TRY(sql_run(sql, "INSERT INTO facts VALUES ('" FACT_MOVING "', $1) ON CONFLICT DO NOTHING", source));
    return sql_commit(sql);
}

static struct error *move(struct store *from, struct store *to, struct copy_totals *totals)
{
    TRY(copy_blobs(from, to, totals));
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(to->catalog, SQL_EXCLUSIVE, &sql));
    TRY(copy_rows(from->catalog, sql, totals));
    TRY(sql_run(sql, "UPDATE facts SET name = '" FACT_MOVED "' WHERE name = '" FACT_MOVING "'", SQL_NO_VALUES));
    return sql_commit(sql);
}

struct error *maintenance_migrate(const struct server_settings *settings)
{
    if (!settings->catalog)
        return error_create(ERROR_USAGE, "sear server migrate needs --catalog and --blobs");
    CLEANUP(store_deinit) struct store from = {.lock_fd = -1};
    CLEANUP(store_deinit) struct store to = {.lock_fd = -1};
    CLEANUP(buffer_deinit) struct buffer source_id = {0};
    TRY(maintenance_open_existing(settings->data, &from));
    TRY(fact_read_id(from.catalog, &source_id));
    TRY(store_open_shared(&to, (struct store_address){settings->catalog, settings->blobs, settings->s3_endpoint}));
    bool is_moved = false;
    TRY(claim_catalog(to.catalog, buffer_string(&source_id), &is_moved));
    if (is_moved)
        return console_write(STDOUT_FILENO,
                             SLICE("This store has been moved there already; nothing was copied now.\n"));

    struct copy_totals totals = {0};
    TRY(error_advise(move(&from, &to, &totals), "Nothing is lost. The same command takes up where this one stopped."));
    AUTO_FREE char *line =
        string_printf("Moved and verified %s rows and %s blob%s (%s; %s found there already).\n",
                      format_count(totals.rows).text, format_count(totals.blobs).text, totals.blobs == 1 ? "" : "s",
                      format_bytes(totals.bytes).text, format_count(totals.blobs_found).text);
    return console_write(STDOUT_FILENO, slice_from_string(line));
}

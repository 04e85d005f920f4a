/* `sear server migrate`. The blobs go first, and the rows in one transaction after them. Until that commits, no server
 * starts on the new store, and another run takes up the blobs that are there. */
#include <unistd.h>

#include "base/number_format.h"
#include "http/server/maintenance/copy.h"
#include "http/server/maintenance/maintenance.h"
#include "http/server/store/facts.h"
#include "options/console.h"

/* A server that has ever started has made a token, so it is the tokens that show a catalog to be in use. */
static struct error *claim_catalog(struct database *catalog, const char *source_id, bool *is_moved)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_EXCLUSIVE, &sql));
    struct sql_values source = SQL_VALUES(SQL_TEXT(source_id));
    int64_t moved, taken;
    TRY(sql_query_integer(sql, "SELECT COUNT(*) FROM facts WHERE name = '" FACT_MOVED "' AND value = $1", source,
                          &moved));
    TRY(sql_query_integer(sql,
                          "SELECT (SELECT COUNT(*) FROM tokens) + COUNT(*) FROM facts"
                          " WHERE name IN ('" FACT_MOVING "', '" FACT_MOVED "') AND value <> $1",
                          source, &taken));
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

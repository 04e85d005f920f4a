/* The driver for SQLite, in write-ahead mode: readers never wait, and writers take turns. */
#include <errno.h>
#include <pthread.h>
#include <sqlite3.h>

#include "base/u64_map.h"
#include "http/server/sql/database.h"

enum { CONNECTION_LIMIT = 16, BUSY_MS = 10000, STATEMENT_LIMIT = 256 };

struct sqlite_file {
    char *path;
    pthread_mutex_t writer; /* SQLite itself would have waiting writers sleep and try again */
};

struct sqlite_connection {
    struct sqlite_file *file;
    sqlite3 *handle;
    struct u64_map statements; /* by the hash of their text */
    bool is_lazy;
};

static struct error *failure(const struct sqlite_connection *connection)
{
    sqlite3 *handle = connection->handle;
    int code = sqlite3_errcode(handle) & 0xff, system_code = code == SQLITE_IOERR ? sqlite3_system_errno(handle) : 0;
    if (code == SQLITE_FULL || system_code == ENOSPC || system_code == EDQUOT || system_code == EFBIG)
        return error_from_system(system_code ?: ENOSPC, "cannot write the catalog");
    if (code == SQLITE_BUSY || code == SQLITE_IOERR || code == SQLITE_CANTOPEN)
        return store_unavailable("cannot use the catalog: %s", sqlite3_errmsg(handle));
    return error_create(ERROR_FAILED, "cannot use the catalog: %s", sqlite3_errmsg(handle));
}

static struct error *run_script(struct sqlite_connection *connection, const char *text)
{
    return sqlite3_exec(connection->handle, text, NULL, NULL, NULL) == SQLITE_OK ? NULL : failure(connection);
}

static void forget_statements(struct sqlite_connection *connection)
{
    u64_map_for_each (entry, &connection->statements)
        sqlite3_finalize(entry->pointer);
    u64_map_clear(&connection->statements);
}

static void disconnect(void *context)
{
    struct sqlite_connection *connection = context;
    forget_statements(connection);
    u64_map_deinit(&connection->statements);
    sqlite3_close(connection->handle);
    memory_free(connection);
}

static struct error *connect_to_file(void *context, void **result)
{
    struct sqlite_connection *connection = memory_new(struct sqlite_connection);
    connection->file = context;
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW;
    bool is_open = sqlite3_open_v2(connection->file->path, &connection->handle, flags, NULL) == SQLITE_OK &&
                   sqlite3_busy_timeout(connection->handle, BUSY_MS) == SQLITE_OK;
    struct error *error = !is_open ? failure(connection)
                                   : run_script(connection, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
                                                            "PRAGMA temp_store = MEMORY");
    if (error)
        disconnect(connection);
    else
        *result = connection;
    return error;
}

static struct error *prepare(struct sqlite_connection *connection, const char *text, sqlite3_stmt **statement)
{
    if (connection->statements.count == STATEMENT_LIMIT)
        forget_statements(connection);
    struct u64_entry *entry = u64_map_insert(&connection->statements, hash_bytes(text, strlen(text)));
    *statement = entry->pointer;
    if (*statement && strcmp(sqlite3_sql(*statement), text) == 0)
        return NULL;
    sqlite3_finalize(*statement);
    int code = sqlite3_prepare_v3(connection->handle, text, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
    entry->pointer = *statement;
    return code == SQLITE_OK ? NULL : failure(connection);
}

/* To SQLite, $2 is a name, and its place is that of its first use. */
static void bind_values(sqlite3_stmt *statement, struct sql_values values)
{
    for (int place = 1; place <= sqlite3_bind_parameter_count(statement); place++) {
        struct sql_value value = values.items[strtol(sqlite3_bind_parameter_name(statement, place) + 1, NULL, 10) - 1];
        if (value.text)
            sqlite3_bind_text(statement, place, value.text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_int64(statement, place, value.integer);
    }
}

static struct error *execute(void *context, const char *text, struct sql_values values, const struct sql_reader *reader,
                             int64_t *changes)
{
    struct sqlite_connection *connection = context;
    sqlite3_stmt *statement;
    TRY(prepare(connection, text, &statement));
    bind_values(statement, values);
    int code, count = sqlite3_column_count(statement);
    AUTO_FREE struct sql_value *row = memory_new_array(struct sql_value, (size_t)count + 1);
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < count; i++)
            row[i] = sqlite3_column_type(statement, i) == SQLITE_TEXT
                         ? SQL_TEXT((const char *)sqlite3_column_text(statement, i))
                         : SQL_INTEGER(sqlite3_column_int64(statement, i));
        if (reader)
            reader->take(reader->context, (struct sql_values){row, (size_t)count});
    }
    struct error *error = code == SQLITE_DONE ? NULL : failure(connection);
    *changes = sqlite3_changes(connection->handle);
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return error;
}

static struct error *begin(void *context, enum sql_mode mode)
{
    struct sqlite_connection *connection = context;
    bool is_lazy = mode == SQL_WRITE_LAZY;
    if (is_lazy != connection->is_lazy)
        TRY(run_script(connection, is_lazy ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL"));
    connection->is_lazy = is_lazy;
    pthread_mutex_lock(&connection->file->writer);
    struct error *error = run_script(connection, "BEGIN IMMEDIATE");
    if (error)
        pthread_mutex_unlock(&connection->file->writer);
    return error;
}

static struct error *end(void *context, bool commit)
{
    struct sqlite_connection *connection = context;
    struct error *error = commit ? run_script(connection, "COMMIT") : NULL;
    if (!sqlite3_get_autocommit(connection->handle))
        error_destroy(run_script(connection, "ROLLBACK"));
    pthread_mutex_unlock(&connection->file->writer);
    return error;
}

static void destroy(void *context)
{
    struct sqlite_file *file = context;
    memory_free(file->path);
    memory_free(file);
}

struct database *database_create_sqlite(const char *path)
{
    static const struct sql_driver driver = {connect_to_file, disconnect, begin, end, execute, destroy};
    struct sqlite_file *file = memory_new(struct sqlite_file);
    *file = (struct sqlite_file){memory_copy_string(path), PTHREAD_MUTEX_INITIALIZER};
    return database_create(&driver, file, CONNECTION_LIMIT);
}

/* The driver for PostgreSQL. It keeps no state in a session, and plans each statement for its own values. */
#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>

#include "base/buffer.h"
#include "http/server/sql/database.h"

enum {
    CONNECTION_LIMIT = 16,
    TIMEOUT_SECONDS = 30, /* after which the server counts as away */
    TYPE_BIGINT = 20,
    TYPE_TEXT = 25,
};

/* A process that freezes must not keep its locks. */
#define BEGIN "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s';"
/* Any stricter setting, such as waiting for a standby, is kept. */
#define DURABLY                                                                                                        \
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';"
/* The number is "sear" in ASCII. */
#define ALONE "SELECT pg_advisory_xact_lock(1936023922);"

struct postgres_connection {
    PGconn *handle;
    bool has_no_timeout; /* a migration, or the wait for one, takes as long as it takes */
};

static struct error *lost(PGconn *handle)
{
    struct slice rest = slice_from_string(PQerrorMessage(handle)), line = SLICE("out of memory");
    slice_split(&rest, '\n', &line);
    return store_unavailable("cannot reach the catalog: %.*s", SLICE_ARGUMENTS(line));
}

/* By SQLSTATE. A server that is read-only has become a standby, and the next connection may find the primary. */
static struct error *failure(PGconn *handle, const PGresult *result)
{
    static const char *const transient[] = {"08", "25006", "25P03", "40", "53", "55P03", "57", "58"};
    struct slice state = slice_from_string(PQresultErrorField(result, PG_DIAG_SQLSTATE));
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state.size || !message)
        return lost(handle);
    if (slice_is(state, "53100"))
        return error_from_system(ENOSPC, "cannot write the catalog");
    if (slice_is(state, "22021"))
        return error_create(ERROR_USAGE, "a name or a value is not UTF-8");
    for (size_t i = 0; i < ARRAY_COUNT(transient); i++)
        if (slice_starts_with(state, transient[i]))
            return store_unavailable("cannot use the catalog: %s", message);
    return error_create(ERROR_FAILED, "cannot use the catalog: %s", message);
}

static struct error *await_result(const struct postgres_connection *connection)
{
    PGconn *handle = connection->handle;
    for (int unsent; (unsent = PQflush(handle)) || PQisBusy(handle);) {
        struct pollfd socket = {PQsocket(handle), unsent ? POLLIN | POLLOUT : POLLIN};
        if (unsent < 0 || socket.fd < 0)
            return lost(handle);
        if (!poll(&socket, 1, connection->has_no_timeout ? -1 : TIMEOUT_SECONDS * 1000))
            return store_unavailable("the catalog did not answer in %d s", TIMEOUT_SECONDS);
        if (!PQconsumeInput(handle))
            return lost(handle);
    }
    return NULL;
}

static void pass_row(const PGresult *result, const struct sql_reader *reader)
{
    int count = PQnfields(result);
    AUTO_FREE struct sql_value *row = memory_new_array(struct sql_value, (size_t)count + 1);
    for (int i = 0; i < count; i++)
        row[i] = SQL_TEXT(PQgetvalue(result, 0, i));
    reader->take(reader->context, (struct sql_values){row, (size_t)count});
}

/* Takes all the results of what was sent. */
static struct error *collect(const struct postgres_connection *connection, const struct sql_reader *reader,
                             int64_t *changes)
{
    for (struct error *first = NULL;;) {
        struct error *broken = await_result(connection);
        if (broken) {
            error_destroy(first);
            return broken;
        }
        PGresult *result = PQgetResult(connection->handle);
        if (!result)
            return first;
        ExecStatusType status = PQresultStatus(result);
        if (status == PGRES_SINGLE_TUPLE && reader)
            pass_row(result, reader);
        else if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
            *changes = strtoll(PQcmdTuples(result), NULL, 10);
        else if (!first)
            first = failure(connection->handle, result);
        PQclear(result);
    }
}

static struct error *execute(void *context, const char *text, struct sql_values values, const struct sql_reader *reader,
                             int64_t *changes)
{
    struct postgres_connection *connection = context;
    CLEANUP(arena_deinit) struct arena memory = {0};
    Oid *types = arena_alloc(&memory, (values.count + 1) * sizeof *types);
    const char **texts = arena_alloc(&memory, (values.count + 1) * sizeof *texts);
    CLEANUP(buffer_deinit) struct buffer digits = {0};
    for (size_t i = 0; i < values.count; i++) {
        digits.size = 0;
        buffer_append_i64(&digits, values.items[i].integer);
        types[i] = values.items[i].text ? TYPE_TEXT : TYPE_BIGINT;
        texts[i] = values.items[i].text ?: arena_copy(&memory, buffer_slice(&digits));
    }
    if (!PQsendQueryParams(connection->handle, text, (int)values.count, types, texts, NULL, NULL, 0) ||
        (reader && !PQsetSingleRowMode(connection->handle)))
        return lost(connection->handle);
    return collect(connection, reader, changes);
}

static struct error *run_script(struct postgres_connection *connection, const char *text)
{
    int64_t changes;
    return PQsendQuery(connection->handle, text) ? collect(connection, NULL, &changes) : lost(connection->handle);
}

static struct error *end(void *context, bool commit)
{
    struct postgres_connection *connection = context;
    if (PQtransactionStatus(connection->handle) == PQTRANS_ACTIVE)
        return store_unavailable("the catalog has not answered");
    bool has_failed = PQtransactionStatus(connection->handle) == PQTRANS_INERROR;
    struct error *error = run_script(connection, commit ? "COMMIT" : "ROLLBACK");
    connection->has_no_timeout = false;
    /* PostgreSQL answers such a COMMIT by rolling back, without an error. */
    return !error && commit && has_failed ? error_create(ERROR_FAILED, "the catalog undid the transaction") : error;
}

static struct error *begin(void *context, enum sql_mode mode)
{
    static const char *const scripts[] = {
        [SQL_WRITE] = BEGIN DURABLY,
        [SQL_WRITE_LAZY] = BEGIN "SET LOCAL synchronous_commit = off",
        [SQL_EXCLUSIVE] = BEGIN DURABLY ALONE,
    };
    struct postgres_connection *connection = context;
    connection->has_no_timeout = mode == SQL_EXCLUSIVE;
    return run_script(connection, scripts[mode]);
}

/* An idle connection has nothing to read, unless the server has said goodbye. */
static bool is_usable(void *context)
{
    PGconn *handle = ((struct postgres_connection *)context)->handle;
    return PQtransactionStatus(handle) == PQTRANS_IDLE && !poll(&(struct pollfd){PQsocket(handle), POLLIN}, 1, 0);
}

static void disconnect(void *context)
{
    PQfinish(((struct postgres_connection *)context)->handle);
    memory_free(context);
}

static void ignore_notice(UNUSED void *context, UNUSED const char *message)
{
}

/* The URL overrides what comes before it. */
static struct error *connect_to_server(void *url, void **result)
{
    static const char *const names[] = {"connect_timeout",
                                        "keepalives_idle",
                                        "tcp_user_timeout",
                                        "fallback_application_name",
                                        "dbname",
                                        "client_encoding",
                                        NULL};
    PGconn *handle = PQconnectdbParams(names, (const char *const[]){"5", "30", "30000", "sear", url, "UTF8"}, true);
    struct error *error = PQstatus(handle) != CONNECTION_OK || PQsetnonblocking(handle, true) ? lost(handle) : NULL;
    if (!error && !slice_is(slice_from_string(PQparameterStatus(handle, "server_encoding")), "UTF8"))
        error = error_advise(error_create(ERROR_FAILED, "the catalog's database is not encoded in UTF-8"),
                             "Create it with `createdb --encoding UTF8 --locale C --template template0`.");
    if (error) {
        PQfinish(handle);
        return error;
    }
    PQsetNoticeProcessor(handle, ignore_notice, NULL);
    struct postgres_connection *connection = *result = memory_new(struct postgres_connection);
    connection->handle = handle;
    return NULL;
}

/* libpq quotes what it cannot use. So refuse, unquoted, the slips that have it take a password for something else. */
static bool is_well_formed(const char *url)
{
    struct slice text = slice_from_string(url);
    if (!slice_starts_with(text, "postgres://") && !slice_starts_with(text, "postgresql://"))
        return false;
    const char *authority = strchr(url, '/') + 2, *last_at = strrchr(authority, '@');
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool is_good = options && (!last_at || last_at == strpbrk(authority, "@/"));
    for (const PQconninfoOption *option = options; is_good && option->keyword; option++)
        if (option->val && strcmp(option->keyword, "port") == 0)
            is_good = !option->val[strspn(option->val, "0123456789,")];
    PQconninfoFree(options);
    return is_good;
}

struct error *database_create_postgres(const char *url, struct database **database)
{
    static const struct sql_driver driver = {connect_to_server, disconnect,  begin,    end,
                                             execute,           memory_free, is_usable};
    if (!is_well_formed(url))
        return error_advise(error_create(ERROR_USAGE, "--catalog is not a PostgreSQL URL"),
                            "It looks like postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=verify-full.\n"
                            "Write @, / and %% in a password as %%40, %%2F and %%25, or give it in PGPASSWORD.");
    *database = database_create(&driver, memory_copy_string(url), CONNECTION_LIMIT);
    return NULL;
}

#include "http/server/sql/database.h"

#include <pthread.h>

#include "base/buffer.h"

enum { CONNECTION_WAIT_SECONDS = 10 };

struct database {
    const struct sql_driver *driver;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t freed;
    VECTOR(void *) idle;
    size_t unused; /* how many more connections may be handed out */
};

struct sql {
    struct database *database;
    void *connection;
    bool has_place, in_transaction, is_broken;
    int64_t changes;
};

struct error *store_unavailable(const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    struct error *error = error_create(ERROR_SYSTEM, "%s", buffer_string(&text));
    error->system_code = STORE_UNAVAILABLE;
    return error;
}

int64_t sql_value_integer(struct sql_value value)
{
    return value.text ? strtoll(value.text, NULL, 10) : value.integer;
}

struct database *database_create(const struct sql_driver *driver, void *context, size_t connection_limit)
{
    struct database *database = memory_new(struct database);
    *database = (struct database){driver, context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                                  .unused = connection_limit};
    return database;
}

void database_destroy(struct database *database)
{
    if (!database)
        return;
    vector_for_each (connection, &database->idle)
        database->driver->disconnect(*connection);
    vector_deinit(&database->idle);
    database->driver->destroy(database->context);
    memory_free(database);
}

/* `*connection` stays NULL where a new one must be made. */
static bool take_place(struct database *database, void **connection)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += CONNECTION_WAIT_SECONDS;
    pthread_mutex_lock(&database->lock);
    while (!database->unused && !pthread_cond_clockwait(&database->freed, &database->lock, CLOCK_MONOTONIC, &deadline))
        continue;
    bool taken = database->unused;
    database->unused -= taken;
    if (taken && database->idle.count)
        *connection = vector_pop(&database->idle);
    pthread_mutex_unlock(&database->lock);
    return taken;
}

static struct error *note(struct sql *sql, struct error *error)
{
    sql->is_broken |= error && error->system_code == STORE_UNAVAILABLE;
    return error;
}

struct error *sql_begin(struct database *database, enum sql_mode mode, struct sql **result)
{
    void *connection = NULL;
    struct sql *sql = *result = memory_new(struct sql);
    *sql = (struct sql){database, .has_place = take_place(database, &connection)};
    if (!sql->has_place)
        return store_unavailable("the catalog is busy: no connection came free in %d s", CONNECTION_WAIT_SECONDS);
    if (connection && database->driver->is_usable && !database->driver->is_usable(connection)) {
        database->driver->disconnect(connection);
        connection = NULL;
    }
    sql->connection = connection;
    if (!connection)
        TRY(database->driver->connect(database->context, &sql->connection));
    if (mode != SQL_READ)
        TRY(note(sql, database->driver->begin(sql->connection, mode)));
    sql->in_transaction = mode != SQL_READ;
    return NULL;
}

struct error *sql_commit(struct sql *sql)
{
    sql->in_transaction = false;
    return note(sql, sql->database->driver->end(sql->connection, true));
}

void sql_end(struct sql **pointer)
{
    struct sql *sql = *pointer;
    if (!sql)
        return;
    struct database *database = sql->database;
    if (sql->in_transaction)
        error_destroy(note(sql, database->driver->end(sql->connection, false)));
    if (sql->is_broken)
        database->driver->disconnect(sql->connection);
    pthread_mutex_lock(&database->lock);
    if (sql->connection && !sql->is_broken)
        vector_push(&database->idle, sql->connection);
    database->unused += sql->has_place;
    pthread_cond_signal(&database->freed);
    pthread_mutex_unlock(&database->lock);
    memory_free(sql);
    *pointer = NULL;
}

struct error *sql_run(struct sql *sql, const char *text, struct sql_values values)
{
    return note(sql, sql->database->driver->execute(sql->connection, text, values, NULL, &sql->changes));
}

struct error *sql_query(struct sql *sql, const char *text, struct sql_values values, struct sql_reader reader)
{
    return note(sql, sql->database->driver->execute(sql->connection, text, values, &reader, &sql->changes));
}

static void take_integer(void *result, struct sql_values row)
{
    *(int64_t *)result = sql_value_integer(row.items[0]);
}

struct sql_reader sql_integer_reader(int64_t *result)
{
    *result = 0;
    return (struct sql_reader){take_integer, result};
}

int64_t sql_changes(const struct sql *sql)
{
    return sql->changes;
}

struct error *database_read(struct database *database, const char *text, struct sql_values values,
                            struct sql_reader reader)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(database, SQL_READ, &sql));
    return sql_query(sql, text, values, reader);
}

struct error *database_write(struct database *database, enum sql_mode mode, const char *text, struct sql_values values)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(database, mode, &sql));
    TRY(sql_run(sql, text, values));
    return sql_commit(sql);
}

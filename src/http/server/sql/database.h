/* SQL over a pool of connections, for any engine that has a driver. Thread-safe; a `struct sql` belongs to one thread.
 *
 *     CLEANUP(sql_end) struct sql *sql = NULL;
 *     TRY(sql_begin(database, SQL_WRITE, &sql));
 *     TRY(sql_run(sql, "DELETE FROM sessions WHERE hash = $1", SQL_VALUES(SQL_TEXT(hash))));
 *     return sql_commit(sql);
 *
 * Statements keep to what SQLite and PostgreSQL share, and assume no more than READ COMMITTED: a decision that must be
 * taken once is one UPDATE, DELETE or INSERT ... ON CONFLICT, followed by sql_changes(). Columns are BIGINT or TEXT,
 * and never NULL. Text is UTF-8. A thread holds one connection at a time. */
#pragma once

#include <errno.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

/* The `system_code` of an error that a later attempt may not meet: the store is away, or busy. Requests get 503. */
#define STORE_UNAVAILABLE EHOSTDOWN

struct error *store_unavailable(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* A number, where `text` is NULL. A driver may give a result's number as text. */
struct sql_value {
    const char *text;
    int64_t integer;
};

struct sql_values {
    const struct sql_value *items;
    size_t count;
};

#define SQL_TEXT(value) ((struct sql_value){.text = (value) ?: ""})
#define SQL_INTEGER(value) ((struct sql_value){.integer = (value)})
#define SQL_VALUES(...)                                                                                                \
    ((struct sql_values){(struct sql_value[]){__VA_ARGS__},                                                            \
                         sizeof((struct sql_value[]){__VA_ARGS__}) / sizeof(struct sql_value)})
#define SQL_NO_VALUES ((struct sql_values){0})

int64_t sql_value_integer(struct sql_value value);

/* Takes a row of a result. Its text lasts until the call returns. */
struct sql_reader {
    void (*take)(void *context, struct sql_values row);
    void *context;
};

/* Takes the first column of a result's one row. `*result` is 0 until then. */
struct sql_reader sql_integer_reader(int64_t *result);

enum sql_mode {
    SQL_READ,       /* no transaction */
    SQL_WRITE,      /* a transaction that is on disk once committed */
    SQL_WRITE_LAZY, /* one that a power cut may undo */
    SQL_EXCLUSIVE,  /* as SQL_WRITE, and no other of this mode runs meanwhile, in any process */
};

/* `context` is the driver's own, and `connection` what its connect() gave. After an error of STORE_UNAVAILABLE the
 * connection is closed, and not used again. A full disk is ENOSPC. */
struct sql_driver {
    struct error *(*connect)(void *context, void **connection);
    void (*disconnect)(void *connection);
    struct error *(*begin)(void *connection, enum sql_mode mode); /* not called for SQL_READ */
    struct error *(*end)(void *connection, bool commit);          /* the transaction is over even if it fails */
    /* One statement, whose parameters are $1, $2... `reader` may be NULL. */
    struct error *(*execute)(void *connection, const char *text, struct sql_values values,
                             const struct sql_reader *reader, int64_t *changes);
    void (*destroy)(void *context);
    bool (*is_usable)(void *connection); /* asked of one that has been idle; or NULL */
};

struct database;

/* Takes `context`. Connects when first needed. */
struct database *database_create(const struct sql_driver *driver, void *context, size_t connection_limit);
void database_destroy(struct database *database);

/* The file is created if it is missing. */
struct database *database_create_sqlite(const char *path);

/* `url` is as libpq takes it. No error shows it. */
struct error *database_create_postgres(const char *url, struct database **database) MUST_CHECK;

struct sql;

struct error *sql_begin(struct database *database, enum sql_mode mode, struct sql **result) MUST_CHECK;

/* After a failure it is unknown whether the transaction took effect. */
struct error *sql_commit(struct sql *sql) MUST_CHECK;

/* Rolls back what is not committed, and gives the connection back. A scope guard, and safe on NULL. */
void sql_end(struct sql **pointer);

struct error *sql_run(struct sql *sql, const char *text, struct sql_values values) MUST_CHECK;
struct error *sql_query(struct sql *sql, const char *text, struct sql_values values, struct sql_reader reader)
    MUST_CHECK;

/* How many rows the last statement inserted, updated or deleted. */
int64_t sql_changes(const struct sql *sql);

/* One statement on a connection of its own: a query, or a whole transaction. */
struct error *database_read(struct database *database, const char *text, struct sql_values values,
                            struct sql_reader reader) MUST_CHECK;
struct error *database_write(struct database *database, enum sql_mode mode, const char *text, struct sql_values values)
    MUST_CHECK;

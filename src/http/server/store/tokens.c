#include "http/server/store/tokens.h"

#include "http/common/durable_file.h"
#include "http/common/timestamp.h"

static const struct record_field token_fields[] = {
    RECORD_FIELD(struct token, id, FIELD_PRIVATE),
    RECORD_FIELD(struct token, name),
    RECORD_FIELD(struct token, role),
    RECORD_FIELD(struct token, hash, FIELD_PRIVATE),
    RECORD_FIELD(struct token, created_ms),
    RECORD_FIELD(struct token, revoked_ms),
};
const struct record_type token_type = RECORD_TYPE("tokens", struct token, token_fields);

enum role role_from_name(const char *name)
{
    static const char *const names[] = {"admin", "read", "upload", "agent"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return 1 << i;
    return 0;
}

static struct error *insert(struct sql *sql, const char *name, const char *role, const struct secret *secret)
{
    struct id id = id_random();
    struct digest hash = secret_digest(secret->text);
    struct token token = {id.text, name, role, hash.text, timestamp_now_ms()};
    return record_insert(sql, &token_type, &token, "ON CONFLICT DO NOTHING");
}

static struct error *revoke_in(struct sql *sql, const char *name, const char *role)
{
    return sql_run(sql,
                   "UPDATE tokens SET revoked_ms = $1 WHERE name = $2 AND revoked_ms = 0 AND (role = $3 OR $3 = '')",
                   SQL_VALUES(SQL_INTEGER(timestamp_now_ms()), SQL_TEXT(name), SQL_TEXT(role)));
}

struct error *tokens_add(struct database *catalog, const char *name, const char *role, const struct secret *secret,
                         bool *is_new)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_WRITE, &sql));
    TRY(insert(sql, name, role, secret));
    *is_new = sql_changes(sql);
    return sql_commit(sql);
}

struct error *tokens_revoke(struct database *catalog, const char *name, const char *role, bool *found)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_WRITE, &sql));
    TRY(revoke_in(sql, name, role));
    *found = sql_changes(sql);
    return sql_commit(sql);
}

struct error *tokens_list(struct database *catalog, token_list *tokens)
{
    return record_fetch(catalog, &token_type, "ORDER BY name, created_ms DESC, revoked_ms", SQL_NO_VALUES, tokens);
}

struct error *tokens_find(struct database *catalog, const char *secret, token_list *tokens)
{
    struct digest hash = secret_digest(secret);
    return record_fetch(catalog, &token_type, "WHERE hash = $1 AND revoked_ms = 0", SQL_VALUES(SQL_TEXT(hash.text)),
                        tokens);
}

struct error *tokens_find_by_name(struct database *catalog, const char *name, token_list *tokens)
{
    return record_fetch(catalog, &token_type, "WHERE name = $1 AND revoked_ms = 0", SQL_VALUES(SQL_TEXT(name)), tokens);
}

struct error *tokens_find_by_session(struct database *catalog, const char *secret, token_list *tokens)
{
    struct digest hash = secret_digest(secret);
    return record_fetch(catalog, &token_type,
                        "WHERE revoked_ms = 0 AND id = (SELECT token FROM sessions"
                        " WHERE sessions.hash = $1 AND expires_ms > $2)",
                        SQL_VALUES(SQL_TEXT(hash.text), SQL_INTEGER(timestamp_now_ms())), tokens);
}

/* The file comes before the commit: after a crash between them, the next start makes another. */
struct error *tokens_ensure_admin(struct database *catalog, const char *path, bool renew, bool *is_new)
{
    CLEANUP(sql_end) struct sql *sql = NULL;
    TRY(sql_begin(catalog, SQL_EXCLUSIVE, &sql));
    int64_t admins;
    TRY(sql_query(sql, "SELECT COUNT(*) FROM tokens WHERE role = 'admin' AND revoked_ms = 0", SQL_NO_VALUES,
                  sql_integer_reader(&admins)));
    *is_new = renew || !admins;
    if (!*is_new)
        return NULL;
    struct secret secret = secret_create();
    TRY(revoke_in(sql, "admin", NULL));
    TRY(insert(sql, "admin", "admin", &secret));
    AUTO_FREE char *line = string_printf("%s\n", secret.text);
    TRY(error_wrap(durable_write(path, slice_from_string(line)), "cannot write %s", path));
    return sql_commit(sql);
}

struct error *sessions_add(struct database *catalog, const struct token *token, const struct secret *secret,
                           int64_t lifetime_ms)
{
    struct digest hash = secret_digest(secret->text);
    return database_write(
        catalog, SQL_WRITE, "INSERT INTO sessions VALUES ($1, $2, $3)",
        SQL_VALUES(SQL_TEXT(hash.text), SQL_TEXT(token->id), SQL_INTEGER(timestamp_now_ms() + lifetime_ms)));
}

struct error *sessions_remove(struct database *catalog, const char *secret)
{
    struct digest hash = secret_digest(secret);
    return database_write(catalog, SQL_WRITE, "DELETE FROM sessions WHERE hash = $1", SQL_VALUES(SQL_TEXT(hash.text)));
}

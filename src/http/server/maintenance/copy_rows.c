/* Both catalogs have had the same migrations, so their tables have the same columns in the same order. */
#include "base/hash.h"
#include "http/server/maintenance/copy.h"

enum { BATCH_VALUES = 4000 };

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
    *copy = (struct table_copy){copy->to, copy->table, copy->digest, .error = copy->error};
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

struct error *copy_rows(struct database *from, struct sql *to, struct copy_totals *totals)
{
    struct catalog_table {
        const char *name;
    };
    static const struct record_field fields[] = {RECORD_FIELD(struct catalog_table, name)};
    static const struct record_type type = RECORD_TYPE("sqlite_master", struct catalog_table, fields);
    CLEANUP(sql_end) struct sql *source = NULL;
    TRY(sql_begin(from, SQL_READ, &source));
    CLEANUP(record_list_deinit) RECORD_LIST(struct catalog_table) tables = {0};
    TRY(record_select(source, &type,
                      "WHERE type = 'table' AND name NOT IN ('schema_versions', 'facts') AND name NOT LIKE 'sqlite%'",
                      SQL_NO_VALUES, &tables));
    vector_for_each (table, &tables)
        TRY(error_wrap(copy_table(source, to, table->name, &totals->rows), "cannot move the table %s", table->name));
    return NULL;
}

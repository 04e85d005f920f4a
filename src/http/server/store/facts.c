#include "http/server/store/facts.h"

#include "http/common/secret.h"

static void take_text(void *value, struct sql_values row)
{
    buffer_append_string(value, row.items[0].text);
}

struct error *fact_read(struct database *catalog, const char *name, struct buffer *value)
{
    value->size = 0;
    return database_read(catalog, "SELECT value FROM facts WHERE name = $1", SQL_VALUES(SQL_TEXT(name)),
                         (struct sql_reader){take_text, value});
}

struct error *fact_set(struct database *catalog, const char *name, const char *value)
{
    return database_write(catalog, SQL_WRITE, "INSERT INTO facts VALUES ($1, $2) ON CONFLICT DO NOTHING",
                          SQL_VALUES(SQL_TEXT(name), SQL_TEXT(value)));
}

struct error *fact_read_id(struct database *catalog, struct buffer *id)
{
    struct id fresh = id_random();
    TRY(fact_set(catalog, FACT_ID, fresh.text));
    return fact_read(catalog, FACT_ID, id);
}

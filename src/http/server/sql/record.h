/* Rows as structs. One table of fields gives a struct its SELECT, its INSERT and its JSON, so a column's name is also a
 * key of the API. Each field is an int64_t or a string. */
#pragma once

#include "base/u64_map.h"
#include "http/server/sql/database.h"
#include "render/json/json.h"

enum field_form {
    FIELD_PLAIN,
    FIELD_PRIVATE, /* not in JSON */
    FIELD_FLAG,    /* 0 or 1, and a boolean in JSON */
    FIELD_LABELS,  /* lines of KEY=VALUE, and an object in JSON */
    FIELD_JSON,    /* JSON text, or "" for null */
};

struct record_field {
    const char *name;
    size_t offset;
    bool is_text;
    enum field_form form;
};

#define RECORD_FIELD(type, member, ...)                                                                                \
    {                                                                                                                  \
#member, offsetof(type, member), _Generic(((type *)0)->member, int64_t: false, const char *: true), __VA_ARGS__        \
    }

struct record_type {
    const char *table;
    size_t size;
    const struct record_field *fields;
    size_t field_count;
};

#define RECORD_TYPE(table, type, fields)                                                                               \
    {                                                                                                                  \
        table, sizeof(type), fields, ARRAY_COUNT(fields)                                                               \
    }

/* The result of a SELECT. All zeros is an empty list; free it with record_list_deinit(). */
#define RECORD_LIST(type)                                                                                              \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
        struct arena text;                                                                                             \
    }

void record_list_deinit(void *pointer);

/* Appends the rows that `clauses` choose, such as "WHERE name = $1 ORDER BY time_ms", to a RECORD_LIST of that type. */
struct error *record_fetch(struct database *database, const struct record_type *type, const char *clauses,
                           struct sql_values values, void *list) MUST_CHECK;

/* A NULL string is stored as "". `clauses` may be "", or an ON CONFLICT. */
struct error *record_insert(struct sql *sql, const struct record_type *type, const void *record, const char *clauses)
    MUST_CHECK;

/* Writes the fields into an object that is open. */
void record_write_json(struct json *json, const struct record_type *type, const void *record);

/* A RECORD_LIST, or a group of one, as an array of objects. */
void record_list_write_json(struct json *json, const char *key, const struct record_type *type, const void *list);

/* For a list that is grouped by its first field, a text: where each group starts. Free it with u64_map_deinit(). */
struct u64_map record_list_index(const void *list, const struct record_type *type);

/* A view of one such group, which may be empty. */
struct any_vector record_list_group(const void *list, const struct record_type *type, const struct u64_map *index,
                                    const char *text);

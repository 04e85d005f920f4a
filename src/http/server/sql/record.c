#include "http/server/sql/record.h"

#include "http/common/names.h"

struct __attribute__((may_alias)) any_record_list {
    struct any_vector records;
    struct arena text;
};

struct selection_target {
    const struct record_type *type;
    struct any_record_list *list;
};

void record_list_deinit(void *pointer)
{
    struct any_record_list *list = pointer;
    vector_deinit(&list->records);
    arena_deinit(&list->text);
}

static struct sql_value field_value(const struct record_field *field, const void *record)
{
    const void *place = (const char *)record + field->offset;
    return field->is_text ? SQL_TEXT(*(const char *const *)place) : SQL_INTEGER(*(const int64_t *)place);
}

static void take_record(void *context, struct sql_values row)
{
    const struct selection_target *target = context;
    const struct record_type *type = target->type;
    struct any_vector *records = &target->list->records;
    any_vector_resize(records, records->count + 1, type->size);
    char *record = (char *)records->items + (records->count - 1) * type->size;
    for (size_t i = 0; i < type->field_count; i++) {
        void *place = record + type->fields[i].offset;
        if (type->fields[i].is_text)
            *(const char **)place = arena_copy(&target->list->text, slice_from_string(row.items[i].text));
        else
            *(int64_t *)place = sql_value_integer(row.items[i]);
    }
}

static void append_columns(struct buffer *text, const struct record_type *type)
{
    for (size_t i = 0; i < type->field_count; i++) {
        buffer_append_string(text, i ? ", " : "");
        buffer_append_string(text, type->fields[i].name);
    }
}

struct error *record_fetch(struct database *database, const struct record_type *type, const char *clauses,
                           struct sql_values values, void *list)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, "SELECT ");
    append_columns(&text, type);
    buffer_printf(&text, " FROM %s %s", type->table, clauses);
    return database_read(database, buffer_string(&text), values,
                         (struct sql_reader){take_record, &(struct selection_target){type, list}});
}

struct error *record_insert(struct sql *sql, const struct record_type *type, const void *record, const char *clauses)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    AUTO_FREE struct sql_value *values = memory_new_array(struct sql_value, type->field_count);
    buffer_printf(&text, "INSERT INTO %s (", type->table);
    append_columns(&text, type);
    for (size_t i = 0; i < type->field_count; i++) {
        buffer_append_string(&text, i ? ", $" : ") VALUES ($");
        buffer_append_u64(&text, i + 1);
        values[i] = field_value(&type->fields[i], record);
    }
    buffer_printf(&text, ") %s", clauses);
    return sql_run(sql, buffer_string(&text), (struct sql_values){values, type->field_count});
}

void record_write_json(struct json *json, const struct record_type *type, const void *record)
{
    for (const struct record_field *field = type->fields; field < type->fields + type->field_count; field++) {
        struct sql_value value = field_value(field, record);
        switch (field->form) {
        case FIELD_PLAIN:
            if (field->is_text)
                json_string(json, field->name, value.text);
            else
                json_integer(json, field->name, value.integer);
            break;
        case FIELD_FLAG:
            json_bool(json, field->name, value.integer);
            break;
        case FIELD_LABELS:
            labels_write_json(json, field->name, slice_from_string(value.text));
            break;
        case FIELD_JSON:
            json_begin_raw(json, field->name);
            buffer_append_string(json->out, value.text && *value.text ? value.text : "null");
            break;
        case FIELD_PRIVATE:
            break;
        }
    }
}

void record_list_write_json(struct json *json, const char *key, const struct record_type *type, const void *list)
{
    const struct any_vector *records = list;
    json_begin_array(json, key);
    for (size_t i = 0; i < records->count; i++) {
        json_begin_object(json, NULL);
        record_write_json(json, type, (const char *)records->items + i * type->size);
        json_end_object(json);
    }
    json_end_array(json);
}

static const char *group_of(const struct any_vector *records, const struct record_type *type, size_t at)
{
    return field_value(type->fields, (const char *)records->items + at * type->size).text;
}

struct u64_map record_list_index(const void *list, const struct record_type *type)
{
    const struct any_vector *records = list;
    struct u64_map index = {0};
    for (size_t i = records->count; i--;) {
        const char *text = group_of(records, type, i);
        u64_map_insert(&index, hash_bytes(text, strlen(text)))->value = i;
    }
    return index;
}

struct any_vector record_list_group(const void *list, const struct record_type *type, const struct u64_map *index,
                                    const char *text)
{
    const struct any_vector *records = list;
    const struct u64_entry *first = u64_map_find(index, hash_bytes(text, strlen(text)));
    struct any_vector group = {first ? (char *)records->items + first->value * type->size : NULL};
    while (first && first->value + group.count < records->count &&
           strcmp(group_of(&group, type, group.count), text) == 0)
        group.count++;
    return group;
}

#include "tools/flamegraph/name_attributes.h"

static struct slice *field_for(struct name_attribute *entry, struct slice key)
{
    struct flame_attributes *attributes = &entry->attributes;
    const struct {
        const char *key;
        struct slice *field;
    } fields[] = {
        {"title", &entry->title},
        {"id", &attributes->id},
        {"class", &attributes->class},
        {"style", &attributes->style},
        {"href", &attributes->href},
        {"target", &attributes->target},
        {"g_extra", &attributes->group_markup},
        {"a_extra", &attributes->link_markup},
    };
    for (size_t i = 0; i < ARRAY_COUNT(fields); i++)
        if (slice_is(key, fields[i].key))
            return fields[i].field;
    return NULL;
}

struct error *name_attributes_parse(struct name_attributes *attributes, struct slice text)
{
    string_table_init(&attributes->names);
    size_t number = 0;
    for (struct slice line, name; slice_split(&text, '\n', &line);) {
        number++;
        line.size -= slice_ends_with(line, "\r");
        if (line.size && !slice_find(line, "\t"))
            return error_create(ERROR_BAD_INPUT, "line %zu has no tab after the name", number);
        if (!slice_split(&line, '\t', &name))
            continue;
        string_id id = string_table_intern(&attributes->names, name);
        vector_resize(&attributes->of_name, attributes->names.entries.count);
        for (struct slice pair, key; slice_split(&line, '\t', &pair);) {
            struct slice *field = slice_split(&pair, '=', &key) ? field_for(&attributes->of_name.items[id], key) : NULL;
            if (field)
                *field = pair;
        }
    }
    return NULL;
}

void name_attributes_deinit(struct name_attributes *attributes)
{
    string_table_deinit(&attributes->names);
    vector_deinit(&attributes->of_name);
}

const struct name_attribute *name_attributes_find(struct name_attributes *attributes, struct slice name)
{
    string_id id;
    bool found = attributes->of_name.count && string_table_find(&attributes->names, name, &id);
    return found ? &attributes->of_name.items[id] : NULL;
}

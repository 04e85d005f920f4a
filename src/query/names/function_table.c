#include "query/names/function_table.h"

#include "query/names/short_name.h"
#include "query/numeric/arrays.h"

void function_table_init(struct function_table *table, const struct profile *profile)
{
    *table = (struct function_table){
        .profile = profile,
        .count = (uint32_t)profile->functions.count,
        .in_use = memory_new_array(bool, profile->functions.count),
        .kinds = memory_new_array(uint8_t, profile->functions.count),
        .short_names = memory_new_array(const char *, profile->functions.count),
    };
    for (function_id id = 0; id < table->count; id++)
        table->kinds[id] = (uint8_t)frame_kind_of_function(profile, id);
    AUTO_FREE bool *reached = memory_new_array(bool, profile->symbols.count);
    vector_for_each (location, &profile->locations)
        reached[location->symbol] = true;
    for (size_t id = profile->symbols.count; id-- > 1;) {
        const struct symbol *symbol = &profile->symbols.items[id];
        if (reached[id])
            reached[symbol->inlined_into] = table->in_use[symbol->function] = true;
    }
    table->in_use[0] = false;
}

void function_table_deinit(struct function_table *table)
{
    for (size_t form = 0; form < NAME_FORM_COUNT; form++) {
        id_index_deinit(&table->indexes[form].heads);
        memory_free(table->indexes[form].next);
    }
    memory_free(table->in_use);
    memory_free(table->kinds);
    memory_free(table->short_names);
    memory_free(table->templates);
    arena_deinit(&table->text);
}

const char *function_table_name(struct function_table *table, function_id id, enum name_form form)
{
    if (!id)
        return FRAME_NO_STACK;
    const struct function *function = &table->profile->functions.items[id];
    if (form != NAME_SHORT || id >= table->count)
        return profile_text(table->profile, form == NAME_LINKAGE ? function->linkage_name : function->name);
    if (!table->short_names[id]) {
        struct slice full = profile_slice(table->profile, function->name);
        CLEANUP(buffer_deinit) struct buffer text = {0};
        short_name_append(&text, full);
        bool same = slice_equals(buffer_slice(&text), full);
        table->short_names[id] = same ? full.data : arena_copy(&table->text, buffer_slice(&text));
    }
    return table->short_names[id];
}

static uint64_t hash_name(struct slice name)
{
    if (!memchr(name.data, ';', name.size))
        return hash_bytes(name.data, name.size);
    AUTO_FREE char *copy = memory_copy_text(name.data, name.size);
    for (size_t i = 0; i < name.size; i++)
        if (copy[i] == ';')
            copy[i] = ':';
    return hash_bytes(copy, name.size);
}

static bool same_name(struct slice a, struct slice b)
{
    if (a.size != b.size)
        return false;
    for (size_t i = 0; i < a.size; i++)
        if ((a.data[i] == ';' ? ':' : a.data[i]) != (b.data[i] == ';' ? ':' : b.data[i]))
            return false;
    return true;
}

/* The head of the list of functions with this name, or 0. */
static function_id find_head(struct function_table *table, enum name_form form, struct slice name, uint64_t hash)
{
    id_index_for_each (head, &table->indexes[form].heads, hash)
        if (same_name(slice_from_string(function_table_name(table, head, form)), name))
            return head;
    return 0;
}

static const struct name_index *get_index(struct function_table *table, enum name_form form)
{
    struct name_index *index = &table->indexes[form];
    if (index->next)
        return index;
    index->next = memory_new_array(function_id, table->count);
    for (function_id id = 1; id < table->count; id++) {
        if (!table->in_use[id])
            continue;
        struct slice name = slice_from_string(function_table_name(table, id, form));
        uint64_t hash = hash_name(name);
        function_id head = find_head(table, form, name, hash);
        if (head) {
            index->next[id] = index->next[head];
            index->next[head] = id;
        } else {
            id_index_insert(&index->heads, hash, id);
        }
    }
    return index;
}

void function_table_find(struct function_table *table, struct slice name, enum name_form form, u32_vector *found)
{
    const struct name_index *index = get_index(table, form);
    for (function_id id = find_head(table, form, name, hash_name(name)); id; id = index->next[id])
        vector_push(found, id);
}

static void find_templates(struct function_table *table)
{
    const struct profile *profile = table->profile;
    table->templates = memory_new_array(function_id, table->count);
    get_index(table, NAME_SHORT);
    CLEANUP(u64_map_deinit) struct u64_map firsts = {0};
    for (function_id id = 1; id < table->count; id++) {
        table->templates[id] = id;
        struct slice name = slice_from_string(function_table_name(table, id, NAME_SHORT));
        if (!table->in_use[id] || !slice_find(name, "<>"))
            continue;
        function_id head = find_head(table, NAME_SHORT, name, hash_name(name));
        table->templates[id] = first_with_key(
            &firsts, pack_ids(head, profile->modules.items[profile->functions.items[id].module].name), id);
    }
}

function_id function_table_template(struct function_table *table, function_id function)
{
    if (function >= table->count)
        return function;
    if (!table->templates)
        find_templates(table);
    return table->templates[function];
}

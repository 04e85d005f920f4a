#include "query/select/function_names.h"

#include "base/hash.h"
#include "base/u64_map.h"
#include "query/names/short_name.h"
#include "query/select/query.h"

void function_names_init(struct function_names *names, const struct profile *profile)
{
    *names = (struct function_names){
        .profile = profile,
        .count = (uint32_t)profile->functions.count,
        .in_use = memory_new_array(bool, profile->functions.count),
        .short_names = memory_new_array(const char *, profile->functions.count),
    };
    AUTO_FREE bool *reached = memory_new_array(bool, profile->symbols.count);
    vector_for_each (location, &profile->locations)
        reached[location->symbol] = true;
    for (size_t id = profile->symbols.count; id-- > 1;) {
        const struct symbol *symbol = &profile->symbols.items[id];
        if (reached[id])
            reached[symbol->inlined_into] = names->in_use[symbol->function] = true;
    }
    names->in_use[0] = false;
}

void function_names_deinit(struct function_names *names)
{
    for (size_t form = 0; form < NAME_FORM_COUNT; form++) {
        id_index_deinit(&names->indexes[form].heads);
        memory_free(names->indexes[form].next);
    }
    memory_free(names->in_use);
    memory_free(names->short_names);
    memory_free(names->templates);
    arena_deinit(&names->text);
}

const char *function_names_get(struct function_names *names, function_id id, enum name_form form)
{
    if (!id)
        return FRAME_NO_STACK;
    const struct function *function = &names->profile->functions.items[id];
    if (form != NAME_SHORT || id >= names->count)
        return profile_text(names->profile, form == NAME_LINKAGE ? function->linkage_name : function->name);
    if (!names->short_names[id]) {
        struct slice full = profile_slice(names->profile, function->name);
        CLEANUP(buffer_deinit) struct buffer text = {0};
        short_name_append(&text, full);
        bool same = slice_equals(buffer_slice(&text), full);
        names->short_names[id] = same ? full.data : arena_copy(&names->text, buffer_slice(&text));
    }
    return names->short_names[id];
}

static string_id module_name(const struct profile *profile, function_id function)
{
    return profile->modules.items[profile->functions.items[function].module].name;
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
static function_id find_head(struct function_names *names, enum name_form form, struct slice name, uint64_t hash)
{
    id_index_for_each (head, &names->indexes[form].heads, hash)
        if (same_name(slice_from_string(function_names_get(names, head, form)), name))
            return head;
    return 0;
}

static const struct name_index *get_index(struct function_names *names, enum name_form form)
{
    struct name_index *index = &names->indexes[form];
    if (index->next)
        return index;
    index->next = memory_new_array(function_id, names->count);
    for (function_id id = 1; id < names->count; id++) {
        if (!names->in_use[id])
            continue;
        struct slice name = slice_from_string(function_names_get(names, id, form));
        uint64_t hash = hash_name(name);
        function_id head = find_head(names, form, name, hash);
        if (head) {
            index->next[id] = index->next[head];
            index->next[head] = id;
        } else {
            id_index_insert(&index->heads, hash, id);
        }
    }
    return index;
}

void function_names_find(struct function_names *names, struct slice name, enum name_form form, u32_vector *found)
{
    const struct name_index *index = get_index(names, form);
    for (function_id id = find_head(names, form, name, hash_name(name)); id; id = index->next[id])
        vector_push(found, id);
}

static void find_templates(struct function_names *names)
{
    const struct profile *profile = names->profile;
    names->templates = memory_new_array(function_id, names->count);
    get_index(names, NAME_SHORT);
    CLEANUP(u64_map_deinit) struct u64_map firsts = {0};
    for (function_id id = 1; id < names->count; id++) {
        names->templates[id] = id;
        struct slice name = slice_from_string(function_names_get(names, id, NAME_SHORT));
        if (!names->in_use[id] || !slice_find(name, "<>"))
            continue;
        function_id head = find_head(names, NAME_SHORT, name, hash_name(name));
        struct u64_entry *first = u64_map_insert(&firsts, pack_ids(head, module_name(profile, id)));
        if (!first->value)
            first->value = id;
        names->templates[id] = (function_id)first->value;
    }
}

function_id function_names_template(struct function_names *names, function_id function)
{
    if (function >= names->count)
        return function;
    if (!names->templates)
        find_templates(names);
    return names->templates[function];
}

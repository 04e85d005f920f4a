#include "query/select/pattern.h"

#include <strings.h>

#include "query/names/candidates.h"
#include "query/names/portable_regex.h"
#include "query/names/short_name.h"

void function_set_deinit(struct function_set *set)
{
    vector_deinit(&set->ids);
    memory_free(set->members);
    set->members = NULL;
}

void function_set_add(struct function_set *set, const struct query *query, function_id function)
{
    function = query_function_id(query, function);
    if (!set->members)
        set->members = memory_new_array(bool, query->profile->functions.count);
    if (!set->members[function])
        vector_push(&set->ids, function);
    set->members[function] = true;
}

static bool is_regex(struct slice pattern)
{
    return pattern.size >= 2 && slice_starts_with(pattern, "/") && slice_ends_with(pattern, "/");
}

/* A zone is often named after its function, and must not be taken for it. */
static void drop_other_world(const struct query *query, u32_vector *found)
{
    bool is_zone_metric = strcmp(query->metric->name, METRIC_NAME_ZONE) == 0;
    if (is_zone_metric && !(query->metric->flags & METRIC_DERIVED))
        return;
    size_t kept = 0;
    vector_for_each (id, found)
        if ((strcmp(query_function_module(query, *id), MODULE_NAME_ZONES) == 0) == is_zone_metric)
            found->items[kept++] = *id;
    found->count = kept;
}

static struct error *find_by_regex(const struct query *query, struct slice pattern, u32_vector *found)
{
    struct function_table *table = query->functions;
    regex_t regex;
    TRY(portable_regex_compile(&regex, (struct slice){pattern.data + 1, pattern.size - 2}));
    for (function_id id = 1; id < query->functions->count; id++) {
        if (!table->in_use[id])
            continue;
        const char *full = function_table_name(table, id, NAME_FULL),
                   *brief = function_table_name(table, id, NAME_SHORT);
        if (regexec(&regex, full, 0, NULL, 0) == 0 || (brief != full && regexec(&regex, brief, 0, NULL, 0) == 0))
            vector_push(found, id);
    }
    regfree(&regex);
    return NULL;
}

/* Whether `name` is `suffix`, or ends in "::" and `suffix`. A "<>" in the name need not be typed. */
static bool has_suffix(struct slice name, struct slice suffix)
{
    while (suffix.size) {
        if (slice_ends_with(name, "<>") && !slice_ends_with(suffix, "<>"))
            name.size -= 2;
        if (!name.size || name.data[--name.size] != suffix.data[--suffix.size])
            return false;
    }
    return !name.size || slice_ends_with(name, "::");
}

static void find_by_suffix(const struct query *query, struct slice suffix, u32_vector *found)
{
    struct function_table *table = query->functions;
    if (slice_starts_with(suffix, "::"))
        suffix = slice_skip(suffix, 2);
    for (function_id id = 1; suffix.size && id < query->functions->count; id++)
        if (table->in_use[id] && (has_suffix(slice_from_string(function_table_name(table, id, NAME_SHORT)), suffix) ||
                                  has_suffix(slice_from_string(function_table_name(table, id, NAME_FULL)), suffix)))
            vector_push(found, id);
    drop_other_world(query, found);
}

/* Keeps the functions whose module, or whose source file, is `place`. */
static void keep_in_place(const struct query *query, struct slice place, u32_vector *found)
{
    size_t kept = 0;
    vector_for_each (id, found) {
        struct slice file = profile_slice(query->profile, query->profile->functions.items[*id].file);
        if (slice_is(place, query_function_module(query, *id)) || slice_equals(place, file) ||
            slice_equals(place, slice_basename(file)))
            found->items[kept++] = *id;
    }
    found->count = kept;
}

static void find_by_name(const struct query *query, struct slice name, u32_vector *found)
{
    /* With templates merged, a short name is what results show, so it comes first. */
    if (query->selection.merge_templates && slice_find(name, "<>"))
        function_table_find(query->functions, name, NAME_SHORT, found);
    for (enum name_form form = 0; form < NAME_FORM_COUNT && !found->count; form++) {
        function_table_find(query->functions, name, form, found);
        drop_other_world(query, found);
    }
    if (!found->count && slice_find(name, "<>")) {
        CLEANUP(buffer_deinit) struct buffer shortened = {0};
        short_name_append(&shortened, name);
        function_table_find(query->functions, buffer_slice(&shortened), NAME_SHORT, found);
    }
    if (!found->count && slice_is(name, FRAME_NO_STACK))
        vector_push(found, 0);
}

/* Runs `find` on NAME, and failing that on each way to read it as NAME@PLACE. `found` starts empty. */
static void find_with_place(const struct query *query, struct slice pattern, u32_vector *found,
                            void (*find)(const struct query *, struct slice, u32_vector *))
{
    find(query, pattern, found);
    struct slice name = pattern;
    for (const char *at; !found->count && (at = slice_find_last(name, '@'));) {
        name = slice_between(pattern.data, at);
        find(query, name, found);
        keep_in_place(query, slice_skip(pattern, name.size + 1), found);
    }
}

static struct error *check_unambiguous(const struct query *query, struct slice pattern, const u32_vector *found)
{
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, SLICE(""));
    vector_for_each (id, found)
        candidates_offer(&candidates, slice_from_string(query_function_short_name(query, *id)));
    if (candidates.list.count <= 1)
        return NULL;
    struct error *error = error_create(ERROR_FAILED, "'%.*s' is ambiguous", SLICE_ARGUMENTS(pattern));
    return candidates_advise(&candidates, error, "It could be:", "It could be:");
}

static struct error *refuse_unknown(const struct query *query, struct slice pattern)
{
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, is_regex(pattern) ? (struct slice){pattern.data + 1, pattern.size - 2} : pattern);
    for (function_id id = 1; id < query->functions->count; id++)
        if (query->functions->in_use[id])
            candidates_offer(&candidates, slice_from_string(query_function_short_name(query, id)));
    struct error *error = error_create(ERROR_FAILED, "no function matches '%.*s'", SLICE_ARGUMENTS(pattern));
    return candidates_advise(&candidates, error, "The functions are:", "The nearest are:");
}

struct error *query_resolve_pattern(const struct query *query, struct slice pattern, u32_vector *ids)
{
    CLEANUP(vector_deinit) u32_vector found = {0};
    find_with_place(query, pattern, &found, find_by_name);
    if (!found.count && is_regex(pattern)) {
        TRY(find_by_regex(query, pattern, &found));
    } else if (!found.count) {
        find_with_place(query, pattern, &found, find_by_suffix);
        TRY(check_unambiguous(query, pattern, &found));
    }
    if (!found.count)
        return refuse_unknown(query, pattern);
    vector_for_each (id, &found)
        vector_push(ids, query_function_id(query, *id));
    return NULL;
}

struct error *query_find_functions(const struct query *query, const char *pattern, struct function_set *set)
{
    CLEANUP(vector_deinit) u32_vector found = {0};
    TRY(query_resolve_pattern(query, slice_from_string(pattern), &found));
    vector_for_each (id, &found)
        function_set_add(set, query, *id);
    return NULL;
}

struct error *query_search_functions(const struct query *query, const char *text, struct function_set *set)
{
    CLEANUP(vector_deinit) u32_vector found = {0};
    if (strlen(text) > 2 && is_regex(slice_from_string(text))) {
        TRY(find_by_regex(query, slice_from_string(text), &found));
    } else {
        for (function_id id = 1; text[0] && id < query->functions->count; id++)
            if (query->functions->in_use[id] && (strcasestr(query_function_name(query, id), text) ||
                                                 strcasestr(query_function_short_name(query, id), text)))
                vector_push(&found, id);
    }
    vector_for_each (id, &found)
        function_set_add(set, query, *id);
    return NULL;
}

static bool names_only(const struct query *query, struct slice pattern, function_id function)
{
    CLEANUP(vector_deinit) u32_vector found = {0};
    find_with_place(query, pattern, &found, find_by_name);
    vector_for_each (id, &found)
        if (query_function_id(query, *id) != function)
            return false;
    return found.count;
}

static void append_spelling(struct buffer *out, const char *name, struct slice place)
{
    size_t start = out->size;
    buffer_append_string(out, name);
    if (place.size) {
        buffer_append_char(out, '@');
        buffer_append_slice(out, place);
    }
    for (size_t i = start; i < out->size; i++)
        if (out->data[i] == ';')
            out->data[i] = ':';
}

void query_append_pattern(const struct query *query, function_id function, struct buffer *out)
{
    static const enum name_form forms[] = {NAME_SHORT, NAME_FULL, NAME_LINKAGE};
    function = query_function_id(query, function);
    struct slice file = profile_slice(query->profile, query->profile->functions.items[function].file);
    const struct slice places[] = {SLICE(""), slice_from_string(query_function_module(query, function)),
                                   slice_basename(file), file};
    const size_t start = out->size;
    for (size_t form = 0; form < ARRAY_COUNT(forms); form++) {
        for (size_t place = 0; place < ARRAY_COUNT(places); place++) {
            append_spelling(out, function_table_name(query->functions, function, forms[form]), places[place]);
            if (names_only(query, slice_skip(buffer_slice(out), start), function))
                return;
            out->size = start;
        }
    }
    append_spelling(out, query_function_name(query, function), SLICE(""));
}

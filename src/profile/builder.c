#include "profile/builder.h"

#include <inttypes.h>

#include "base/buffer.h"
#include "base/hash.h"
#include "profile/module_kind.h"

/* What tells the entries of a table apart. */
struct intern_key {
    uint64_t first, second;
    uint32_t unhashed;
};

static inline uint64_t key_hash(struct intern_key key)
{
    return hash_u64(key.first + key.second * UINT64_C(0xd6e8feb86659fd93));
}

static inline bool key_equals(struct intern_key a, struct intern_key b)
{
    return a.first == b.first && a.second == b.second && a.unhashed == b.unhashed;
}

/* Defines intern_TYPE() for a table, from TYPE_key(). Entry 0 is "none", and is never found. */
#define DEFINE_INTERN(type, table)                                                                                     \
    static uint32_t intern_##type(struct profile *profile, const struct type *entry)                                   \
    {                                                                                                                  \
        struct id_index *index = &profile->index.table;                                                                \
        for (uint32_t behind; UNLIKELY((behind = (uint32_t)index->count + 1) < profile->table.count);)                 \
            id_index_insert(index, key_hash(type##_key(profile, &profile->table.items[behind])), behind);              \
        struct intern_key key = type##_key(profile, entry);                                                            \
        uint64_t hash = key_hash(key);                                                                                 \
        id_index_for_each (id, index, hash)                                                                            \
            if (key_equals(type##_key(profile, &profile->table.items[id]), key))                                       \
                return id;                                                                                             \
        id_index_insert(index, hash, (uint32_t)profile->table.count);                                                  \
        vector_push(&profile->table, *entry);                                                                          \
        return (uint32_t)profile->table.count - 1;                                                                     \
    }

static struct intern_key module_key(UNUSED const struct profile *profile, const struct module *module)
{
    return (struct intern_key){pack_ids(module->path, module->build_id), 0};
}

static struct intern_key function_key(const struct profile *profile, const struct function *function)
{
    return (struct intern_key){pack_ids(profile->modules.items[function->module].name, function->linkage_name),
                               function->flags & FUNCTION_LOCAL ? function->file : 0};
}

static struct intern_key symbol_key(UNUSED const struct profile *profile, const struct symbol *symbol)
{
    return (struct intern_key){pack_ids(symbol->inlined_into, symbol->function), pack_ids(symbol->file, symbol->line)};
}

static struct intern_key location_key(UNUSED const struct profile *profile, const struct location *location)
{
    return (struct intern_key){location->address,
                               pack_ids(location->module, location->born_named ? location->symbol : 0)};
}

static struct intern_key stack_key(UNUSED const struct profile *profile, const struct stack *stack)
{
    return (struct intern_key){pack_ids(stack->parent, stack->location), 0};
}

static struct intern_key span_kind_key(UNUSED const struct profile *profile, const struct span_kind *kind)
{
    return (struct intern_key){pack_ids(kind->name, kind->file), pack_ids(kind->line, kind->category)};
}

static struct intern_key label_key(UNUSED const struct profile *profile, const struct label *label)
{
    return (struct intern_key){pack_ids(label->rest, label->key), (uint64_t)label->value, label->kind};
}

static struct intern_key thread_key(UNUSED const struct profile *profile, const struct thread *thread)
{
    return (struct intern_key){pack_ids(thread->pid, thread->tid), pack_ids(thread->name, thread->labels),
                               thread->process_name};
}

DEFINE_INTERN(module, modules)
DEFINE_INTERN(function, functions)
DEFINE_INTERN(symbol, symbols)
DEFINE_INTERN(location, locations)
DEFINE_INTERN(stack, stacks)
DEFINE_INTERN(span_kind, span_kinds)
DEFINE_INTERN(label, labels)
DEFINE_INTERN(thread, threads)

module_id profile_intern_module(struct profile *profile, struct slice path, struct slice build_id,
                                enum module_kind kind)
{
    if (!path.size)
        return 0;
    struct module wanted = {.path = profile_intern(profile, path), .build_id = profile_intern(profile, build_id)};
    size_t known = profile->modules.count;
    module_id id = intern_module(profile, &wanted);
    if (id == known) {
        profile->modules.items[id].name = profile_intern(profile, module_name_from_path(path));
        profile->modules.items[id].kind = kind == MODULE_UNKNOWN ? module_kind_from_path(path) : kind;
    }
    return id;
}

function_id profile_intern_function(struct profile *profile, struct function function)
{
    if (!function.linkage_name)
        function.linkage_name = function.name;
    return intern_function(profile, &function);
}

function_id profile_intern_unnamed_function(struct profile *profile, module_id module, uint64_t start)
{
    const char *module_name = profile_text(profile, profile->modules.items[module].name);
    AUTO_FREE char *name = module ? string_printf("%s+0x%" PRIx64, module_name, start) : NULL;
    struct function function = {
        .module = module,
        .name = profile_intern_string(profile, name ? name : FRAME_UNKNOWN),
        .flags = FUNCTION_UNNAMED,
    };
    return profile_intern_function(profile, function);
}

symbol_id profile_intern_symbol(struct profile *profile, struct symbol symbol)
{
    return intern_symbol(profile, &symbol);
}

location_id profile_intern_location(struct profile *profile, module_id module, uint64_t address, symbol_id symbol)
{
    return intern_location(profile, &(struct location){address, module, symbol, .born_named = symbol != 0});
}

void profile_name_location(struct profile *profile, location_id location, symbol_id symbol)
{
    if (profile->locations.items[location].symbol == symbol)
        return;
    profile->locations.items[location].symbol = symbol;
    vector_push(&profile->renamed_locations, location);
}

location_id profile_intern_frame(struct profile *profile, module_id module, struct slice name)
{
    struct function function = {.module = module, .name = profile_intern(profile, name)};
    struct symbol symbol = {.function = profile_intern_function(profile, function)};
    return profile_intern_location(profile, module, 0, profile_intern_symbol(profile, symbol));
}

location_id profile_intern_synthetic_frame(struct profile *profile, const char *name)
{
    module_id module = profile_intern_module(profile, SLICE("[sear]"), SLICE(""), MODULE_SYNTHETIC);
    return profile_intern_frame(profile, module, slice_from_string(name));
}

stack_id profile_intern_stack(struct profile *profile, stack_id parent, location_id location)
{
    return intern_stack(profile, &(struct stack){parent, location});
}

labels_id profile_intern_label(struct profile *profile, struct label label)
{
    return intern_label(profile, &label);
}

labels_id profile_intern_text_label(struct profile *profile, labels_id rest, struct slice key, struct slice value)
{
    string_id key_id = profile_intern(profile, key);
    return profile_intern_label(profile, (struct label){rest, key_id, LABEL_TEXT, profile_intern(profile, value)});
}

thread_id profile_intern_thread(struct profile *profile, struct thread thread)
{
    return key_equals(thread_key(profile, &thread), (struct intern_key){0}) ? 0 : intern_thread(profile, &thread);
}

thread_id profile_add_thread(struct profile *profile, struct thread thread)
{
    vector_push(&profile->threads, thread);
    return (thread_id)profile->threads.count - 1;
}

void profile_update_thread(struct profile *profile, thread_id id, struct thread thread)
{
    if (!id)
        return;
    profile->threads.items[id] = thread;
    if (!profile->changed_threads.count || *vector_last(&profile->changed_threads) != id)
        vector_push(&profile->changed_threads, id);
}

span_kind_id profile_intern_span_kind(struct profile *profile, struct span_kind kind)
{
    return intern_span_kind(profile, &kind);
}

struct metric *profile_intern_metric(struct profile *profile, struct slice name, struct slice unit, uint32_t flags)
{
    string_id name_id = profile_intern(profile, name), unit_id = profile_intern(profile, unit);
    vector_for_each (known, &profile->metrics)
        if ((*known)->name == name_id && (*known)->unit == unit_id)
            return *known;
    struct metric *metric = memory_new(struct metric);
    *metric = (struct metric){.name = name_id, .unit = unit_id, .flags = flags};
    vector_push(&profile->metrics, metric);
    return metric;
}

void profile_add_note(struct profile *profile, enum note_kind kind, const char *text, const char *advice)
{
    string_id text_id = profile_intern_string(profile, text);
    vector_for_each (note, &profile->notes)
        if (note->text == text_id)
            return;
    vector_push(&profile->notes, {kind, text_id, profile_intern_string(profile, advice)});
}

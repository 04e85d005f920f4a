#include "remote/local_names.h"

#include "base/progress.h"
#include "binary/symbols/name_profile.h"
#include "profile/builder.h"
#include "profile/wait.h"

struct local_module {
    bool was_sought, has_improved;
    struct module_binary binary; /* all zeros if none was found */
    struct frame_interner interner;
    struct error *problem;
};

struct local_names {
    struct profile *profile;
    const struct debug_search *search;
    VECTOR(struct local_module) modules;
    struct string_table sources;
};

struct local_names *local_names_create(struct profile *profile, const struct debug_search *search)
{
    struct local_names *names = memory_new(struct local_names);
    *names = (struct local_names){profile, search};
    string_table_init(&names->sources);
    return names;
}

static void local_module_deinit(struct local_module *module)
{
    frame_interner_deinit(&module->interner);
    symbolizer_destroy(module->binary.symbolizer);
    elf_image_release(module->binary.image);
    error_destroy(module->problem);
    *module = (struct local_module){0};
}

void local_names_destroy(struct local_names *names)
{
    if (!names)
        return;
    vector_for_each (module, &names->modules)
        local_module_deinit(module);
    vector_deinit(&names->modules);
    string_table_deinit(&names->sources);
    memory_free(names);
}

static struct local_module *seek(struct local_names *names, module_id id)
{
    vector_resize(&names->modules, names->profile->modules.count);
    struct local_module *module = &names->modules.items[id];
    if (module->was_sought || !module_holds_elf_code(names->profile, id))
        return module;
    module->was_sought = true;
    module->interner = (struct frame_interner){names->profile, id};
    module->problem = module_find_by_build_id(names->profile, id, names->search, &module->binary.image);
    if (!module->problem)
        module->binary.symbolizer = symbolizer_create(module->binary.image, names->search, OWN_ROOT);
    return module;
}

static void name_location(struct local_names *names, location_id id)
{
    const struct profile *profile = names->profile;
    struct location location = profile->locations.items[id];
    if (!location.address || !location_lacks_line(profile, id))
        return;
    struct local_module *module = seek(names, location.module);
    if (!module->binary.image ||
        !location_improve_name(&module->interner, module->binary.image, module->binary.symbolizer, id))
        return;
    module->has_improved = true;
    for (symbol_id link = profile->locations.items[id].symbol; link; link = profile->symbols.items[link].inlined_into)
        string_table_intern(&names->sources, profile_slice(profile, profile->symbols.items[link].file));
}

void local_names_add(struct local_names *names, const u32_vector *locations)
{
    vector_for_each (id, locations)
        name_location(names, *id);
}

/* 0 unless exactly one has the name. */
static module_id find_module(const struct profile *profile, struct slice name)
{
    module_id found = 0;
    for (module_id id = 1; id < profile->modules.count; id++) {
        if (!slice_equals(profile_slice(profile, profile->modules.items[id].name), name))
            continue;
        if (found)
            return 0;
        found = id;
    }
    return found;
}

void local_names_name_lock(void *context, struct label *label)
{
    struct local_names *names = context;
    struct profile *profile = names->profile;
    if (label->kind != LABEL_TEXT || !slice_is(profile_slice(profile, label->key), LABEL_LOCK))
        return;
    struct slice place = profile_slice(profile, (string_id)label->value), kind;
    slice_split(&place, ' ', &kind);
    const char *plus = slice_find_last(place, '+');
    uint64_t address;
    if (!plus || !slice_to_u64(slice_skip(place, (size_t)(plus - place.data) + strlen("+0x")), 16, &address))
        return;
    struct symbolizer *symbolizer =
        seek(names, find_module(profile, slice_between(place.data, plus)))->binary.symbolizer;
    const char *variable = symbolizer ? symbolizer_name_variable(symbolizer, address) : NULL;
    if (variable)
        label->value = profile_intern_string(profile, variable);
}

static bool find_binary(void *context, module_id id, struct module_binary *binary)
{
    const struct local_names *names = context;
    if (id >= names->modules.count || !names->modules.items[id].has_improved)
        return false;
    *binary = names->modules.items[id].binary;
    return true;
}

/* Most of the host's libraries have no file here, which is not worth a word. */
static void note_problem(struct profile *profile, struct local_module *module)
{
    if (module->binary.symbolizer)
        module->problem = symbolizer_take_problem(module->binary.symbolizer);
    bool is_users = profile->modules.items[module->interner.module].kind == MODULE_USER;
    if (module->problem && is_users && (module->binary.symbolizer || module->problem->advice))
        profile_add_note(profile, NOTE_WARNING, module->problem->message, module->problem->advice);
}

void local_names_finish(struct local_names *names, bool seeks_again, const struct code_heat *heat)
{
    struct profile *profile = names->profile;
    vector_for_each (module, &names->modules)
        if (seeks_again && !module->has_improved)
            local_module_deinit(module);
    progress_begin("naming from the debug files here");
    for (location_id id = 1; id < profile->locations.count; id++) {
        progress_count(id, profile->locations.count);
        name_location(names, id);
    }
    vector_for_each (module, &names->modules) {
        if (module->has_improved)
            module_rename_code(module->binary.symbolizer, &module->interner);
        note_problem(profile, module);
    }
    struct source_access access = {.only_paths = &names->sources};
    if (heat)
        code_embed_source(profile, heat, &(struct code_embedding_options){{find_binary, names}, &access});
}

struct string_table *local_names_sources(struct local_names *names)
{
    return &names->sources;
}

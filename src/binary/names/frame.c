#include "binary/names/frame.h"

#include "profile/builder.h"

void frame_interner_deinit(struct frame_interner *interner)
{
    u64_map_deinit(&interner->known);
}

static string_id intern_path(struct frame_interner *interner, const char *path)
{
    if (!path)
        return 0;
    struct u64_entry *entry = u64_map_insert(&interner->known, (uintptr_t)path);
    if (!entry->value)
        entry->value = profile_intern_string(interner->profile, path);
    return (string_id)entry->value;
}

static function_id intern_function(struct frame_interner *interner, const struct named_function *function)
{
    const struct u64_entry *entry = u64_map_find(&interner->known, (uintptr_t)function);
    if (entry)
        return (function_id)entry->value;

    struct profile *profile = interner->profile;
    module_id module = interner->module;
    if (function->module)
        module = profile_intern_module(profile, slice_from_string(function->module), SLICE(""), MODULE_KERNEL);
    function_id id;
    if (function->name) {
        struct function details = {.module = module, .line = function->line};
        details.linkage_name = profile_intern_string(profile, function->linkage_name);
        details.name = profile_intern_string(profile, function->name);
        details.file = intern_path(interner, function->file);
        details.flags = function->is_local ? FUNCTION_LOCAL : 0;
        id = profile_intern_function(profile, details);
    } else {
        id = profile_intern_unnamed_function(profile, module, function->start);
    }
    u64_map_insert(&interner->known, (uintptr_t)function)->value = id;
    return id;
}

symbol_id frame_interner_add(struct frame_interner *interner, const struct named_frame *frame)
{
    CLEANUP(vector_deinit) VECTOR(const struct named_frame *) chain = {0};
    for (; frame; frame = frame->inlined_into)
        vector_push(&chain, frame);

    symbol_id symbol = 0;
    while (chain.count) {
        const struct named_frame *link = vector_pop(&chain);
        function_id function = intern_function(interner, link->function);
        string_id file = intern_path(interner, link->file);
        symbol = profile_intern_symbol(interner->profile, (struct symbol){symbol, function, file, link->line});
    }
    return symbol;
}

#include "binary/names/name_store.h"

#include "binary/names/demangle.h"

void name_store_init(struct name_store *store)
{
    *store = (struct name_store){0};
    string_table_init(&store->texts);
}

void name_store_deinit(struct name_store *store)
{
    arena_deinit(&store->arena);
    string_table_deinit(&store->texts);
    u64_map_deinit(&store->frames);
    buffer_deinit(&store->scratch);
}

const char *name_store_text(struct name_store *store, struct slice text)
{
    return text.size ? string_table_get(&store->texts, string_table_intern(&store->texts, text)).data : NULL;
}

struct named_function *name_store_function(struct name_store *store, struct slice linkage_name, struct slice name)
{
    struct named_function *function = arena_alloc(&store->arena, sizeof *function);
    function->linkage_name = name_store_text(store, linkage_name);
    function->name = name_store_text(store, name);
    return function;
}

struct named_function *name_store_symbol(struct name_store *store, struct slice symbol)
{
    store->scratch.size = 0;
    symbol_display_name(symbol, &store->scratch);
    return name_store_function(store, symbol_linkage_name(symbol), buffer_slice(&store->scratch));
}

const struct named_frame *name_store_frame(struct name_store *store, struct named_frame frame)
{
    uint64_t hash = hash_combine(hash_u64((uintptr_t)frame.inlined_into), (uintptr_t)frame.function);
    hash = hash_combine(hash_combine(hash, (uintptr_t)frame.file), frame.line);
    struct u64_entry *entry = u64_map_insert(&store->frames, hash);
    struct named_frame *kept = entry->pointer;
    if (!kept || kept->inlined_into != frame.inlined_into || kept->function != frame.function ||
        kept->file != frame.file || kept->line != frame.line) {
        kept = entry->pointer = arena_alloc(&store->arena, sizeof *kept);
        *kept = frame;
    }
    return kept;
}

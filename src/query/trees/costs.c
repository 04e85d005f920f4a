#include "query/trees/costs.h"

#include "base/hash.h"
#include "query/select/query_state.h"

#define NO_ENTRY UINT32_MAX

/* Adds each node to the entry of its frame, then leaves out the entries that got nothing. */
static void tally(const struct query *query, const uint32_t *entry_of_frame, cost_table *table)
{
    struct sums {
        struct weight self, total;
        uint32_t counted_until; /* the end of the subtree that `total` has last taken in */
    };
    const struct query_engine *engine = query->engine;
    const struct stack_trie trie = query->state->flat;
    AUTO_FREE struct sums *sums = memory_new_array(struct sums, table->count);
    AUTO_FREE bool *seen = memory_new_array(bool, engine->first_thread_frame);
    for (uint32_t node = 1; node < trie.count; node++) {
        uint32_t frame = trie.frames[node], entry = entry_of_frame[frame];
        if (entry == NO_ENTRY)
            continue;
        struct sums *sum = &sums[entry];
        struct weight total = stack_trie_total(&trie, node);
        seen[frame] |= !weight_is_zero(total);
        weight_add(&sum->self, stack_trie_self(&trie, node));
        if (node >= sum->counted_until) {
            weight_add(&sum->total, total);
            sum->counted_until = trie.ends[node];
        }
    }

    vector_for_each (cost, table)
        cost->inlined = true;
    for (uint32_t frame = 0; frame < engine->first_thread_frame; frame++)
        if (seen[frame] && !engine->inlined_frames[frame])
            table->items[entry_of_frame[frame]].inlined = false;
    size_t kept = 0;
    for (size_t entry = 0; entry < table->count; entry++) {
        if (weight_is_zero(sums[entry].total) && weight_is_zero(sums[entry].self))
            continue;
        struct cost *cost = &table->items[kept++];
        *cost = table->items[entry];
        cost->self = sums[entry].self.value;
        cost->self_samples = sums[entry].self.samples;
        cost->total = sums[entry].total.value;
        cost->total_samples = sums[entry].total.samples;
    }
    table->count = kept;
}

void query_function_costs(const struct query *query, cost_table *table)
{
    table->count = 0;
    for (function_id id = 0; id < query->engine->names.count; id++) {
        const struct function *function = &query->profile->functions.items[id];
        vector_push(
            table,
            (struct cost){.function = id, .module = function->module, .file = function->file, .line = function->line});
    }
    tally(query, query->state->frame_keys, table);
}

/* A table whose entries are made as frames are assigned to them. */
struct grouping {
    cost_table *table;
    int (*compare)(const void *, const void *); /* 0 for the same entry */
    struct id_index index;
    uint32_t *entry_of_frame;
};

static struct grouping grouping_start(const struct query *query, cost_table *table,
                                      int (*compare)(const void *, const void *))
{
    size_t size = query->engine->first_thread_frame * sizeof(uint32_t);
    table->count = 0;
    return (struct grouping){table, compare, .entry_of_frame = memset(memory_alloc(size), 0xff, size)};
}

static void grouping_assign(struct grouping *grouping, uint32_t frame, struct cost entry, uint64_t hash)
{
    id_index_for_each (id, &grouping->index, hash) {
        if (grouping->compare(&grouping->table->items[id], &entry) == 0) {
            grouping->entry_of_frame[frame] = id;
            return;
        }
    }
    grouping->entry_of_frame[frame] = (uint32_t)grouping->table->count;
    id_index_insert(&grouping->index, hash, grouping->entry_of_frame[frame]);
    vector_push(grouping->table, entry);
}

static void grouping_finish(struct grouping *grouping, const struct query *query)
{
    tally(query, grouping->entry_of_frame, grouping->table);
    vector_sort(grouping->table, grouping->compare);
    id_index_deinit(&grouping->index);
    memory_free(grouping->entry_of_frame);
}

static int compare_lines(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;
    if (a->function != b->function)
        return COMPARE(a->function, b->function);
    return COMPARE(pack_ids(a->file, a->line), pack_ids(b->file, b->line));
}

void query_line_costs(const struct query *query, const struct function_set *only, cost_table *table)
{
    struct grouping grouping = grouping_start(query, table, compare_lines);
    for (uint32_t frame = 0; frame < query->engine->first_thread_frame; frame++) {
        function_id function = query->state->frame_keys[frame];
        if (only && !function_set_has(only, function))
            continue;
        const struct symbol *symbol = engine_frame_symbol(query->engine, frame);
        struct cost entry = {.function = function,
                             .module = query->profile->functions.items[function].module,
                             .file = symbol->file,
                             .line = symbol->line};
        grouping_assign(&grouping, frame, entry, hash_combine(hash_u64(function), pack_ids(entry.file, entry.line)));
    }
    grouping_finish(&grouping, query);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->address, b->address);
}

void query_address_costs(const struct query *query, const struct function_set *functions, cost_table *table)
{
    const struct query_engine *engine = query->engine;
    struct grouping grouping = grouping_start(query, table, compare_addresses);
    /* A location's frames are consecutive, outermost first: from the first wanted one, all share the entry. */
    struct cost entry = {0};
    bool inside = false;
    for (uint32_t frame = 1; frame < engine->first_thread_frame; frame++) {
        const struct symbol *symbol = engine_frame_symbol(engine, frame);
        if (!symbol->inlined_into) {
            const struct location *location = engine_frame_location(engine, frame);
            entry =
                (struct cost){.address = location->address, .function = symbol->function, .module = location->module};
            inside = false;
        }
        if (!inside && function_set_has(functions, query->state->frame_keys[frame])) {
            entry.file = symbol->file;
            entry.line = symbol->line;
            inside = true;
        }
        if (inside)
            grouping_assign(&grouping, frame, entry, hash_combine(entry.module, entry.address));
    }
    grouping_finish(&grouping, query);
}

void query_module_costs(const struct query *query, cost_table *table)
{
    const struct profile *profile = query->profile;
    AUTO_FREE module_id *first_of_name = memory_new_array(module_id, profile->strings.entries.count);
    table->count = 0;
    vector_resize(table, profile->modules.count);
    for (module_id id = (module_id)profile->modules.count; id-- > 1;) {
        table->items[id].module = id;
        if (profile->modules.items[id].kind != MODULE_SYNTHETIC)
            first_of_name[profile->modules.items[id].name] = id;
    }
    AUTO_FREE uint32_t *entries = memory_new_array(uint32_t, query->engine->first_thread_frame);
    for (uint32_t frame = 0; frame < query->engine->first_thread_frame; frame++) {
        module_id module = profile->functions.items[query->state->frame_keys[frame]].module;
        entries[frame] = first_of_name[profile->modules.items[module].name];
    }
    tally(query, entries, table);
}

struct cost query_set_cost(const struct query *query, const struct function_set *functions)
{
    CLEANUP(vector_deinit) cost_table table = {0};
    vector_resize(&table, 1);
    AUTO_FREE uint32_t *entries = memory_new_array(uint32_t, query->engine->first_thread_frame);
    for (uint32_t frame = 0; frame < query->engine->first_thread_frame; frame++)
        entries[frame] = function_set_has(functions, query->state->frame_keys[frame]) ? 0 : NO_ENTRY;
    tally(query, entries, &table);
    return table.count ? table.items[0] : (struct cost){0};
}

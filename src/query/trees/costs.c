#include "query/trees/costs.h"

#include "query/numeric/arrays.h"

#define NO_ENTRY UINT32_MAX

/* Adds each node to the entry of its frame, then leaves out the entries that got nothing. */
static void tally(const struct query *query, const uint32_t *entry_of_frame, cost_table *table)
{
    const struct stack_trie trie = query->trie;
    AUTO_FREE struct node_sum *sums = memory_new_array(struct node_sum, table->count);
    AUTO_FREE bool *seen = memory_new_array(bool, query->frames->count);
    for (uint32_t node = 1; node < trie.count; node++) {
        uint32_t frame = trie.frames[node], entry = entry_of_frame[frame];
        if (entry == NO_ENTRY)
            continue;
        seen[frame] |= !weight_is_zero(stack_trie_total(&trie, node));
        node_sum_add(&sums[entry], &trie, node);
    }

    vector_for_each (cost, table)
        cost->inlined = true;
    for (uint32_t frame = 0; frame < query->frames->count; frame++)
        if (seen[frame] && !query->frames->inlined[frame])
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
    for (function_id id = 0; id < query->functions->count; id++) {
        const struct function *function = &query->profile->functions.items[id];
        vector_push(
            table,
            (struct cost){.function = id, .module = function->module, .file = function->file, .line = function->line});
    }
    tally(query, query->trie.keys, table);
}

/* A table whose entries are made as frames are assigned to them. */
struct cost_grouping {
    cost_table *table;
    uint32_t *entry_of_frame;
    struct u64_map entries;
};

static struct cost_grouping grouping_start(const struct query *query, cost_table *table)
{
    size_t size = query->frames->count * sizeof(uint32_t);
    table->count = 0;
    return (struct cost_grouping){table, memset(memory_alloc(size), 0xff, size)};
}

/* `owner` and `place` together tell the entries apart. */
static void grouping_assign(struct cost_grouping *grouping, uint32_t frame, struct cost entry, uint32_t owner,
                            uint64_t place)
{
    struct cost *cost = vector_intern(grouping->table, &grouping->entries, hash_combine(hash_u64(owner), place), entry);
    grouping->entry_of_frame[frame] = (uint32_t)(cost - grouping->table->items);
}

static void grouping_finish(struct cost_grouping *grouping, const struct query *query)
{
    tally(query, grouping->entry_of_frame, grouping->table);
    u64_map_deinit(&grouping->entries);
    memory_free(grouping->entry_of_frame);
}

static int compare_lines(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;
    return COMPARE(a->function, b->function) ?: COMPARE(pack_ids(a->file, a->line), pack_ids(b->file, b->line));
}

void query_line_costs(const struct query *query, const struct function_set *only, cost_table *table)
{
    struct cost_grouping grouping = grouping_start(query, table);
    for (uint32_t frame = 0; frame < query->frames->count; frame++) {
        function_id function = query->trie.keys[frame];
        if (only && !function_set_has(only, function))
            continue;
        const struct symbol *symbol = frame_symbol(query->frames, frame);
        struct cost entry = {.function = function,
                             .module = query->profile->functions.items[function].module,
                             .file = symbol->file,
                             .line = symbol->line};
        grouping_assign(&grouping, frame, entry, function, pack_ids(entry.file, entry.line));
    }
    grouping_finish(&grouping, query);
    vector_sort(table, compare_lines);
}

static int compare_addresses(const void *left, const void *right)
{
    const struct cost *a = left, *b = right;
    return COMPARE(a->module, b->module) ?: COMPARE(a->address, b->address);
}

void query_address_costs(const struct query *query, const struct function_set *functions, cost_table *table)
{
    struct cost_grouping grouping = grouping_start(query, table);
    /* A location's frames are consecutive, outermost first: from the first wanted one, all share the entry. */
    struct cost entry = {0};
    bool inside = false;
    for (uint32_t frame = 1; frame < query->frames->count; frame++) {
        const struct symbol *symbol = frame_symbol(query->frames, frame);
        if (!symbol->inlined_into) {
            const struct location *location = frame_location(query->frames, frame);
            entry =
                (struct cost){.address = location->address, .function = symbol->function, .module = location->module};
            inside = false;
        }
        if (!inside && function_set_has(functions, query->trie.keys[frame])) {
            entry.file = symbol->file;
            entry.line = symbol->line;
            inside = true;
        }
        if (inside)
            grouping_assign(&grouping, frame, entry, entry.module, entry.address);
    }
    grouping_finish(&grouping, query);
    vector_sort(table, compare_addresses);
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
    AUTO_FREE uint32_t *entries = memory_new_array(uint32_t, query->frames->count);
    for (uint32_t frame = 0; frame < query->frames->count; frame++) {
        module_id module = profile->functions.items[query->trie.keys[frame]].module;
        entries[frame] = first_of_name[profile->modules.items[module].name];
    }
    tally(query, entries, table);
}

struct cost query_set_cost(const struct query *query, const struct function_set *functions)
{
    CLEANUP(vector_deinit) cost_table table = {0};
    vector_resize(&table, 1);
    AUTO_FREE uint32_t *entries = memory_new_array(uint32_t, query->frames->count);
    for (uint32_t frame = 0; frame < query->frames->count; frame++)
        entries[frame] = function_set_has(functions, query->trie.keys[frame]) ? 0 : NO_ENTRY;
    tally(query, entries, &table);
    return table.count ? table.items[0] : (struct cost){0};
}

/* qsort() takes no context, so each entry brings its keys. */
struct sort_entry {
    const char *group;
    int64_t numbers[2];
    const char *name, *linkage_name, *module;
    const struct cost *cost;
};

static int compare_entries(const void *left, const void *right)
{
    const struct sort_entry *a = left, *b = right;
    int order = a->group == b->group ? 0 : strcmp(a->group, b->group);
    for (size_t i = 0; !order && i < ARRAY_COUNT(a->numbers); i++)
        order = COMPARE(b->numbers[i], a->numbers[i]);
    order = order ?: strcmp(a->name, b->name) ?: strcmp(a->linkage_name, b->linkage_name);
    return order ?: strcmp(a->module, b->module) ?: COMPARE(a->cost, b->cost);
}

static struct sort_entry describe(const struct query *query, const struct cost *cost, enum cost_order order)
{
    struct sort_entry entry = {
        .group = "",
        .numbers = {cost->self, cost->total},
        .name = query_function_name(query, cost->function),
        .linkage_name = query_function_linkage_name(query, cost->function),
        .module = profile_text(query->profile, query->profile->modules.items[cost->module].name),
        .cost = cost,
    };
    if (order == COST_BY_TOTAL) {
        entry.numbers[0] = cost->total;
        entry.numbers[1] = cost->self;
    } else if (order == COST_BY_SAMPLES) {
        entry.numbers[0] = (int64_t)cost->self_samples;
    } else if (order == COST_BY_NAME && cost->function) {
        entry.group = query_function_short_name(query, cost->function);
    } else if (order == COST_BY_NAME || order == COST_BY_MODULE) {
        entry.group = entry.module;
    }
    return entry;
}

void cost_table_sort(cost_table *table, const struct query *query, enum cost_order order)
{
    CLEANUP(vector_deinit) VECTOR(struct sort_entry) entries = {0};
    vector_for_each (cost, table)
        vector_push(&entries, describe(query, cost, order));
    vector_sort(&entries, compare_entries);
    cost_table sorted = {0};
    vector_reserve(&sorted, entries.count);
    vector_for_each (entry, &entries)
        vector_push(&sorted, *entry->cost);
    vector_deinit(table);
    *table = sorted;
}

#include "query/trees/own_code.h"

#include "query/numeric/tally.h"

/* For each node, the first node of its stack after the user's innermost frame: itself if it is such a frame, and 0 if
 * the stack has none. */
static uint32_t *find_entries(const struct query *query)
{
    const struct stack_trie *trie = &query->trie;
    AUTO_FREE bool *own = memory_new_array(bool, query->frames->count);
    for (uint32_t frame = 0; frame < query->frames->count; frame++)
        own[frame] = query_function_is_own(query, query->trie.keys[frame]);
    uint32_t *entries = memory_new_array(uint32_t, trie->count);
    for (uint32_t node = 1; node < trie->count; node++) {
        uint32_t parent = trie->parents[node];
        entries[node] = own[trie->frames[node]] || own[trie->frames[parent]] ? node : entries[parent];
    }
    return entries;
}

struct own_charge {
    uint32_t frame; /* the user's, or 0 */
    function_id callee;
    int64_t value;
};

/* What the rows that end at `node` come to. */
static struct own_charge charge_of(const struct query *query, const uint32_t *entries, uint32_t node)
{
    const struct stack_trie *trie = &query->trie;
    uint32_t entry = entries[node];
    function_id function = query->trie.keys[trie->frames[entry ? entry : node]];
    int64_t value = stack_trie_self(trie, node).value;
    if (query_function_is_own(query, function))
        return (struct own_charge){trie->frames[node], 0, value};
    return (struct own_charge){entry ? trie->frames[trie->parents[entry]] : 0, function, value};
}

static int compare_costs(const void *left, const void *right)
{
    const struct own_cost *a = left, *b = right;
    return COMPARE(b->value, a->value) ?: COMPARE(a->function, b->function);
}

/* `by_frame` gets what is charged to each frame. */
static void find_costliest(const struct query *query, const uint32_t *entries, int64_t *by_frame, own_cost_table *table)
{
    table->count = 0;
    vector_resize(table, query->functions->count);
    for (uint32_t node = 1; node < query->trie.count; node++) {
        if (!stack_trie_self(&query->trie, node).value)
            continue;
        struct own_charge charge = charge_of(query, entries, node);
        by_frame[charge.frame] += charge.value;
    }
    for (uint32_t frame = 0; frame < query->frames->count; frame++)
        table->items[query->trie.keys[frame]].value += by_frame[frame];
    size_t kept = 0;
    for (function_id id = 0; id < table->count; id++)
        if (table->items[id].value)
            table->items[kept++] = (struct own_cost){.function = id, .value = table->items[id].value};
    table->count = kept;
    vector_sort(table, compare_costs);
}

/* `places` holds each function's index in the table, plus 1. */
static void find_lines(const struct query *query, const int64_t *by_frame, const uint32_t *places,
                       own_cost_table *table)
{
    CLEANUP(u64_map_deinit) struct u64_map lines = {0};
    AUTO_FREE int64_t *best = memory_new_array(int64_t, table->count);
    for (uint32_t frame = 1; frame < query->frames->count; frame++) {
        uint32_t place = places[query->trie.keys[frame]];
        const struct symbol *symbol = frame_symbol(query->frames, frame);
        if (!place || !symbol->line)
            continue;
        uint64_t key = hash_combine(hash_u64(place), pack_ids(symbol->file, symbol->line));
        int64_t sum = (int64_t)(u64_map_insert(&lines, key)->value += (uint64_t)by_frame[frame]);
        if (sum > best[place - 1]) {
            best[place - 1] = sum;
            table->items[place - 1].file = symbol->file;
            table->items[place - 1].line = symbol->line;
        }
    }
}

static void offer_callee(struct own_cost *cost, struct own_callee callee)
{
    for (size_t i = 0; i < cost->callee_count; i++) {
        struct own_callee other = cost->callees[i];
        if (callee.value > other.value || (callee.value == other.value && callee.function < other.function)) {
            cost->callees[i] = callee;
            callee = other;
        }
    }
    if (cost->callee_count < OWN_COST_CALLEES)
        cost->callees[cost->callee_count++] = callee;
}

static void find_callees(const struct query *query, const uint32_t *entries, const uint32_t *places,
                         size_t with_callees, own_cost_table *table)
{
    CLEANUP(u64_map_deinit) struct u64_map callees = {0};
    for (uint32_t node = 1; node < query->trie.count; node++) {
        if (!stack_trie_self(&query->trie, node).value)
            continue;
        struct own_charge charge = charge_of(query, entries, node);
        uint32_t place = places[query->trie.keys[charge.frame]];
        if (!place || !charge.callee)
            continue;
        table->items[place - 1].in_library += charge.value;
        if (place > with_callees && charge.frame)
            continue;
        function_id callee = function_table_template(query->functions, charge.callee);
        u64_map_insert(&callees, pack_ids(place, callee))->value += (uint64_t)charge.value;
    }
    u64_map_for_each (sum, &callees)
        offer_callee(&table->items[(sum->key >> 32) - 1], (struct own_callee){(uint32_t)sum->key, (int64_t)sum->value});
}

void query_own_costs(const struct query *query, size_t limit, size_t with_callees, own_cost_table *table)
{
    AUTO_FREE uint32_t *entries = find_entries(query);
    AUTO_FREE int64_t *by_frame = memory_new_array(int64_t, query->frames->count);
    find_costliest(query, entries, by_frame, table);
    table->count = MIN(table->count, limit);
    AUTO_FREE uint32_t *places = memory_new_array(uint32_t, query->functions->count);
    for (uint32_t i = 0; i < table->count; i++)
        places[table->items[i].function] = i + 1;
    find_lines(query, by_frame, places, table);
    find_callees(query, entries, places, with_callees, table);
}

static function_id find_named_caller(const struct query *query, uint32_t node)
{
    const struct stack_trie *trie = &query->trie;
    while ((node = trie->parents[node])) {
        function_id caller = stack_trie_function(trie, node);
        if (query_function_is_own(query, caller) && !profile_function_is_unnamed(query->profile, caller))
            return caller;
    }
    return 0;
}

function_id query_named_caller(const struct query *query, function_id function)
{
    const struct stack_trie *trie = &query->trie;
    CLEANUP(tally_deinit) struct tally callers = {0};
    int64_t total = 0;
    for (uint32_t node = 1; node < trie->count;) {
        if (stack_trie_function(trie, node) != function) {
            node++;
            continue;
        }
        total += stack_trie_total(trie, node).value;
        tally_add(&callers, find_named_caller(query, node), stack_trie_total(trie, node).value);
        node = trie->ends[node];
    }
    struct tallied largest = tally_largest(&callers);
    return largest.value > total / 2 ? (function_id)largest.key : 0;
}

#include "query/trees/costs.h"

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
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->linkage_name, b->linkage_name);
    order = order ? order : strcmp(a->module, b->module);
    return order ? order : COMPARE(a->cost, b->cost);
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

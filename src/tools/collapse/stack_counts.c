#include "tools/collapse/stack_counts.h"

void stack_counts_init(struct stack_counts *counts)
{
    *counts = (struct stack_counts){0};
    name_tree_init(&counts->tree);
}

void stack_counts_deinit(struct stack_counts *counts)
{
    name_tree_deinit(&counts->tree);
    vector_deinit(&counts->sums);
}

static struct error *too_large(void)
{
    return error_create(ERROR_BAD_INPUT, "the sum of a stack is too large for 63 bits");
}

struct error *stack_counts_add(struct stack_counts *counts, uint32_t node, struct decimal value)
{
    for (; value.exponent < -(int)counts->scale; counts->scale++)
        vector_for_each (sum, &counts->sums)
            if (__builtin_mul_overflow(sum->value, 10, &sum->value))
                return too_large();
    if (node >= counts->sums.count)
        vector_resize(&counts->sums, node + 1);
    struct stack_sum *sum = &counts->sums.items[node];
    sum->is_counted = true;
    int64_t addend;
    if (!decimal_round(decimal_shift(value, (int)counts->scale), &addend) ||
        __builtin_add_overflow(sum->value, addend, &sum->value))
        return too_large();
    return NULL;
}

struct error *stack_counts_merge_below(struct stack_counts *into, const struct stack_counts *from, string_id root)
{
    CLEANUP(vector_deinit) u32_vector names = {0};
    vector_for_each (name, &from->tree.names.entries)
        vector_push(&names, string_table_intern(&into->tree.names, *name));
    AUTO_FREE uint32_t *places = memory_new_array(uint32_t, from->sums.count); /* in `into`, plus 1 */
    for (uint32_t id = 1; id < from->sums.count; id++) {
        const struct name_node *node = &from->tree.nodes.items[id];
        if (!node->parent)
            places[id] = node->name == root;
        else if (places[node->parent])
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a node has only a name that exists */
            places[id] = 1 + name_tree_child(&into->tree, places[node->parent] - 1, names.items[node->name]);
        if (places[id] && from->sums.items[id].is_counted)
            TRY(stack_counts_add(into, places[id] - 1,
                                 (struct decimal){from->sums.items[id].value, -(int32_t)from->scale}));
    }
    return NULL;
}

static void list_children(void *context, uint32_t parent, struct folded_writer *writer)
{
    const struct stack_counts *counts = context;
    const struct name_node *nodes = counts->tree.nodes.items;
    for (uint32_t id = nodes[parent].first_child; id; id = nodes[id].next_sibling) {
        if (id < counts->sums.count && counts->sums.items[id].is_counted)
            folded_add_line(writer, name_tree_name(&counts->tree, id), counts->sums.items[id].value);
        if (nodes[id].first_child)
            folded_add_subtree(writer, name_tree_name(&counts->tree, id), id);
    }
}

struct error *stack_counts_write(const struct stack_counts *counts, folded_sink *write, void *context)
{
    struct folded_source source = {(void *)counts, list_children, .scale = counts->scale, .sorts_by_stacks = true};
    return folded_stream_tree(&source, write, context);
}

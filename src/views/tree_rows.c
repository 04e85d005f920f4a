#include "views/tree_rows.h"

#include <math.h>

struct offer {
    double weight;
    uint32_t node;
};

typedef VECTOR(struct offer) offer_heap;

static bool comes_first(struct offer a, struct offer b)
{
    return a.weight != b.weight ? a.weight > b.weight : a.node < b.node;
}

static void heap_push(offer_heap *heap, struct offer offer)
{
    vector_push(heap, offer);
    size_t at = heap->count - 1;
    for (; at && comes_first(offer, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = offer;
}

static struct offer heap_pop(offer_heap *heap)
{
    struct offer first = heap->items[0], moved = vector_pop(heap);
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && comes_first(heap->items[child + 1], heap->items[child]);
        if (!comes_first(heap->items[child], moved))
            break;
        heap->items[at] = heap->items[child];
    }
    heap->items[at] = moved;
    return first;
}

/* Going up, the near callers tell most, and every back trace ends in the same long way down from main. */
static double weigh(const struct call_tree *tree, const struct call_node *node)
{
    return fabs((double)node->total) / (tree->upward ? 1 + node->depth * (double)node->depth / 16 : 1);
}

/* Fills `chosen`, by node. Returns whether any was left out. */
static bool choose(struct call_tree *tree, size_t limit, double least_share, u32_vector *chosen)
{
    CLEANUP(vector_deinit) offer_heap heap = {0};
    double least = least_share * fabs((double)tree->nodes.items[0].total);
    bool left_out = false;
    heap_push(&heap, (struct offer){0});
    for (size_t count = 0; heap.count && count <= limit; count++) {
        uint32_t id = heap_pop(&heap).node;
        struct call_node node = *call_tree_expand(tree, id);
        vector_resize(chosen, tree->nodes.count);
        chosen->items[id] = true;
        for (uint32_t child = node.first_child; child < node.first_child + node.child_count; child++) {
            if (fabs((double)tree->nodes.items[child].total) >= least)
                heap_push(&heap, (struct offer){weigh(tree, &tree->nodes.items[child]), child});
            else
                left_out = true;
        }
    }
    return left_out || heap.count;
}

bool tree_rows_choose(struct call_tree *tree, size_t limit, double least_share, tree_rows *rows)
{
    CLEANUP(vector_deinit) u32_vector chosen = {0};
    bool left_out = choose(tree, limit, least_share, &chosen);
    CLEANUP(vector_deinit) tree_rows pending = {0};
    for (uint32_t id = 0, row = TREE_NO_ROW;;) {
        const struct call_node *node = &tree->nodes.items[id];
        uint32_t siblings = 0, end = node->first_child + node->child_count;
        for (uint32_t child = node->first_child; child < end; child++)
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it has an entry for each node */
            siblings += chosen.items[child];
        size_t first = pending.count;
        for (uint32_t child = end; child-- > node->first_child;)
            if (chosen.items[child])
                vector_push(&pending, (struct tree_row){child, row, siblings, pending.count == first});
        if (!pending.count)
            return left_out;
        row = (uint32_t)rows->count;
        vector_push(rows, vector_pop(&pending));
        id = vector_last(rows)->node;
    }
}

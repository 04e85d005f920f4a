#include "views/tree_search.h"

static bool is_match(const struct call_tree *tree, uint32_t id, const struct function_set *matches)
{
    return id && !tree->nodes.items[id].thread && function_set_has(matches, tree->nodes.items[id].function);
}

/* The next outermost match after `id` in the subtree of `scope`, to the right or the left; 0 at the end. */
static uint32_t walk_to_match(struct call_tree *tree, uint32_t scope, uint32_t id, const struct function_set *matches,
                              bool backward)
{
    for (bool descend = id == scope || !is_match(tree, id, matches);;) {
        const struct call_node *node = descend ? call_tree_expand(tree, id) : NULL;
        if (node && node->child_count) {
            id = node->first_child + (backward ? node->child_count - 1 : 0);
        } else {
            for (;; id = tree->nodes.items[id].parent) {
                if (id == scope)
                    return 0;
                const struct call_node *parent = &tree->nodes.items[tree->nodes.items[id].parent];
                if (id != parent->first_child + (backward ? 0 : parent->child_count - 1))
                    break;
            }
            id = backward ? id - 1 : id + 1;
        }
        if (is_match(tree, id, matches))
            return id;
        /* Each sum reads a subtree, which a long chain of only children would do at every step. */
        descend =
            tree->nodes.items[tree->nodes.items[id].parent].child_count == 1 || call_tree_matched(tree, id, matches);
    }
}

bool tree_is_within(const struct call_tree *tree, uint32_t id, uint32_t ancestor)
{
    while (id && id != ancestor)
        id = tree->nodes.items[id].parent;
    return id == ancestor;
}

uint32_t tree_next_match(struct call_tree *tree, const struct function_set *matches, uint32_t scope, uint32_t from,
                         bool backward)
{
    bool goes_on = is_match(tree, from, matches) && tree_is_within(tree, from, scope);
    uint32_t next = goes_on ? walk_to_match(tree, scope, from, matches, backward) : 0;
    return next ? next : walk_to_match(tree, scope, scope, matches, backward);
}

uint32_t tree_heaviest_match(struct call_tree *tree, const struct function_set *matches)
{
    for (uint32_t id = 0;;) {
        const struct call_node *node = call_tree_expand(tree, id);
        uint32_t child = node->first_child, end = child + node->child_count;
        int64_t most = 0;
        for (id = node->child_count == 1 ? child++ : 0; child < end; child++) {
            if (tree->upward && is_match(tree, child, matches))
                return child;
            int64_t part = llabs(tree->nodes.items[child].total) > most ? call_tree_matched(tree, child, matches) : 0;
            if (llabs(part) > most)
                most = llabs(part), id = child;
        }
        if (!id || is_match(tree, id, matches))
            return id;
    }
}

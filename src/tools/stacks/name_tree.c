#include "tools/stacks/name_tree.h"

void name_tree_init(struct name_tree *tree)
{
    *tree = (struct name_tree){0};
    string_table_init(&tree->names);
    vector_resize(&tree->nodes, 1);
}

void name_tree_deinit(struct name_tree *tree)
{
    string_table_deinit(&tree->names);
    vector_deinit(&tree->nodes);
    id_index_deinit(&tree->index);
}

uint32_t name_tree_add_child(struct name_tree *tree, uint32_t parent, string_id name)
{
    struct name_node *nodes = tree->nodes.items;
    uint32_t id = (uint32_t)tree->nodes.count, first = nodes[parent].first_child;
    uint32_t *link = first ? &nodes[first].next_sibling : &nodes[parent].first_child, next = *link;
    *link = id;
    vector_push(&tree->nodes, {parent, name, .next_sibling = next});
    return id;
}

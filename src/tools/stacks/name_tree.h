/* Stacks of names, merged from the root, for `sear collapse` and `sear flamegraph`. Each keeps its sums in an
 * array by node.
 *
 * A profile and its call tree could do this job too, but at a price. Folded lines take 2.3 times as long to draw
 * that way (bench/flamegraph.py). A profile also has a row for each sample, so its memory grows with the input,
 * where this grows only with the distinct stacks: 22 MB against 5 MB, for 600 MB of perf script text. */
#pragma once

#include "base/hash.h"
#include "base/string_table.h"

/* Node 0 is the root. A node comes after its parent. */
struct name_node {
    uint32_t parent;
    string_id name;
    uint32_t first_child, next_sibling; /* in no set order; 0 for none */
};

struct name_tree {
    struct string_table names;
    VECTOR(struct name_node) nodes;
    struct id_index index; /* by parent and name, of the nodes that do not directly follow their parent */
};

void name_tree_init(struct name_tree *tree);
void name_tree_deinit(struct name_tree *tree);

/* A new child, even if there is one of that name. */
uint32_t name_tree_add_child(struct name_tree *tree, uint32_t parent, string_id name);

/* The child of that name, added if it is missing.
 *
 * A new stack adds its frames in a row, so most nodes directly follow their parent. Trying that place first needs
 * no hash, and lets the CPU run ahead along a stack, where following links would make it wait for each. With a
 * hash for every frame, as in a profile, collapsing the stacks of a compile takes 1.35 times as long. */
static inline uint32_t name_tree_child(struct name_tree *tree, uint32_t parent, string_id name)
{
    const struct name_node *nodes = tree->nodes.items;
    if (parent + 1 == tree->nodes.count)
        return name_tree_add_child(tree, parent, name);
    if (nodes[parent + 1].parent == parent && nodes[parent + 1].name == name)
        return parent + 1;
    uint64_t hash = hash_u64(pack_ids(parent, name));
    id_index_for_each (id, &tree->index, hash)
        if (nodes[id].parent == parent && nodes[id].name == name)
            return id;
    id_index_insert(&tree->index, hash, (uint32_t)tree->nodes.count);
    return name_tree_add_child(tree, parent, name);
}

static inline uint32_t name_tree_child_named(struct name_tree *tree, uint32_t parent, struct slice name)
{
    return name_tree_child(tree, parent, string_table_intern(&tree->names, name));
}

static inline struct slice name_tree_name(const struct name_tree *tree, uint32_t node)
{
    return string_table_get(&tree->names, tree->nodes.items[node].name);
}

/* Follows one call tree in another of the same profile, such as that of another metric. */
#pragma once

#include "base/u64_map.h"
#include "query/trees/call_tree.h"

#define NO_TWIN UINT32_MAX

struct twin_tree {
    struct call_tree *tree;
    struct u64_map children; /* by their parent and their step */
};

void twin_tree_deinit(struct twin_tree *twin);

/* The child of the twin's node `parent` that is the same call as `node` of the other tree. Either may be NO_TWIN. */
uint32_t twin_tree_child(struct twin_tree *twin, uint32_t parent, const struct call_node *node);

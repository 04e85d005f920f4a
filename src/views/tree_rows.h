/* The nodes of a call tree that are worth a row when there is room for only some. */
#pragma once

#include "query/trees/call_tree.h"

struct tree_row {
    uint32_t node;
    uint32_t parent_row; /* TREE_NO_ROW under the root */
    uint32_t siblings;   /* how many of its parent's children have rows */
    bool last;           /* of those */
};

#define TREE_NO_ROW UINT32_MAX

typedef VECTOR(struct tree_row) tree_rows;

/* Appends, in depth-first order, the `limit` weightiest nodes that have at least `least_share` of the root. Returns
 * whether any node was left out. */
bool tree_rows_choose(struct call_tree *tree, size_t limit, double least_share, tree_rows *rows);

/* The calls of both sides as one tree, matched by function. Threads are merged, and so is a function with its direct
 * calls of itself. Children are computed when first asked for. */
#pragma once

#include "query/diff/comparison.h"
#include "query/trees/call_tree.h"

/* Node 0 is the root, which stands for everything. */
struct diff_node {
    struct diff_change total;
    uint32_t function; /* DIFF_NO_FUNCTION for the root */
    uint32_t parent, depth;
    uint32_t first_child, child_count;   /* consecutive ids, by name; 0 until expanded */
    uint32_t first_member, member_count; /* the tree's own */
    bool expanded;
};

struct diff_tree {
    const struct comparison *comparison; /* must outlive the tree */
    VECTOR(struct diff_node) nodes;
    bool upward; /* children are callers */

    /* Private. */
    struct call_tree **trees; /* by run */
    VECTOR(struct run_call) members;
    VECTOR(struct inflation) inflations; /* by node: the largest on its path */
    double *values;                      /* room for one for each run */
};

/* `kind` is CALL_TREE_SELECTED, CALL_TREE_TOP_DOWN or CALL_TREE_BOTTOM_UP. */
struct diff_tree *diff_tree_create(const struct comparison *comparison, enum call_tree_kind kind);
void diff_tree_destroy_at(struct diff_tree **held);

/* Gives the node its children, if it lacks them, and returns it. This moves `nodes`: keep ids, not pointers. */
const struct diff_node *diff_tree_expand(struct diff_tree *tree, uint32_t id);

/* Foreign text; "all" for the root. */
const char *diff_tree_name(const struct diff_tree *tree, uint32_t node, bool full);

/* Replaces `nodes` with the outermost calls that only one side has, of a thousandth of the total or more. The
 * significant come first, then the largest. */
void diff_tree_lone_calls(struct diff_tree *tree, u32_vector *nodes);

/* Replaces `path` with the node's ancestors below the root, outermost first, and the node. */
void diff_tree_path(const struct diff_tree *tree, uint32_t node, u32_vector *path);

/* Calls merged by function into a tree: for tree views, flame graphs, back traces and merged callees.
 *
 * A node's children are computed when first asked for, so a view pays only for what it shows. A whole bottom-up tree
 * has a node for nearly every frame of every stack: expand only what is wide enough to see. */
#pragma once

#include "query/select/pattern.h"

enum call_tree_kind {
    CALL_TREE_SELECTED, /* top-down, or bottom-up with --invert */
    CALL_TREE_TOP_DOWN,
    CALL_TREE_BOTTOM_UP,
    CALL_TREE_CALLERS, /* `functions`, and below them the back traces of their outermost calls */
    CALL_TREE_CALLEES, /* `functions`, and below them all that their outermost calls call */
};

struct call_tree_options {
    enum call_tree_kind kind;
    const struct function_set *functions; /* for callers and callees; read only while creating */
    bool by_thread; /* a level of thread names under the root, unless --merge-threads; not for callers and callees */
    bool by_name;   /* order children by name, not widest first */
    const function_id *aliases; /* if not NULL, the function that each counts as; it must outlive the tree */
};

/* Node 0 is the root, which stands for everything. Ids last as long as the tree. */
struct call_node {
    int64_t total, self; /* `self` is what the children leave of `total` */
    uint64_t total_samples, self_samples;
    uint32_t parent, depth;
    uint32_t first_child, child_count;   /* consecutive ids; 0 until expanded */
    function_id function;                /* 0 for the root and for threads */
    thread_id thread;                    /* not 0 for a thread's node: the first thread of that name */
    uint32_t merged_stacks;              /* how many recursive call paths --collapse-recursion folded into this one */
    uint32_t first_member, member_count; /* the tree's own */
    uint8_t kind;                        /* enum frame_kind */
    bool inlined;                        /* in every call that was merged here */
    bool has_children, expanded;
};

struct call_tree {
    const struct query *query; /* must outlive the tree */
    VECTOR(struct call_node) nodes;
    bool upward; /* children are callers */
    struct call_tree_state *state;
};

/* The root is expanded already. */
struct call_tree *call_tree_create(const struct query *query, const struct call_tree_options *options);
void call_tree_destroy(struct call_tree *tree);
void call_tree_destroy_at(struct call_tree **tree);

/* Gives the node its children, if it lacks them, and returns it. This moves `nodes`: keep ids, not pointers. */
const struct call_node *call_tree_expand(struct call_tree *tree, uint32_t id);

/* Frees a node's descendants for good, so that a walk of everything stays small. No other node may have been expanded
 * since this one, but those descendants. */
void call_tree_discard_below(struct call_tree *tree, uint32_t id);

/* The function's or the thread's name; "all" for the root. Foreign text. */
const char *call_tree_name(const struct call_tree *tree, uint32_t id, bool full);

/* The next node after `id` in a depth-first walk of the subtree of `top`, or 0 at the end. With `descend`, it expands
 * `id` and enters it.
 *
 *     for (uint32_t id = call_tree_next(tree, 0, 0, true); id; id = call_tree_next(tree, 0, id, wide_enough(id)))
 */
uint32_t call_tree_next(struct call_tree *tree, uint32_t top, uint32_t id, bool descend);

/* Appends the pattern that makes a transform act on this one call. False, with nothing appended, if there is none: in
 * any tree but a top-down one, and through collapsed recursion. Then use query_append_pattern(), for every call. */
bool call_tree_append_path(const struct call_tree *tree, uint32_t node, struct buffer *out);

/* The part of a node's total that is at or below a call of any of `functions`: a search's share of one subtree. */
int64_t call_tree_matched(struct call_tree *tree, uint32_t id, const struct function_set *functions);

/* The inside of a call tree, for src/query alone. */
#pragma once

#include "query/select/query_state.h"
#include "query/trees/call_tree.h"

/* A node of the trie that a node of the tree stands for. Going up, it carries the weight of `origin`, where it set
 * out; it moves on when its tree node is expanded, and children share out their parent's range of members. */
struct member {
    uint32_t node, origin;
};

/* A child in the making. */
struct sibling {
    struct weight total, self;
    const char *name; /* only where the order needs it */
    int64_t rank;
    uint32_t key, member_count, next_member;
    bool outlined, has_children;
};

struct call_tree_state {
    const struct stack_trie *trie;
    enum call_tree_kind kind;
    bool by_name, by_thread;
    const uint32_t *frame_keys;
    uint32_t *aliased_keys;
    VECTOR(struct member) members;

    /* Scratch, for expanding. */
    VECTOR(struct member) gathered;
    u32_vector gathered_keys;
    VECTOR(struct sibling) siblings;
    uint32_t *sibling_of_key; /* its index plus 1 */
    u64_vector folds;

    /* For call_tree_matched(), going up: how many frames lead from each trie node to its outermost match, with both
     * ends, or 0; and the functions that were looked for. */
    uint32_t *reach;
    u32_vector reach_functions;
};

static inline bool call_tree_is_thread(const struct call_tree *tree, uint32_t trie_node)
{
    return tree->state->trie->frames[trie_node] >= tree->query->engine->first_thread_frame;
}

static inline struct weight call_tree_member_weight(const struct call_tree_state *state, struct member member)
{
    return state->kind == CALL_TREE_BOTTOM_UP ? stack_trie_self(state->trie, member.origin)
                                              : stack_trie_total(state->trie, member.origin);
}

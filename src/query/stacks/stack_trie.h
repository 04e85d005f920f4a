/* Stacks as a trie in depth-first order, so that a subtree is a range of nodes and every pass reads memory in order.
 * Weights are kept as running sums in that order, which makes a node's own weight and its subtree's one subtraction
 * each. Siblings are not merged by function: each keeps its own line and address. Node 0 is the root.
 *
 *     for (uint32_t child = node + 1; child < trie->ends[node]; child = trie->ends[child])
 *         use(stack_trie_function(trie, child), stack_trie_total(trie, child));
 */
#pragma once

#include "query/numeric/weight.h"

#define NO_NODE UINT32_MAX

struct stack_trie {
    uint32_t count;
    uint32_t *parents;
    uint32_t *frames;      /* see query/stacks/frame_table.h */
    uint32_t *ends;        /* a node's subtree stops before this one */
    struct weight *before; /* `count` + 1 running sums of the rows that end at each node; or NULL */
    uint64_t *folds;       /* where recursion was cut back, a hash of the call path as it was, else 0; or NULL */
    uint32_t *places;      /* the node that each stack or node became, of those that this trie was made from */
    const uint32_t *keys;  /* by frame, from frame_table_keys(); not owned */
};

/* Makes a trie without weights, folds or keys, from nodes whose parents merely come before them. */
void stack_trie_arrange(struct stack_trie *trie, uint32_t count, const uint32_t *parents, const uint32_t *frames);
void stack_trie_deinit(struct stack_trie *trie);

/* Turns `before`, which holds each node's own weight and a spare entry, into running sums. */
void stack_trie_sum_weights(const struct stack_trie *trie);

static inline uint32_t stack_trie_function(const struct stack_trie *trie, uint32_t node)
{
    return trie->keys[trie->frames[node]];
}

static inline struct weight stack_trie_self(const struct stack_trie *trie, uint32_t node)
{
    return weight_minus(trie->before[node + 1], trie->before[node]);
}

static inline struct weight stack_trie_total(const struct stack_trie *trie, uint32_t node)
{
    return weight_minus(trie->before[trie->ends[node]], trie->before[node]);
}

/* The cost of some nodes, such as the calls of one function. All zeros is none. */
struct node_sum {
    struct weight self, total;
    uint32_t counted_until; /* the end of the subtree that `total` has last taken in */
};

/* Nodes must come in order. One that lies below an earlier one is in `total` already, and gives false. */
static inline bool node_sum_add(struct node_sum *sum, const struct stack_trie *trie, uint32_t node)
{
    struct weight total = stack_trie_total(trie, node);
    weight_add(&sum->self, stack_trie_self(trie, node));
    if (node < sum->counted_until)
        return false;
    weight_add(&sum->total, total);
    sum->counted_until = trie->ends[node];
    return true;
}

/* Stacks as a trie in depth-first order, so that a subtree is a range of nodes and every pass reads memory in order.
 * Siblings are not merged by function: each keeps its own line and address. Node 0 is the root. */
#pragma once

#include "base/macros.h"

#define NO_NODE UINT32_MAX

struct weight {
    int64_t value;
    uint64_t samples;
};

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->value += more.value;
    sum->samples += more.samples;
}

static inline struct weight weight_minus(struct weight a, struct weight b)
{
    return (struct weight){a.value - b.value, a.samples - b.samples};
}

static inline bool weight_is_zero(struct weight weight)
{
    return !(weight.value | (int64_t)weight.samples);
}

struct stack_trie {
    uint32_t count;
    uint32_t *parents;
    uint32_t *frames;      /* indexes into the engine's frames */
    uint32_t *ends;        /* a node's subtree stops before this one */
    struct weight *before; /* `count` + 1 running sums of the rows that end at each node; NULL in the engine's trie */
    uint64_t *folds;       /* where recursion was cut back, a hash of the call path as it was, else 0; or NULL */
};

void stack_trie_deinit(struct stack_trie *trie);

/* Computes `ends`, for nodes that are in depth-first order already. */
void stack_trie_find_ends(struct stack_trie *trie);

/* Turns `before`, which holds each node's own weight and a spare entry, into running sums. */
void stack_trie_sum_weights(const struct stack_trie *trie);

/* Makes a trie without weights or folds, from nodes whose parents merely come before them. Returns the place of each,
 * which the caller frees. */
uint32_t *stack_trie_arrange(struct stack_trie *trie, uint32_t count, const uint32_t *parents, const uint32_t *frames);

static inline struct weight stack_trie_self(const struct stack_trie *trie, uint32_t node)
{
    return weight_minus(trie->before[node + 1], trie->before[node]);
}

static inline struct weight stack_trie_total(const struct stack_trie *trie, uint32_t node)
{
    return weight_minus(trie->before[trie->ends[node]], trie->before[node]);
}

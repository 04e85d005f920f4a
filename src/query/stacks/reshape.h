/* Reshaped copies of a trie that has weights. Each takes over `weights`, which has the size of `source->before`. */
#pragma once

#include "query/stacks/profile_stacks.h"

enum node_mark {
    MARK_HIDDEN = 1 << 0,  /* its frame is taken out of every stack */
    MARK_DROPPED = 1 << 1, /* the rows that end here are dropped */
    MARK_SCRATCH = 1 << 2, /* clear between steps */
};

/* In the `places` of a pruned trie: the rows that end at this node are dropped. */
#define NODE_DROPPED (UINT32_C(1) << 31)

/* Copies what `marks`, one for each node, leave of `source`, without the nodes that have no rows at or below them. Rows
 * that end at a hidden node go to its nearest caller that shows, or to NO_STACK_NODE. It changes the marks.
 * `trie` is overwritten, not freed, and may be `source`. */
void stack_trie_prune(struct stack_trie *trie, const struct stack_trie *source, uint8_t *marks, struct weight *weights);

/* --collapse-recursion. A call of a function that its stack holds already becomes a sibling of the earlier call, so it
 * keeps its own line, and call trees merge the two. Every key of `source` is below `key_count`. */
void stack_trie_collapse(struct stack_trie *trie, const struct stack_trie *source, size_t key_count,
                         struct weight *weights);

/* Finding the calls that a search matches, in a tree that is expanded only on demand. A match is an outermost one, and
 * 0 means that there is none. */
#pragma once

#include "query/trees/call_tree.h"

/* Whether a node is `ancestor`, or below it. */
bool tree_is_within(const struct call_tree *tree, uint32_t id, uint32_t ancestor);

/* The match after the node `from` in the subtree of `scope`, or before it, depth first and going round. */
uint32_t tree_next_match(struct call_tree *tree, const struct function_set *matches, uint32_t scope, uint32_t from,
                         bool backward);

/* Goes down the branches that hold the most of the matches, until it meets one. */
uint32_t tree_heaviest_match(struct call_tree *tree, const struct function_set *matches);

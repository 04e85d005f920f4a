/* Finding the calls that a search matches, in a tree that is expanded only on demand. */
#pragma once

#include "query/trees/call_tree.h"

/* The outermost match after (1) or before (-1) the node `from`, depth first and going round; or the widest (0). 0 if
 * there is none. */
uint32_t tree_find_match(struct call_tree *tree, const struct function_set *matches, uint32_t from, int direction);

/* Stacks kept apart by the name of their thread. Use it through query_threaded_trie(). */
#pragma once

#include "query/select/query.h"

void threaded_trie_init(struct stack_trie *trie, const struct query *query);

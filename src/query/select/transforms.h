/* Reshaping, as marks on the nodes of a query's `whole_trie`. No step before --collapse-recursion does more than hide
 * frames and drop rows, so however many there are, the trie is copied once. */
#pragma once

#include "query/select/query.h"

/* Applies --module, --no-inline, --hide-library and the four transforms. Each mark is an enum node_mark. */
struct error *transforms_mark(const struct query *query, uint8_t *marks) MUST_CHECK;

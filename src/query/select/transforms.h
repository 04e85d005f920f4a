/* Reshaping, as marks on the nodes of the engine's trie. No step before --collapse-recursion does more than hide frames
 * and drop rows, so however many there are, the trie is copied once. */
#pragma once

#include "query/select/query.h"

enum node_mark {
    MARK_HIDDEN = 1 << 0,  /* its frame is taken out of every stack */
    MARK_DROPPED = 1 << 1, /* the rows that end here are dropped */
    MARK_SCRATCH = 1 << 2, /* clear between steps */
};

/* Applies --module, --no-inline, --hide-library and the four transforms. */
struct error *transforms_mark(const struct query *query, uint8_t *marks) MUST_CHECK;

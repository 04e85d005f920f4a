/* The rows of a metric that pass one filter, summed by stack and by thread. Queries with that filter share them. */
#pragma once

#include "query/select/row_filter.h"
#include "query/stacks/profile_stacks.h"

struct row_sums {
    struct profile_stacks *stacks;
    size_t users;
    struct weight *before; /* running sums over the trie of `stacks` */
    struct weight *by_thread;
};

/* With one user. */
struct row_sums *row_sums_create(struct profile_stacks *stacks, const struct query_metric *metric,
                                 const struct row_filter *filter);

/* The last user's call frees them. Takes NULL. */
void row_sums_release(struct row_sums *sums);

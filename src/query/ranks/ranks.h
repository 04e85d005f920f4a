/* Cost by MPI rank, in a merge of the ranks' profiles. A thread's rank is its label `rank`. */
#pragma once

#include "query/select/query.h"

struct rank {
    uint64_t number;
    string_id host;
    int64_t total;
    int64_t in_mpi; /* the part of `total` under MPI's functions, which spin while they wait */
};

struct rank_table {
    VECTOR(struct rank) ranks; /* by number: those whose rows the selection picks, even if transforms drop them all */
    uint32_t *rank_of_thread;  /* an index into `ranks`, plus 1; 0 for a thread of no rank */
    size_t host_count;
};

/* Without `in_mpi`, which takes a pass over the rows. With fewer than two ranks, the table is empty. */
void query_ranks(const struct query *query, struct rank_table *table);
void rank_table_measure_mpi(struct rank_table *table, const struct query *query);
void rank_table_deinit(struct rank_table *table);

/* One figure over all ranks. A rank that never ran the function counts, with 0. */
struct rank_spread {
    int64_t least, mean, most;
    uint64_t least_rank, most_rank; /* the first that has it */
};

struct rank_cost {
    struct rank_spread self, total;
};

/* By function. The caller frees it. NULL if the table is empty. */
struct rank_cost *query_rank_costs(const struct query *query, const struct rank_table *table);

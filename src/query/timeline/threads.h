/* Cost by thread, by pool of threads and by process. */
#pragma once

#include "query/select/query.h"

struct thread_cost {
    int64_t total;
    uint64_t samples;
    thread_id thread; /* for a pool or a process, its first */
    uint32_t thread_count;
    const char *name; /* foreign text, or "" if there is none; a pool's is like "worker-*", which --thread takes */
    uint32_t group;   /* for a thread, the index of its pool */
};

/* Each list has only what has selected rows, largest first. A pool is the threads whose names differ only in a number,
 * or not at all; each thread is in one. Names last as long as the table. */
struct thread_table {
    VECTOR(struct thread_cost) threads, pools, processes;
    uint32_t *pool_of_thread; /* an index into `pools`, plus 1; 0 for a thread without rows */
    struct arena names;
};

void query_thread_costs(const struct query *query, struct thread_table *table);
void thread_table_deinit(struct thread_table *table);

/* Puts the rows that are marked as deadlocked together into cycles. For src/query alone. */
#pragma once

#include "query/waits/locks.h"
#include "query/waits/wait_rows.h"

/* One wait, from all its slices. */
struct stuck_wait {
    struct deadlock_link link;
    thread_id holder;
    int64_t start_ns, end_ns;
    size_t earlier; /* the thread's wait before it: an index, plus 1 */
    bool is_taken;
};

/* All zeros has no rows. */
struct deadlock_search {
    VECTOR(struct stuck_wait) waits;
    struct u64_map latest; /* by thread: an index, plus 1 */
};

void deadlock_search_deinit(struct deadlock_search *search);
void deadlock_search_add(struct deadlock_search *search, const struct wait_row *row);

/* Adds each cycle all of whose threads have rows, the earliest first. */
void deadlock_search_finish(struct deadlock_search *search, const struct query *query, struct lock_table *table);

/* The selected rows of `wait`, with what their labels say. */
#pragma once

#include "base/u64_map.h"
#include "query/timeline/threads.h"
#include "query/waits/waits.h"

struct wait_interval {
    int64_t time_ns, wait_ns; /* cut to --time */
    int64_t length_ns;        /* of its wait so far, with earlier slices; for a sum of short waits, their mean */
    uint64_t count;
    thread_id thread;
    stack_id stack;
    labels_id labels;
    const struct wait_facts *facts; /* lasts as long as the reader */
};

struct wait_rows {
    const struct query *query; /* of `wait`; NULL if the profile has none */

    /* Private. */
    struct query *own_query;
    struct row_cursor cursor;
    const struct wait_facts **facts; /* by labels_id */
    struct wait_so_far *slices;      /* by thread */
    struct thread_table threads;
    struct arena arena;
};

void wait_rows_init(struct wait_rows *rows, const struct query *query);
void wait_rows_deinit(struct wait_rows *rows);

/* False after the last row. */
bool wait_rows_next(struct wait_rows *rows, struct wait_interval *row);

/* The pool of a thread that has rows. */
const struct thread_cost *wait_rows_pool(struct wait_rows *rows, thread_id thread);

/* Sums by pairs of ids, to find what weighs most in a group. All zeros is empty. */
struct leader {
    uint32_t id;
    int64_t weight;
};

/* Adds `weight` to the member `id` of `group`, and makes it the group's leader if it is now the heaviest. */
static inline void leader_offer(struct u64_map *sums, uint32_t group, struct leader *leader, uint32_t id,
                                int64_t weight)
{
    int64_t sum = (int64_t)(u64_map_insert(sums, pack_ids(group + 1, id))->value += (uint64_t)weight);
    if (sum >= leader->weight)
        *leader = (struct leader){id, sum};
}

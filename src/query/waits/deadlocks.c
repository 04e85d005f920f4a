#include "query/waits/deadlocks.h"

void deadlock_search_deinit(struct deadlock_search *search)
{
    vector_deinit(&search->waits);
    u64_map_deinit(&search->latest);
}

void deadlock_search_add(struct deadlock_search *search, const struct wait_row *row)
{
    int64_t end_ns = saturating_add(row->time_ns, row->wait_ns);
    struct u64_entry *latest = u64_map_insert(&search->latest, row->thread);
    if (latest->value && search->waits.items[latest->value - 1].end_ns == row->time_ns) {
        search->waits.items[latest->value - 1].end_ns = end_ns;
        return;
    }
    vector_push(&search->waits, (struct stuck_wait){{row->thread, row->facts->lock, row->stack},
                                                    row->facts->holder,
                                                    row->time_ns,
                                                    end_ns,
                                                    (size_t)latest->value});
    latest->value = search->waits.count;
}

/* The wait of `wait`'s holder at the same time, or NULL. */
static struct stuck_wait *find_next(const struct deadlock_search *search, const struct stuck_wait *wait)
{
    const struct u64_entry *latest = u64_map_find(&search->latest, wait->holder);
    for (size_t at = latest ? (size_t)latest->value : 0; at; at = search->waits.items[at - 1].earlier) {
        struct stuck_wait *next = &search->waits.items[at - 1];
        if (next->start_ns < wait->end_ns && next->end_ns > wait->start_ns)
            return next;
    }
    return NULL;
}

static void follow_cycle(const struct deadlock_search *search, struct stuck_wait *first, const struct query *query,
                         struct lock_table *table)
{
    struct deadlock deadlock = {0};
    int64_t start_ns = first->start_ns, end_ns = first->end_ns;
    struct stuck_wait *wait = first;
    for (; wait && !wait->is_taken; wait = find_next(search, wait)) {
        wait->is_taken = true;
        wait->link.place = query_wait_place(query, wait->link.stack);
        vector_push(&deadlock.links, wait->link);
        start_ns = MAX(start_ns, wait->start_ns);
        end_ns = MIN(end_ns, wait->end_ns);
    }
    if (wait != first) {
        vector_deinit(&deadlock.links);
        return;
    }
    deadlock.start_ns = saturating_subtract(start_ns, query->profile->run.start_ns);
    deadlock.duration_ns = MAX(saturating_subtract(end_ns, start_ns), 0);
    vector_push(&table->deadlocks, deadlock);
}

static int compare_deadlocks(const void *left, const void *right)
{
    const struct deadlock *a = left, *b = right;
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->links.items[0].thread, b->links.items[0].thread);
}

void deadlock_search_finish(struct deadlock_search *search, const struct query *query, struct lock_table *table)
{
    vector_for_each (wait, &search->waits)
        if (!wait->is_taken)
            follow_cycle(search, wait, query, table);
    vector_sort(&table->deadlocks, compare_deadlocks);
}

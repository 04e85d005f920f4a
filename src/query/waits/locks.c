#include "query/waits/locks.h"

#include "query/numeric/arrays.h"
#include "query/waits/wait_rows.h"

/* A lock is idle if no more than this share of its waiting is not. */
enum { ACTIVE_PERCENT_OF_IDLE_LOCK = 10 };

struct lock_sums {
    struct lock lock;
    int64_t active_ns;
    struct leader pool;
};

struct lock_ranking {
    struct wait_rows rows;
    VECTOR(struct lock_sums) sums;
    struct u64_map lock_by_key, stack_by_key; /* indexes, plus 1 */
    struct u64_map stack_hashes;
    struct u64_map pool_sums, thread_rows, state_sums;
    frame_vector frames;
};

static void ranking_deinit(struct lock_ranking *ranking)
{
    wait_rows_deinit(&ranking->rows);
    vector_deinit(&ranking->sums);
    vector_deinit(&ranking->frames);
    struct u64_map *maps[] = {&ranking->lock_by_key, &ranking->stack_by_key, &ranking->stack_hashes,
                              &ranking->pool_sums,   &ranking->thread_rows,  &ranking->state_sums};
    for (size_t i = 0; i < ARRAY_COUNT(maps); i++)
        u64_map_deinit(maps[i]);
}

static uint64_t hash_stack(struct lock_ranking *ranking, stack_id stack)
{
    struct u64_entry *hash = u64_map_insert(&ranking->stack_hashes, stack);
    if (!hash->value) {
        query_wait_frames(ranking->rows.query, stack, &ranking->frames);
        vector_for_each (frame, &ranking->frames)
            hash->value = hash_combine(hash->value, pack_ids(frame->function, frame->line));
    }
    return hash->value;
}

/* `list` tells the lists of all locks apart. */
static void add_stack(struct lock_ranking *ranking, lock_stacks *stacks, uint64_t list, const struct wait_interval *row,
                      stack_id stack, string_id state)
{
    uint64_t key = hash_combine(hash_stack(ranking, stack), list);
    struct lock_stack *sum =
        vector_intern(stacks, &ranking->stack_by_key, key, {stack, query_wait_place(ranking->rows.query, stack)});
    sum->wait_ns += row->wait_ns;
    sum->count += row->count;
    if (!state)
        return;
    uint64_t state_ns = u64_map_insert(&ranking->state_sums, hash_combine(key, state))->value += (uint64_t)row->wait_ns;
    if (state_ns >= sum->state_ns) {
        sum->state_ns = state_ns;
        sum->state = state;
    }
}

static void add_row(struct lock_ranking *ranking, const struct wait_interval *row)
{
    const struct wait_facts *facts = row->facts;
    uint64_t key = hash_combine(hash_u64(pack_ids(facts->lock, facts->lock_kind)), facts->lock_address);
    struct lock_sums *sums = vector_intern(&ranking->sums, &ranking->lock_by_key, key,
                                           {{facts->lock, facts->lock_kind, facts->lock_address}});
    uint32_t index = (uint32_t)(sums - ranking->sums.items);
    struct lock *lock = &sums->lock;
    lock->wait_ns += row->wait_ns;
    lock->count += row->count;
    lock->longest_ns = MAX(lock->longest_ns, row->length_ns);
    sums->active_ns += facts->is_idle ? 0 : row->wait_ns;
    lock->thread_count += !u64_map_insert(&ranking->thread_rows, pack_ids(index, row->thread))->value++;

    const struct thread_cost *pool = wait_rows_pool(&ranking->rows, row->thread);
    leader_offer(&ranking->pool_sums, index, &sums->pool, pool->group, row->wait_ns);
    if (!lock->pool || sums->pool.id == pool->group)
        lock->pool = pool->name;

    add_stack(ranking, &lock->waiters, pack_ids(index, 0), row, row->stack, 0);
    if (facts->holder_stack)
        add_stack(ranking, &lock->holders, pack_ids(index, 1), row, facts->holder_stack, facts->holder_state);
}

static int compare_stacks(const void *left, const void *right)
{
    const struct lock_stack *a = left, *b = right;
    return COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(a->stack, b->stack);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *a = left, *b = right;
    int order = COMPARE(a->is_idle, b->is_idle) ?: COMPARE(b->wait_ns, a->wait_ns) ?: COMPARE(a->name, b->name);
    return order ?: COMPARE(a->address, b->address);
}

/* Deadlocks. The recorder marks the rows of each thread of a cycle. Slices are joined into waits, and a cycle is found
 * by going from a wait to the one that its holder was in at the same time, until that leads back to the first. */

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

static void deadlock_search_deinit(struct deadlock_search *search)
{
    vector_deinit(&search->waits);
    u64_map_deinit(&search->latest);
}

static void deadlock_search_add(struct deadlock_search *search, const struct wait_interval *row)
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

/* Adds the cycle, if all of its threads have rows. */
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
    return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->links.items[0].thread, b->links.items[0].thread);
}

void query_locks(const struct query *query, struct lock_table *table)
{
    *table = (struct lock_table){0};
    CLEANUP(ranking_deinit) struct lock_ranking ranking = {0};
    CLEANUP(deadlock_search_deinit) struct deadlock_search search = {0};
    wait_rows_init(&ranking.rows, query);
    for (struct wait_interval row; wait_rows_next(&ranking.rows, &row);) {
        if (row.facts->lock)
            add_row(&ranking, &row);
        if (row.facts->is_deadlocked)
            deadlock_search_add(&search, &row);
    }
    vector_for_each (wait, &search.waits)
        if (!wait->is_taken)
            follow_cycle(&search, wait, query, table);
    vector_sort(&table->deadlocks, compare_deadlocks);

    vector_for_each (sums, &ranking.sums) {
        struct lock *lock = &sums->lock;
        lock->is_idle = sums->active_ns < lock->wait_ns / 100 * ACTIVE_PERCENT_OF_IDLE_LOCK;
        lock->pool = arena_copy(&table->names, slice_from_string(lock->pool));
        vector_sort(&lock->waiters, compare_stacks);
        vector_sort(&lock->holders, compare_stacks);
        vector_push(&table->locks, *lock);
    }
    vector_sort(&table->locks, compare_locks);
}

void lock_table_deinit(struct lock_table *table)
{
    vector_for_each (lock, &table->locks) {
        vector_deinit(&lock->waiters);
        vector_deinit(&lock->holders);
    }
    vector_for_each (deadlock, &table->deadlocks)
        vector_deinit(&deadlock->links);
    vector_deinit(&table->locks);
    vector_deinit(&table->deadlocks);
    arena_deinit(&table->names);
}

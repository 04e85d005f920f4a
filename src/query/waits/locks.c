#include "query/waits/locks.h"

#include "query/waits/deadlocks.h"

/* A lock is idle if no more than this share of its waiting is not. */
enum { ACTIVE_PERCENT_OF_IDLE_LOCK = 10 };

struct lock_sums {
    int64_t active_ns;
    struct leader pool;
};

struct ranking {
    struct wait_rows rows;
    struct lock_table *table;
    VECTOR(struct lock_sums) sums;            /* beside the table's locks */
    struct u64_map lock_by_key, stack_by_key; /* indexes, plus 1 */
    struct u64_map stack_hashes;
    struct u64_map pool_sums, thread_sums, state_sums, best_states;
    wait_frames frames;
};

static void ranking_deinit(struct ranking *ranking)
{
    wait_rows_deinit(&ranking->rows);
    vector_deinit(&ranking->sums);
    vector_deinit(&ranking->frames);
    struct u64_map *maps[] = {&ranking->lock_by_key, &ranking->stack_by_key, &ranking->stack_hashes,
                              &ranking->pool_sums,   &ranking->thread_sums,  &ranking->state_sums,
                              &ranking->best_states};
    for (size_t i = 0; i < ARRAY_COUNT(maps); i++)
        u64_map_deinit(maps[i]);
}

static uint64_t hash_stack(struct ranking *ranking, stack_id stack)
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
static void add_stack(struct ranking *ranking, lock_stacks *stacks, uint64_t list, const struct wait_row *row,
                      stack_id stack, string_id state)
{
    uint64_t key = hash_combine(hash_stack(ranking, stack), list);
    struct u64_entry *entry = u64_map_insert(&ranking->stack_by_key, key);
    if (!entry->value) {
        vector_push(stacks, (struct lock_stack){stack, query_wait_place(ranking->rows.query, stack)});
        entry->value = stacks->count;
    }
    struct lock_stack *sum = &stacks->items[entry->value - 1];
    sum->wait_ns += row->wait_ns;
    sum->count += row->count;
    if (!state)
        return;
    uint64_t state_ns = u64_map_insert(&ranking->state_sums, hash_combine(key, state))->value += (uint64_t)row->wait_ns;
    struct u64_entry *best = u64_map_insert(&ranking->best_states, key);
    if (state_ns >= best->value) {
        best->value = state_ns;
        sum->state = state;
    }
}

static uint32_t find_lock(struct ranking *ranking, const struct wait_facts *facts)
{
    uint64_t key = hash_combine(hash_u64(pack_ids(facts->lock, facts->lock_kind)), facts->lock_address);
    struct u64_entry *entry = u64_map_insert(&ranking->lock_by_key, key);
    if (!entry->value) {
        vector_push(&ranking->table->locks, (struct lock){facts->lock, facts->lock_kind, facts->lock_address});
        vector_push(&ranking->sums, (struct lock_sums){0});
        entry->value = ranking->sums.count;
    }
    return (uint32_t)entry->value - 1;
}

static void add_row(struct ranking *ranking, const struct wait_row *row)
{
    const struct wait_facts *facts = row->facts;
    uint32_t index = find_lock(ranking, facts);
    struct lock *lock = &ranking->table->locks.items[index];
    struct lock_sums *sums = &ranking->sums.items[index];
    lock->wait_ns += row->wait_ns;
    lock->count += row->count;
    lock->longest_ns = MAX(lock->longest_ns, row->length_ns);
    sums->active_ns += facts->is_idle ? 0 : row->wait_ns;
    lock->thread_count += leader_offer(&ranking->thread_sums, index, &(struct leader){0}, row->thread, 0);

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
    return a->wait_ns != b->wait_ns ? COMPARE(b->wait_ns, a->wait_ns) : COMPARE(a->stack, b->stack);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *a = left, *b = right;
    if (a->is_idle != b->is_idle)
        return COMPARE(a->is_idle, b->is_idle);
    if (a->wait_ns != b->wait_ns)
        return COMPARE(b->wait_ns, a->wait_ns);
    return a->name != b->name ? COMPARE(a->name, b->name) : COMPARE(a->address, b->address);
}

void query_locks(const struct query *query, struct lock_table *table)
{
    *table = (struct lock_table){0};
    CLEANUP(ranking_deinit) struct ranking ranking = {.table = table};
    CLEANUP(deadlock_search_deinit) struct deadlock_search search = {0};
    wait_rows_init(&ranking.rows, query);
    for (struct wait_row row; wait_rows_next(&ranking.rows, &row);) {
        if (row.facts->lock)
            add_row(&ranking, &row);
        if (row.facts->is_deadlocked)
            deadlock_search_add(&search, &row);
    }
    deadlock_search_finish(&search, query, table);

    for (size_t i = 0; i < ranking.sums.count; i++) {
        struct lock *lock = &table->locks.items[i];
        lock->is_idle = ranking.sums.items[i].active_ns < lock->wait_ns / 100 * ACTIVE_PERCENT_OF_IDLE_LOCK;
        lock->pool = arena_copy(&table->names, slice_from_string(lock->pool));
        vector_sort(&lock->waiters, compare_stacks);
        vector_sort(&lock->holders, compare_stacks);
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

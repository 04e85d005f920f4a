#include "record/sources/waits/stack_sampler.h"

#include "linux/procfs/procfs.h"

/* A token bucket that fills with time: 2,000 snapshots a second, after a burst of as many. */
#define SNAPSHOT_COST_NS (500 * NS_PER_US)
#define BUDGET_NS NS_PER_SECOND

/* A wait of which no snapshot can be taken is reported from this age on, so that it is written while it lasts. */
#define UNSEEN_AGE_NS (20 * NS_PER_MS)

struct sampling_tick {
    int64_t start_ns, interval_ns;
};

struct chosen_thread {
    uint32_t pid, tid;
    uint64_t generation;
    struct stack_hint stack;
    bool is_denied, is_unknown;
};

static bool needs_snapshot(const struct sched_thread *thread)
{
    return !thread->is_reported && (thread->state == STATE_BLOCKED || thread->state == STATE_UNKNOWN);
}

static void prune_unseen(struct sched_table *table, int64_t now_ns)
{
    size_t kept = 0;
    vector_for_each (tid, &table->unseen) {
        struct sched_thread *thread = sched_table_find(table, *tid);
        if (!thread)
            continue;
        if (thread->is_denied && needs_snapshot(thread) && thread->state == STATE_BLOCKED &&
            now_ns - thread->since_ns >= UNSEEN_AGE_NS)
            sched_table_send_unseen(table, thread, now_ns);
        thread->is_listed_as_unseen = needs_snapshot(thread);
        if (thread->is_listed_as_unseen)
            table->unseen.items[kept++] = *tid;
    }
    table->unseen.count = kept;
}

/* Takes as many as the budget allows, each with the same chance. Returns how many. */
static size_t choose(struct stack_sampler *sampler, int64_t elapsed_ns, struct chosen_thread *chosen,
                     struct sampling_tick *tick)
{
    struct sched_table *table = sampler->table;
    SCHED_TABLE_LOCKED(table);
    int64_t now_ns = sched_table_catch_up(table);
    sampler->spent_ns = MAX(sampler->spent_ns - elapsed_ns, 0);
    if (table->is_paused)
        return 0;
    if (now_ns >= table->sums.due_ns)
        sched_table_send_sums(table, now_ns);
    prune_unseen(table, now_ns);

    u32_vector *unseen = &table->unseen;
    size_t affordable = (size_t)((BUDGET_NS - sampler->spent_ns) / SNAPSHOT_COST_NS);
    size_t wanted = MIN(MIN(unseen->count, (size_t)SNAPSHOTS_PER_TICK), affordable);
    if (!wanted || sched_table_is_crowded(table))
        return 0;
    *tick = (struct sampling_tick){now_ns, elapsed_ns * (int64_t)unseen->count / (int64_t)wanted};
    size_t count = 0;
    for (size_t i = 0; i < wanted; i++) {
        uint32_t *drawn = &unseen->items[i + hash_u64(++sampler->draws) % (unseen->count - i)], tid = *drawn;
        *drawn = unseen->items[i];
        unseen->items[i] = tid;
        const struct sched_thread *thread = sched_table_find(table, tid);
        bool is_unknown = thread->state == STATE_UNKNOWN;
        if (thread->is_denied && !is_unknown)
            continue;
        chosen[count++] =
            (struct chosen_thread){thread->pid, tid, thread->generation, thread->stack, thread->is_denied, is_unknown};

        /* On attaching, every thread gets its snapshot without delay. */
        sampler->spent_ns += is_unknown ? 0 : SNAPSHOT_COST_NS;
    }
    return count;
}

static void sample_thread(struct stack_sampler *sampler, struct chosen_thread *chosen, struct sampling_tick tick)
{
    enum snapshot_outcome outcome =
        chosen->is_denied ? SNAPSHOT_DENIED
                          : thread_snapshot_take(&sampler->snapshot, chosen->pid, chosen->tid, &chosen->stack);
    if (outcome == SNAPSHOT_BLOCKED && chosen->is_unknown)
        thread_snapshot_check_stop(&sampler->snapshot, chosen->pid, chosen->tid);
    bool is_blocked = outcome == SNAPSHOT_BLOCKED || (outcome != SNAPSHOT_RUNNING && chosen->is_unknown &&
                                                      procfs_thread_is_asleep(chosen->pid, chosen->tid));

    struct sched_table *table = sampler->table;
    SCHED_TABLE_LOCKED(table);
    int64_t now_ns = sched_table_catch_up(table);
    struct sched_thread *thread = sched_table_find_unchanged(table, chosen->tid, chosen->generation);
    if (!thread || table->is_paused || thread->is_reported)
        return;
    thread->stack = chosen->stack;
    thread->is_denied = outcome == SNAPSHOT_DENIED;
    table->was_denied |= thread->is_denied;
    if (outcome == SNAPSHOT_BLOCKED) {
        struct snapshot_odds odds = {tick.interval_ns, now_ns - tick.start_ns};
        sched_table_send_snapshot(table, thread, &sampler->snapshot, odds, now_ns);
        mutex_owners_note_wait(sampler->owners, thread, &sampler->snapshot.call);
    } else if (chosen->is_unknown) {
        thread->state = is_blocked ? STATE_BLOCKED : STATE_NOT_BLOCKED;
    } else if (outcome == SNAPSHOT_RUNNING && sampler->samples_short_waits) {
        /* It has been woken, which no record tells, and has no CPU yet. */
        sched_table_change(table, thread, STATE_RUNNABLE, now_ns);
    } else if (outcome == SNAPSHOT_FAILED && now_ns - thread->since_ns >= UNSEEN_AGE_NS) {
        sched_table_send_unseen(table, thread, now_ns);
    }
}

void stack_sampler_tick(struct stack_sampler *sampler, int64_t elapsed_ns)
{
    struct chosen_thread chosen[SNAPSHOTS_PER_TICK];
    struct sampling_tick tick = {0};
    size_t count = choose(sampler, elapsed_ns, chosen, &tick);
    for (size_t i = 0; i < count; i++)
        sample_thread(sampler, &chosen[i], tick);
}

#include "record/sources/waits/mutex_owners.h"

#include "record/sources/waits/calls.h"

/* The waiters are checked at each tick, or less often, so that there is at most one check in this time. */
#define CHECK_COST_NS (200 * NS_PER_US)

/* A mutex may be unlocked by a thread that does not own it, so a cycle has to last. */
#define DEADLOCK_AGE_NS (30 * NS_PER_MS)

#define SAME_TICK_NS (2 * NS_PER_MS)

enum { MAX_CYCLE_LENGTH = 256 };

struct mutex_check {
    uint32_t tid, inner_tid;
    uint64_t generation;
    struct awaited_mutex mutex;
    uint32_t owner;
};

typedef VECTOR(struct mutex_check) check_list;

void mutex_owners_note_wait(struct mutex_owners *owners, struct sched_thread *thread, const struct blocked_call *call)
{
    enum futex_shape shape = futex_shape_of(call);
    if (shape < FUTEX_SHAPE_MUTEX)
        return;
    thread->mutex = (struct awaited_mutex){call->arguments[0], shape == FUTEX_SHAPE_OWNED, futex_has_timeout(call)};
    if (!thread->is_listed_as_waiter)
        vector_push(&owners->waiters, thread->tid);
    thread->is_listed_as_waiter = true;
}

/* The holder, if it has been blocked since before the mutex was read, and so cannot have let go. */
static struct sched_thread *find_stuck_holder(const struct sched_table *table, const struct sched_thread *waiter)
{
    const struct awaited_mutex *mutex = &waiter->mutex;
    return mutex->address && mutex->holder_generation
               ? sched_table_find_unchanged(table, mutex->holder, mutex->holder_generation)
               : NULL;
}

/* When polling, what is known of a thread may be old. */
static bool was_known_at(const struct sched_table *table, const struct sched_thread *thread, int64_t time_ns)
{
    return table->switches.rings || thread->polled_ns >= time_ns;
}

/* Whether an event has told of the wait that the holder was in at the check. */
static bool is_holder_reported(const struct sched_table *table, const struct sched_thread *waiter,
                               const struct sched_thread *holder)
{
    return holder->is_reported && was_known_at(table, holder, waiter->mutex.checked_ns - SAME_TICK_NS);
}

/* The mutexes are read one by one, while threads run. So a link from a waiter to a holder counts only while that holder
 * has stayed blocked since before the reading. Then all the links of a cycle hold at one time. */
static bool is_in_cycle(const struct sched_table *table, const struct sched_thread *first, int64_t now_ns)
{
    const struct sched_thread *thread = first;
    for (int length = 0; length < MAX_CYCLE_LENGTH; length++) {
        int64_t checked_ns = thread->mutex.checked_ns;
        if (thread->mutex.has_timeout || now_ns - thread->since_ns < DEADLOCK_AGE_NS ||
            !was_known_at(table, thread, checked_ns))
            return false;
        thread = find_stuck_holder(table, thread);
        if (!thread || !was_known_at(table, thread, checked_ns))
            return false;
        if (thread == first)
            return true;
    }
    return false;
}

static void send_holder(struct sched_table *table, struct sched_thread *waiter, const struct sched_thread *holder,
                        int64_t now_ns)
{
    struct wait_event event = {WAIT_EVENT_HOLDER, {waiter->pid, waiter->tid, now_ns}, waiter->since_ns};
    if (holder) {
        event.holder.pid = holder->pid;
        event.holder.tid = holder->tid;
        event.holder.state = HOLDER_RUNNING;
        if (holder->state == STATE_RUNNABLE)
            event.holder.state = HOLDER_RUNNABLE;
        else if (holder->state == STATE_BLOCKED && (table->switches.rings || is_holder_reported(table, waiter, holder)))
            event.holder.state = HOLDER_BLOCKED;
        event.holder.is_deadlocked = waiter->mutex.is_deadlocked;
    }
    waiter->mutex.holder_was_reported = holder && is_holder_reported(table, waiter, holder);
    sched_table_send(table, &event);
}

/* Returns whether the mutex has to be read. */
static bool review_waiter(struct sched_table *table, struct sched_thread *waiter, int64_t now_ns)
{
    const struct sched_thread *holder = find_stuck_holder(table, waiter);
    if (!holder)
        return true;
    bool is_deadlocked = is_in_cycle(table, waiter, now_ns);
    if (is_deadlocked != waiter->mutex.is_deadlocked ||
        is_holder_reported(table, waiter, holder) != waiter->mutex.holder_was_reported) {
        waiter->mutex.is_deadlocked = is_deadlocked;
        send_holder(table, waiter, holder, now_ns);
    }
    return false;
}

static int64_t list_checks(struct mutex_owners *owners, check_list *checks)
{
    struct sched_table *table = owners->table;
    SCHED_TABLE_LOCKED(table);
    int64_t now_ns = sched_table_catch_up(table);
    owners->last_wait_ns = now_ns;
    bool is_due = now_ns >= owners->due_ns;
    size_t kept = 0;
    vector_for_each (tid, &owners->waiters) {
        struct sched_thread *waiter = sched_table_find(table, *tid);
        if (waiter)
            waiter->is_listed_as_waiter = waiter->mutex.address;
        if (!waiter || !waiter->is_listed_as_waiter)
            continue;
        owners->waiters.items[kept++] = *tid;
        if (!waiter->mutex.checked_ns || (is_due && review_waiter(table, waiter, now_ns)))
            vector_push(checks, (struct mutex_check){*tid, waiter->inner_tid, waiter->generation, waiter->mutex});
    }
    owners->waiters.count = kept;
    if (is_due)
        owners->due_ns = now_ns + (int64_t)kept * CHECK_COST_NS;
    return now_ns;
}

/* In a container, the mutex has the owner's id as it is in there. */
static struct sched_thread *find_owner(const struct sched_table *table, const struct sched_thread *waiter,
                                       uint32_t owner)
{
    if (!owner || waiter->inner_tid == waiter->tid)
        return sched_table_find(table, owner);
    u64_map_for_each (entry, &table->threads) {
        struct sched_thread *thread = entry->pointer;
        if (thread->pid != waiter->pid)
            continue;
        if (!thread->inner_tid)
            thread->inner_tid = read_inner_tid(thread->tid);
        if (thread->inner_tid == owner)
            return thread;
    }
    return NULL;
}

static void apply_checks(struct sched_table *table, const check_list *checks, int64_t listed_ns)
{
    SCHED_TABLE_LOCKED(table);
    int64_t now_ns = sched_table_catch_up(table);
    vector_for_each (check, checks) {
        struct sched_thread *waiter = sched_table_find_unchanged(table, check->tid, check->generation);
        if (!waiter)
            continue;
        waiter->inner_tid = check->inner_tid;
        const struct sched_thread *holder = find_owner(table, waiter, check->owner);

        /* The kernel hands a mutex that inherits priority to the waiter before that runs. */
        if (holder == waiter && check->mutex.owner_is_in_word)
            holder = NULL;
        bool is_stuck = holder && holder->state == STATE_BLOCKED && holder->since_ns <= listed_ns;
        struct awaited_mutex *mutex = &waiter->mutex;
        bool had_holder = mutex->holder;
        mutex->checked_ns = now_ns;
        mutex->is_deadlocked = false;
        mutex->holder = holder ? holder->tid : 0;
        mutex->holder_generation = is_stuck ? holder->generation : 0;
        if (holder || had_holder)
            send_holder(table, waiter, holder, now_ns);
    }
}

void mutex_owners_tick(struct mutex_owners *owners)
{
    if (!owners->waiters.count)
        return;
    CLEANUP(vector_deinit) check_list checks = {0};
    int64_t listed_ns = list_checks(owners, &checks);
    vector_for_each (check, &checks) {
        check->owner = read_mutex_owner(check->tid, check->mutex.address, check->mutex.owner_is_in_word);
        if (check->owner && !check->inner_tid)
            check->inner_tid = read_inner_tid(check->tid);
    }
    if (checks.count)
        apply_checks(owners->table, &checks, listed_ns);
}

/* Who holds the mutexes that threads wait for, and whether the holders form a cycle. Whether such a futex is a mutex at
 * all is for the ledger to say, from the waiter's stack. */
#include "record/sources/waits/watch_state.h"

/* The waiters are checked in each round, or less often so that a check of one comes no more often than this. */
#define CHECK_COST_NS (200 * NS_PER_US)

/* A mutex may be unlocked by a thread that does not own it, so a cycle has to last. */
#define DEADLOCK_AGE_NS (30 * NS_PER_MS)

#define SAME_ROUND_NS (2 * NS_PER_MS)

enum { MAX_CYCLE_LENGTH = 256 };

struct check {
    uint32_t tid, inner_tid;
    uint64_t serial;
    struct awaited_mutex mutex;
    uint32_t owner;
};

typedef VECTOR(struct check) check_list;

/* The holder, if it has been blocked since before it was found to be that, and so cannot have let go. */
static struct watched_thread *find_stuck_holder(const struct watch *watch, const struct watched_thread *waiter)
{
    const struct awaited_mutex *mutex = &waiter->mutex;
    return mutex->address && mutex->holder_serial ? watch_find_unchanged(watch, mutex->holder, mutex->holder_serial)
                                                  : NULL;
}

/* When polling, what is known of a thread may be old. */
static bool was_known_at(const struct watch *watch, const struct watched_thread *thread, int64_t time_ns)
{
    return watch->rings || thread->polled_ns >= time_ns;
}

/* Whether the ledger has the wait that the holder was in at the check. */
static bool is_placed(const struct watch *watch, const struct watched_thread *waiter,
                      const struct watched_thread *holder)
{
    return holder->is_reported && was_known_at(watch, holder, waiter->mutex.checked_ns - SAME_ROUND_NS);
}

static bool is_in_cycle(const struct watch *watch, const struct watched_thread *first, int64_t now_ns)
{
    const struct watched_thread *thread = first;
    for (int length = 0; length < MAX_CYCLE_LENGTH; length++) {
        int64_t checked_ns = thread->mutex.checked_ns;
        if (thread->mutex.has_timeout || now_ns - thread->since_ns < DEADLOCK_AGE_NS ||
            !was_known_at(watch, thread, checked_ns))
            return false;
        thread = find_stuck_holder(watch, thread);
        if (!thread || !was_known_at(watch, thread, checked_ns))
            return false;
        if (thread == first)
            return true;
    }
    return false;
}

static void send_holder(struct watch *watch, struct watched_thread *waiter, const struct watched_thread *holder,
                        int64_t now_ns)
{
    struct wait_event event = {WAIT_EVENT_HOLDER, {waiter->pid, waiter->tid, now_ns}, waiter->since_ns};
    if (holder) {
        event.holder.pid = holder->pid;
        event.holder.tid = holder->tid;
        event.holder.activity = HOLDER_RUNNING;
        if (holder->activity == ACTIVITY_RUNNABLE)
            event.holder.activity = HOLDER_RUNNABLE;
        else if (holder->activity == ACTIVITY_BLOCKED && (watch->rings || is_placed(watch, waiter, holder)))
            event.holder.activity = HOLDER_BLOCKED;
        event.holder.is_deadlocked = waiter->mutex.is_deadlocked;
    }
    waiter->mutex.holder_was_reported = holder && is_placed(watch, waiter, holder);
    watch_send(watch, &event, SLICE(""), SLICE(""));
}

/* Returns whether the mutex has to be read. */
static bool review_waiter(struct watch *watch, struct watched_thread *waiter, int64_t now_ns)
{
    const struct watched_thread *holder = find_stuck_holder(watch, waiter);
    if (!holder)
        return true;
    bool is_deadlocked = is_in_cycle(watch, waiter, now_ns);
    if (is_deadlocked != waiter->mutex.is_deadlocked ||
        is_placed(watch, waiter, holder) != waiter->mutex.holder_was_reported) {
        waiter->mutex.is_deadlocked = is_deadlocked;
        send_holder(watch, waiter, holder, now_ns);
    }
    return false;
}

static int64_t list_checks(struct watch *watch, check_list *checks)
{
    WATCH_LOCKED(watch);
    if (!watch->lock_waiters.count)
        return 0;
    int64_t now_ns = watch_read_switches(watch);
    watch->last_lock_wait_ns = now_ns;
    bool is_due = now_ns >= watch->holders_due_ns;
    size_t kept = 0;
    vector_for_each (tid, &watch->lock_waiters) {
        struct watched_thread *waiter = watch_find(watch, *tid);
        if (waiter)
            waiter->is_lock_listed = waiter->mutex.address;
        if (!waiter || !waiter->is_lock_listed)
            continue;
        watch->lock_waiters.items[kept++] = *tid;
        if (!waiter->mutex.checked_ns || (is_due && review_waiter(watch, waiter, now_ns)))
            vector_push(checks, (struct check){*tid, waiter->inner_tid, waiter->serial, waiter->mutex});
    }
    watch->lock_waiters.count = kept;
    if (is_due)
        watch->holders_due_ns = now_ns + (int64_t)kept * CHECK_COST_NS;
    return now_ns;
}

/* In a container, the mutex has the owner's id as it is in there. */
static struct watched_thread *find_owner(const struct watch *watch, const struct watched_thread *waiter, uint32_t owner)
{
    if (!owner || waiter->inner_tid == waiter->tid)
        return watch_find(watch, owner);
    u64_map_for_each (entry, &watch->threads) {
        struct watched_thread *thread = entry->pointer;
        if (thread->pid != waiter->pid)
            continue;
        if (!thread->inner_tid)
            thread->inner_tid = look_up_inner_tid(thread->tid);
        if (thread->inner_tid == owner)
            return thread;
    }
    return NULL;
}

static void apply_checks(struct watch *watch, const check_list *checks, int64_t listed_ns)
{
    WATCH_LOCKED(watch);
    int64_t now_ns = watch_read_switches(watch);
    vector_for_each (check, checks) {
        struct watched_thread *waiter = watch_find_unchanged(watch, check->tid, check->serial);
        if (!waiter)
            continue;
        waiter->inner_tid = check->inner_tid;
        const struct watched_thread *holder = find_owner(watch, waiter, check->owner);

        /* The kernel hands a mutex that inherits priority to the waiter before that runs. */
        if (holder == waiter && check->mutex.owner_is_in_word)
            holder = NULL;
        bool is_stuck = holder && holder->activity == ACTIVITY_BLOCKED && holder->since_ns <= listed_ns;
        struct awaited_mutex *mutex = &waiter->mutex;
        bool had_holder = mutex->holder;
        mutex->checked_ns = now_ns;
        mutex->is_deadlocked = false;
        mutex->holder = holder ? holder->tid : 0;
        mutex->holder_serial = is_stuck ? holder->serial : 0;
        if (holder || had_holder)
            send_holder(watch, waiter, holder, now_ns);
    }
}

void watch_holder_round(struct watch *watch)
{
    CLEANUP(vector_deinit) check_list checks = {0};
    int64_t listed_ns = list_checks(watch, &checks);
    vector_for_each (check, &checks) {
        check->owner = look_at_mutex(check->tid, check->mutex.address, check->mutex.owner_is_in_word);
        if (check->owner && !check->inner_tid)
            check->inner_tid = look_up_inner_tid(check->tid);
    }
    if (checks.count)
        apply_checks(watch, &checks, listed_ns);
}

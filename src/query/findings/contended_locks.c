/* Locks that threads wait for, or spin on. */
#include "query/findings/rule.h"
#include "query/waits/locks.h"

/* A lock's waits, as a share of the elapsed time. */
#define LEAST_OF_ELAPSED 0.1

/* CPU time in lock functions, and in their paths for a lock that is taken. */
#define LEAST_LOCKING_SHARE 0.15
#define LEAST_CONTENTION_SHARE 0.03

/* Of a lock's waits: a holder's place with less explains too little. */
#define LEAST_HOLDER_SHARE 0.1

enum { MOST_LOCKS = 3, MOST_LINKS = 4 };

static void say_place(const struct draft *draft, struct buffer *out, const char *lead, struct wait_place place)
{
    draft_say_known_site(draft, out, (struct code_site){place.function ?: place.callee, place.file, place.line}, "%s",
                         lead);
}

static void report_deadlock(const struct finding_context *context, const struct deadlock *deadlock)
{
    const struct profile *profile = context->profile;
    size_t count = deadlock->links.count;
    struct draft draft = draft_for_wait(context, FINDING_LOCK, deadlock->duration_ns, deadlock->links.items[0].place);
    /* Nothing matters more than a program that will never end. */
    draft.finding.stake = 1;
    if (count == 1)
        buffer_append_string(&draft.text, "Deadlock: a thread has waited for a lock that it holds");
    else
        buffer_printf(&draft.text, "Deadlock: %zu threads have waited for each other's locks", count);
    buffer_printf(&draft.text, " for %s", format_duration(deadlock->duration_ns).text);
    for (size_t i = 0; i < MIN(count, (size_t)MOST_LINKS); i++) {
        const struct deadlock_link *link = &deadlock->links.items[i];
        buffer_printf(&draft.evidence, "%s%s wants %s", i ? "; " : "",
                      profile_text(profile, profile->threads.items[link->thread].name),
                      profile_text(profile, link->lock));
        say_place(&draft, &draft.evidence, " in ", link->place);
    }
    draft_next_report(&draft, "--view locks", 0);
    draft_submit(&draft, count == 1 ? "Release it before the call that takes it again"
                                    : "Take the locks in one order everywhere, or all at once");
}

static bool is_in_deadlock(const struct lock_table *table, const struct lock *lock)
{
    vector_for_each (deadlock, &table->deadlocks)
        vector_for_each (link, &deadlock->links)
            if (link->lock == lock->name && deadlock->duration_ns >= lock->longest_ns / 2)
                return true;
    return false;
}

/* Returns the advice. */
static const char *say_holder(struct draft *draft, const struct lock *lock)
{
    static const struct {
        const char *states, *words, *advice;
    } table[] = {
        {"sleep", "sleeps", "Release the lock before sleeping"},
        {"io poll", "waits for I/O", "Do the I/O outside the lock, on a copy of the data"},
        {"lock condition join", "waits for another thread", "Do not wait for one thing while holding another"},
        {"preempted", "loses its CPU", "Hold it for less time, and run no more threads than there are cores"},
    };
    const char *advice = "Do less while holding it, or split it so that threads take different locks";
    const struct lock_stack *holder = lock->holders.items;
    if (!lock->holders.count || (double)holder->wait_ns < LEAST_HOLDER_SHARE * (double)lock->wait_ns ||
        !holder->place.function) {
        buffer_printf(&draft->evidence, "%s wait%s, the longest %s", format_count(lock->count).text,
                      lock->count == 1 ? "" : "s", format_duration(lock->longest_ns).text);
        return advice;
    }
    say_place(draft, &draft->evidence, "Held by ", holder->place);
    for (size_t i = 0; i < ARRAY_COUNT(table); i++) {
        if (name_is_among(profile_slice(draft->context->profile, holder->state), table[i].states)) {
            buffer_printf(&draft->evidence, ", which %s while holding it", table[i].words);
            return table[i].advice;
        }
    }
    return advice;
}

static bool has_one_pool(const struct finding_context *context, const struct lock *lock)
{
    vector_for_each (site, &context->waits.active)
        if (site->facts.lock == lock->name && strcmp(site->pool, lock->pool) != 0)
            return lock->thread_count < 2 || !lock->pool[0];
    return true;
}

static void report_lock(const struct finding_context *context, const struct lock *lock)
{
    struct wait_place place = lock->waiters.count ? lock->waiters.items[0].place : (struct wait_place){0};
    struct draft draft = draft_for_wait(context, FINDING_LOCK, lock->wait_ns, place);
    if (has_one_pool(context, lock))
        draft_say_threads(&draft.text, lock->pool, lock->thread_count);
    else
        buffer_printf(&draft.text, "%s threads, mostly %s,", format_count(lock->thread_count).text, lock->pool);
    buffer_printf(&draft.text, " waited %s%s for %s", context->waits.is_estimated ? "about " : "",
                  format_duration(lock->wait_ns).text, profile_text(context->profile, lock->name));
    say_place(&draft, &draft.text, ", in ", place);
    const char *advice = say_holder(&draft, lock);
    draft_next_report(&draft, "--view locks", 0);
    draft_submit(&draft, advice);
}

/* One line may wait for many locks that are each small: a table's buckets, or a semaphore for each process. */
static bool find_waiting_place(const struct finding_context *context)
{
    vector_for_each (site, &context->waits.active) {
        if (site->facts.class != WAIT_LOCK || !finding_is_long(context, site->wait_ns, LEAST_OF_ELAPSED))
            continue;
        struct draft draft = draft_for_wait(context, FINDING_LOCK, site->wait_ns, site->place);
        draft_say_threads(&draft.text, site->pool, site->thread_count);
        buffer_printf(&draft.text, " waited %s for several locks", format_duration(site->wait_ns).text);
        say_place(&draft, &draft.text, ", in ", site->place);
        buffer_printf(&draft.evidence, "%s waits, the longest %s", format_count(site->count).text,
                      format_duration(site->longest_ns).text);
        draft_next_report(&draft, "--view tree --where wait=lock", 0);
        draft_submit(&draft, "See which callers wait, and do less while holding what they wait for");
        return true;
    }
    return false;
}

/* Returns whether it found any. */
static bool find_waited_locks(const struct finding_context *context)
{
    CLEANUP(lock_table_deinit) struct lock_table table;
    query_locks(context->query, &table);
    size_t count = 0;
    vector_for_each (deadlock, &table.deadlocks)
        if (deadlock->links.count && count++ < MOST_LOCKS)
            report_deadlock(context, deadlock);
    vector_for_each (lock, &table.locks)
        if (!lock->is_idle && finding_is_long(context, lock->wait_ns, LEAST_OF_ELAPSED) &&
            !is_in_deadlock(&table, lock) && count++ < MOST_LOCKS)
            report_lock(context, lock);
    return count || find_waiting_place(context);
}

/* Waits too short to be inspected, and those in an import, show only as CPU time. */
static void find_spinning(const struct finding_context *context)
{
    const struct weight *by_cause = context->attribution.by_cause;
    int64_t value = by_cause[CAUSE_LOCKING].value + by_cause[CAUSE_CONTENTION].value;
    if (!finding_is_large(context, value, LEAST_LOCKING_SHARE) ||
        !finding_is_large(context, by_cause[CAUSE_CONTENTION].value, LEAST_CONTENTION_SHARE))
        return;
    struct charge_sum sum =
        attribution_sum(&context->attribution, CAUSE_BIT(CAUSE_LOCKING) | CAUSE_BIT(CAUSE_CONTENTION), 0, 0);
    struct draft draft = draft_for_share(context, FINDING_LOCK, value, sum.top.site, " is taking and releasing locks");
    draft_say_top_site(&draft, &draft.text, value, sum.top);
    buffer_printf(&draft.evidence, "%s is because another thread wants the same lock",
                  draft_share(&draft, by_cause[CAUSE_CONTENTION].value).text);
    draft_next_report(&draft, "--view callers", (function_id)sum.calls[0].key);
    draft_submit(&draft, "Take it less often: gather changes in each thread, or use atomics");
}

void find_contended_locks(const struct finding_context *context)
{
    if (!context->wait || !find_waited_locks(context))
        find_spinning(context);
}

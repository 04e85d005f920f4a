/* One round of looks, at the threads that the switch records show to be in a wait that has not been seen yet. */
#include "linux/procfs/procfs.h"
#include "record/sources/waits/watch_state.h"

/* Each look spends this much credit, which accrues with time: so 2,000 a second, after a burst of as many. */
#define LOOK_COST_NS (500 * NS_PER_US)
#define MAX_CREDIT_NS NS_PER_SECOND

/* A wait that may not be looked at is reported from this age on, so that it is written while it lasts. */
#define UNSEEN_AGE_NS (20 * NS_PER_MS)

struct round {
    int64_t start_ns, interval_ns;
};

struct choice {
    uint32_t pid, tid;
    uint64_t serial;
    struct stack_hint stack;
    bool is_denied, is_unknown;
};

static bool needs_look(const struct watched_thread *thread)
{
    return !thread->is_reported && (thread->activity == ACTIVITY_BLOCKED || thread->activity == ACTIVITY_UNKNOWN);
}

static void prune_unseen(struct watch *watch, int64_t now_ns)
{
    size_t kept = 0;
    vector_for_each (tid, &watch->unseen) {
        struct watched_thread *thread = watch_find(watch, *tid);
        if (!thread)
            continue;
        if (thread->is_denied && needs_look(thread) && thread->activity == ACTIVITY_BLOCKED &&
            now_ns - thread->since_ns >= UNSEEN_AGE_NS)
            watch_send_unseen(watch, thread, now_ns);
        thread->is_unseen_listed = needs_look(thread);
        if (thread->is_unseen_listed)
            watch->unseen.items[kept++] = *tid;
    }
    watch->unseen.count = kept;
}

/* Takes as many as the credit allows, each with the same chance. Returns how many. */
static size_t choose(struct watch *watch, int64_t elapsed_ns, struct choice *choices, struct round *round)
{
    WATCH_LOCKED(watch);
    int64_t now_ns = watch_read_switches(watch);
    watch->look_credit_ns = MIN(watch->look_credit_ns + elapsed_ns, MAX_CREDIT_NS);
    if (watch->is_paused)
        return 0;
    if (now_ns >= watch->sums_due_ns)
        watch_send_sums(watch, now_ns);
    prune_unseen(watch, now_ns);

    u32_vector *unseen = &watch->unseen;
    size_t wanted = MIN(MIN(unseen->count, (size_t)LOOKS_PER_ROUND), (size_t)(watch->look_credit_ns / LOOK_COST_NS));
    if (!wanted || watch_outbox_is_crowded(watch))
        return 0;
    *round = (struct round){now_ns, elapsed_ns * (int64_t)unseen->count / (int64_t)wanted};
    size_t count = 0;
    for (size_t i = 0; i < wanted; i++) {
        uint32_t *drawn = &unseen->items[i + watch_random(watch) % (unseen->count - i)], tid = *drawn;
        *drawn = unseen->items[i];
        unseen->items[i] = tid;
        const struct watched_thread *thread = watch_find(watch, tid);
        bool is_unknown = thread->activity == ACTIVITY_UNKNOWN;
        if (thread->is_denied && !is_unknown)
            continue;
        choices[count++] =
            (struct choice){thread->pid, tid, thread->serial, thread->stack, thread->is_denied, is_unknown};

        /* On attaching, every thread is looked at without delay. */
        watch->look_credit_ns -= is_unknown ? 0 : LOOK_COST_NS;
    }
    return count;
}

static void look_at_choice(struct watch *watch, struct choice *choice, struct round round)
{
    enum look_outcome outcome =
        choice->is_denied ? LOOK_DENIED : look_at_thread(&watch->look, choice->pid, choice->tid, &choice->stack);
    if (outcome == LOOK_BLOCKED && choice->is_unknown)
        look_for_stop(&watch->look, choice->pid, choice->tid);
    bool is_blocked = outcome == LOOK_BLOCKED || (outcome != LOOK_RUNNING && choice->is_unknown &&
                                                  procfs_thread_is_asleep(choice->pid, choice->tid));

    WATCH_LOCKED(watch);
    int64_t now_ns = watch_read_switches(watch);
    struct watched_thread *thread = watch_find_unchanged(watch, choice->tid, choice->serial);
    if (!thread || watch->is_paused || thread->is_reported)
        return;
    thread->stack = choice->stack;
    thread->is_denied = outcome == LOOK_DENIED;
    watch->troubles.was_denied |= thread->is_denied;
    if (outcome == LOOK_BLOCKED) {
        watch_send_look(watch, thread, (struct look_odds){round.interval_ns, now_ns - round.start_ns}, now_ns);
    } else if (choice->is_unknown) {
        thread->activity = is_blocked ? ACTIVITY_BLOCKED : ACTIVITY_READY;
    } else if (outcome == LOOK_RUNNING && watch->looks_for_short_waits) {
        /* It has been woken, which no record tells, and has no CPU yet. */
        watch_change(watch, thread, ACTIVITY_RUNNABLE, now_ns);
    } else if (outcome == LOOK_FAILED && now_ns - thread->since_ns >= UNSEEN_AGE_NS) {
        watch_send_unseen(watch, thread, now_ns);
    }
}

void watch_look_round(struct watch *watch, int64_t elapsed_ns)
{
    struct choice choices[LOOKS_PER_ROUND];
    struct round round = {0};
    size_t count = choose(watch, elapsed_ns, choices, &round);
    for (size_t i = 0; i < count; i++)
        look_at_choice(watch, &choices[i], round);
}

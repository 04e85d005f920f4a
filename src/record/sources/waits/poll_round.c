/* Waits without switch records. The scheduler counts each thread's time on a CPU and ready for one, and the rest of its
 * life was spent blocked. Where in the time between two polls a wait began or ended is a guess. */
#include "base/clock.h"
#include "linux/procfs/procfs.h"
#include "record/sources/waits/watch_state.h"

enum { POLLS_PER_ROUND = 16 };

struct poll {
    uint32_t pid, tid;
    uint64_t serial;
    struct stack_hint stack;
    struct schedule_counts before, counts;
    bool was_blocked;

    int64_t time_ns, duration_ns;
    bool is_readable, is_blocked;
    enum look_outcome outcome;
};

static bool read_counts(struct watch *watch, const struct poll *poll, struct schedule_counts *counts)
{
    char text[96];
    ssize_t size = task_files_read(&watch->count_files, "schedstat", poll->pid, poll->tid, text, sizeof text);
    struct slice rest = slice_trim((struct slice){text, (size_t)MAX(size, 0)}), word;
    uint64_t numbers[3];
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
        if (!slice_split(&rest, ' ', &word) || !slice_to_u64(word, 10, &numbers[i]))
            return false;
    *counts = (struct schedule_counts){(int64_t)numbers[0], (int64_t)numbers[1], numbers[2]};
    return counts->runs;
}

static bool is_same_wait(const struct poll *poll)
{
    return poll->was_blocked && poll->counts.runs == poll->before.runs;
}

static void read_thread(struct watch *watch, struct poll *poll)
{
    poll->is_readable = read_counts(watch, poll, &poll->counts);
    poll->time_ns = clock_now_ns();
    if (!poll->is_readable || is_same_wait(poll))
        return;
    poll->outcome = look_at_thread(&watch->look, poll->pid, poll->tid, &poll->stack);
    struct schedule_counts after;
    poll->is_blocked = (poll->outcome == LOOK_BLOCKED ||
                        (poll->outcome == LOOK_DENIED && procfs_thread_is_asleep(poll->pid, poll->tid))) &&
                       read_counts(watch, poll, &after) && after.runs == poll->counts.runs &&
                       after.cpu_ns == poll->counts.cpu_ns;
    poll->duration_ns = clock_now_ns() - poll->time_ns;
}

/* The counters of a thread that is not blocked lag behind, so its balance is paid out only when it is seen to be. */
static void account(struct watch *watch, struct watched_thread *thread, const struct poll *poll)
{
    int64_t elapsed_ns = poll->time_ns - thread->polled_ns, last_ns = thread->polled_ns;
    int64_t runnable_ns = MAX(poll->counts.runnable_ns - poll->before.runnable_ns, 0);
    uint64_t runs = poll->counts.runs - poll->before.runs;
    thread->blocked_balance_ns += elapsed_ns - (poll->counts.cpu_ns - poll->before.cpu_ns) - runnable_ns;
    thread->counts = poll->counts;
    thread->polled_ns = poll->time_ns;
    if (runnable_ns)
        watch_add_to_sum(watch, thread, &thread->preempted, last_ns, (struct wait_sum){runnable_ns, runs});

    /* A wait comes before each run, and perhaps one goes on. They get equal parts. */
    uint64_t ended = poll->was_blocked || poll->is_blocked ? runs : 0, waits = ended + poll->is_blocked;
    int64_t part_ns = waits ? MIN(MAX(thread->blocked_balance_ns, 0), elapsed_ns) / (int64_t)waits : 0;
    if (poll->was_blocked) {
        watch_change(watch, thread, ACTIVITY_RUNNING, last_ns + part_ns);
        thread->blocked_balance_ns -= part_ns;
        ended -= MIN(ended, 1);
    }
    if (!poll->is_blocked)
        return;
    if (!ended)
        part_ns = MIN(MAX(thread->blocked_balance_ns, 0), poll->time_ns - thread->since_ns);
    thread->blocked_balance_ns -= part_ns;
    if (thread->blocked_balance_ns > 0) {
        watch_add_to_sum(watch, thread, &thread->blocked, last_ns,
                         (struct wait_sum){thread->blocked_balance_ns, ended});
        thread->blocked_balance_ns = 0;
    }
    watch_change(watch, thread, ACTIVITY_BLOCKED, poll->time_ns - part_ns);
    if (poll->outcome == LOOK_BLOCKED)
        watch_send_look(watch, thread, (struct look_odds){elapsed_ns, poll->duration_ns}, poll->time_ns);
    else
        watch_send_unseen(watch, thread, poll->time_ns);
}

static bool take_turn(struct watch *watch, struct poll *poll)
{
    WATCH_LOCKED(watch);
    u32_vector *polled = &watch->polled;
    while (polled->count && !watch->is_paused && !watch_outbox_is_crowded(watch)) {
        watch->next_polled %= polled->count;
        const struct watched_thread *thread = watch_find(watch, polled->items[watch->next_polled]);
        if (thread) {
            watch->next_polled++;
            *poll = (struct poll){thread->pid,   thread->tid,    thread->serial,
                                  thread->stack, thread->counts, .was_blocked = thread->is_reported};
            return true;
        }
        uint32_t last = vector_pop(polled);
        polled->items[watch->next_polled] = last;
    }
    return false;
}

static void apply_poll(struct watch *watch, const struct poll *poll)
{
    WATCH_LOCKED(watch);
    struct watched_thread *thread = watch_find_unchanged(watch, poll->tid, poll->serial);
    if (!thread || !poll->is_readable || watch->is_paused)
        return;
    thread->stack = poll->stack;
    watch->troubles.was_denied |= poll->outcome == LOOK_DENIED;
    if (is_same_wait(poll)) {
        thread->polled_ns = poll->time_ns;
    } else if (thread->activity == ACTIVITY_UNKNOWN) {
        /* Its counters hold time from before a pause or an exec. */
        thread->counts = poll->counts;
        thread->polled_ns = poll->time_ns;
        thread->blocked_balance_ns = 0;
        thread->activity = ACTIVITY_RUNNING;
        if (poll->is_blocked && poll->outcome == LOOK_BLOCKED)
            watch_send_look(watch, thread, (struct look_odds){0}, poll->time_ns);
    } else {
        account(watch, thread, poll);
    }
}

static size_t begin_round(struct watch *watch)
{
    WATCH_LOCKED(watch);
    watch_send_sums(watch, clock_now_ns());
    return MIN(watch->polled.count, (size_t)POLLS_PER_ROUND);
}

void watch_poll_round(struct watch *watch)
{
    struct poll poll;
    for (size_t left = begin_round(watch); left && take_turn(watch, &poll); left--) {
        read_thread(watch, &poll);
        apply_poll(watch, &poll);
    }
}

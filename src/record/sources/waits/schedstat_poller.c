/* The scheduler counts a thread's time on a CPU, its time ready for one, and its runs. The rest of the time between two
 * polls was spent blocked, so the totals are right, while the waits in them are a guess:
 *
 * - A thread is blocked if /proc says so and its counters are the same before and after. Until its count of runs
 *   changes, it is in that same wait, and needs no new snapshot.
 * - A wait comes before each run, and perhaps one goes on. They get equal parts of the blocked time. The first part
 *   ends the wait that the last poll saw, the last begins the one that this poll sees, and the rest are summed.
 * - The counters of a thread that is not blocked lag behind, which looks like blocked time. So the rest is carried over
 *   until the thread is seen to be blocked. */
#include "record/sources/waits/schedstat_poller.h"

#include "base/clock.h"
#include "linux/procfs/procfs.h"

enum { POLLS_PER_TICK = 16 };

struct thread_poll {
    uint32_t pid, tid;
    uint64_t generation;
    struct stack_hint stack;
    struct schedstat before, counts;
    bool was_blocked;

    int64_t time_ns, duration_ns;
    bool is_readable, is_blocked;
    enum snapshot_outcome outcome;
};

void schedstat_poller_deinit(struct schedstat_poller *poller)
{
    vector_deinit(&poller->tids);
    task_files_deinit(&poller->files);
    thread_snapshot_deinit(&poller->snapshot);
}

void schedstat_poller_follow(struct schedstat_poller *poller, struct task_moment thread, bool is_exec)
{
    struct sched_table *table = poller->table;
    SCHED_TABLE_LOCKED(table);
    if (!sched_table_find(table, thread.tid))
        vector_push(&poller->tids, thread.tid);
    if (is_exec)
        sched_table_remove_process(table, thread.pid, thread.time_ns);
    else
        sched_table_remove(table, thread.tid, thread.time_ns);
    sched_table_add(table, thread, is_exec || table->is_paused ? STATE_UNKNOWN : STATE_RUNNING);
}

static bool read_counts(struct schedstat_poller *poller, const struct thread_poll *poll, struct schedstat *counts)
{
    char text[96];
    ssize_t size = task_files_read(&poller->files, "schedstat", poll->pid, poll->tid, text, sizeof text);
    struct slice rest = slice_trim((struct slice){text, (size_t)MAX(size, 0)}), word;
    uint64_t numbers[3];
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
        if (!slice_split(&rest, ' ', &word) || !slice_to_u64(word, 10, &numbers[i]))
            return false;
    *counts = (struct schedstat){(int64_t)numbers[0], (int64_t)numbers[1], numbers[2]};
    return counts->runs;
}

static bool is_same_wait(const struct thread_poll *poll)
{
    return poll->was_blocked && poll->counts.runs == poll->before.runs;
}

static void read_thread(struct schedstat_poller *poller, struct thread_poll *poll)
{
    poll->is_readable = read_counts(poller, poll, &poll->counts);
    poll->time_ns = clock_now_ns();
    if (!poll->is_readable || is_same_wait(poll))
        return;
    poll->outcome = thread_snapshot_take(&poller->snapshot, poll->pid, poll->tid, &poll->stack);
    struct schedstat after;
    poll->is_blocked = (poll->outcome == SNAPSHOT_BLOCKED ||
                        (poll->outcome == SNAPSHOT_DENIED && procfs_thread_is_asleep(poll->pid, poll->tid))) &&
                       read_counts(poller, poll, &after) && after.runs == poll->counts.runs &&
                       after.cpu_ns == poll->counts.cpu_ns;
    poll->duration_ns = clock_now_ns() - poll->time_ns;
}

static void send_snapshot(struct schedstat_poller *poller, struct sched_thread *thread, struct snapshot_odds odds,
                          int64_t now_ns)
{
    sched_table_send_snapshot(poller->table, thread, &poller->snapshot, odds, now_ns);
    mutex_owners_note_wait(poller->owners, thread, &poller->snapshot.call);
}

static void estimate_waits(struct schedstat_poller *poller, struct sched_thread *thread, const struct thread_poll *poll)
{
    struct sched_table *table = poller->table;
    int64_t elapsed_ns = poll->time_ns - thread->polled_ns, last_ns = thread->polled_ns;
    int64_t runnable_ns = MAX(poll->counts.runnable_ns - poll->before.runnable_ns, 0);
    uint64_t runs = poll->counts.runs - poll->before.runs;
    thread->unreported_ns += elapsed_ns - (poll->counts.cpu_ns - poll->before.cpu_ns) - runnable_ns;
    thread->counts = poll->counts;
    thread->polled_ns = poll->time_ns;
    if (runnable_ns)
        sched_table_add_to_sum(table, thread, &thread->preempted, last_ns, (struct wait_sum){runnable_ns, runs});

    uint64_t ended = poll->was_blocked || poll->is_blocked ? runs : 0, waits = ended + poll->is_blocked;
    int64_t part_ns = waits ? MIN(MAX(thread->unreported_ns, 0), elapsed_ns) / (int64_t)waits : 0;
    if (poll->was_blocked) {
        sched_table_change(table, thread, STATE_RUNNING, last_ns + part_ns);
        thread->unreported_ns -= part_ns;
        ended -= MIN(ended, 1);
    }
    if (!poll->is_blocked)
        return;
    if (!ended)
        part_ns = MIN(MAX(thread->unreported_ns, 0), poll->time_ns - thread->since_ns);
    thread->unreported_ns -= part_ns;
    if (thread->unreported_ns > 0) {
        sched_table_add_to_sum(table, thread, &thread->blocked, last_ns,
                               (struct wait_sum){thread->unreported_ns, ended});
        thread->unreported_ns = 0;
    }
    sched_table_change(table, thread, STATE_BLOCKED, poll->time_ns - part_ns);
    if (poll->outcome == SNAPSHOT_BLOCKED)
        send_snapshot(poller, thread, (struct snapshot_odds){elapsed_ns, poll->duration_ns}, poll->time_ns);
    else
        sched_table_send_unseen(table, thread, poll->time_ns);
}

static bool choose_next(struct schedstat_poller *poller, struct thread_poll *poll)
{
    struct sched_table *table = poller->table;
    SCHED_TABLE_LOCKED(table);
    u32_vector *tids = &poller->tids;
    while (tids->count && !table->is_paused && !sched_table_is_crowded(table)) {
        poller->next %= tids->count;
        const struct sched_thread *thread = sched_table_find(table, tids->items[poller->next]);
        if (thread) {
            poller->next++;
            *poll = (struct thread_poll){thread->pid,   thread->tid,    thread->generation,
                                         thread->stack, thread->counts, .was_blocked = thread->is_reported};
            return true;
        }
        uint32_t last = vector_pop(tids);
        tids->items[poller->next] = last;
    }
    return false;
}

static void apply_poll(struct schedstat_poller *poller, const struct thread_poll *poll)
{
    struct sched_table *table = poller->table;
    SCHED_TABLE_LOCKED(table);
    struct sched_thread *thread = sched_table_find_unchanged(table, poll->tid, poll->generation);
    if (!thread || !poll->is_readable || table->is_paused)
        return;
    thread->stack = poll->stack;
    table->was_denied |= poll->outcome == SNAPSHOT_DENIED;
    if (is_same_wait(poll)) {
        thread->polled_ns = poll->time_ns;
    } else if (thread->state == STATE_UNKNOWN) {
        /* Its counters hold time from before a pause or an exec. */
        thread->counts = poll->counts;
        thread->polled_ns = poll->time_ns;
        thread->unreported_ns = 0;
        thread->state = STATE_RUNNING;
        if (poll->is_blocked && poll->outcome == SNAPSHOT_BLOCKED)
            send_snapshot(poller, thread, (struct snapshot_odds){0}, poll->time_ns);
    } else {
        estimate_waits(poller, thread, poll);
    }
}

static size_t begin_tick(struct schedstat_poller *poller)
{
    SCHED_TABLE_LOCKED(poller->table);
    sched_table_send_sums(poller->table, clock_now_ns());
    return MIN(poller->tids.count, (size_t)POLLS_PER_TICK);
}

void schedstat_poller_tick(struct schedstat_poller *poller)
{
    struct thread_poll poll;
    for (size_t left = begin_tick(poller); left && choose_next(poller, &poll); left--) {
        read_thread(poller, &poll);
        apply_poll(poller, &poll);
    }
}

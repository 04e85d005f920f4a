/* Each thread's activity, and the events that its changes give. */
#include "record/sources/waits/calls.h"
#include "record/sources/waits/watch_state.h"

/* Sums are sent this often, or less so that all threads together send no more than one in SUM_COST_NS. */
#define SUMS_INTERVAL_NS (10 * LONG_WAIT_NS)
#define SUM_COST_NS (200 * NS_PER_US)

/* A look takes about the first. The usual pace sees all waits that are longer than the second, and any pace the third.
 */
#define SHORTEST_VISIBLE_NS (25 * NS_PER_US)
#define USUALLY_SEEN_NS (5 * NS_PER_MS)
#define SURELY_SEEN_NS (15 * NS_PER_MS)

/* Short waits are sent one by one at up to one in the first, with savings of up to the second. */
#define ITEM_COST_NS (20 * NS_PER_US)
#define ITEM_SAVINGS_NS NS_PER_SECOND

static void send_plain(struct watch *watch, const struct watched_thread *thread, enum wait_event_type type,
                       int64_t time_ns)
{
    struct wait_event event = {type, {thread->pid, thread->tid, time_ns}, thread->since_ns};
    watch_send(watch, &event, SLICE(""), SLICE(""));
}

/* They get the time of the thread's last switch, which comes before its exit or exec. */
static void send_sums(struct watch *watch, struct watched_thread *thread)
{
    if (!thread->sums_start_ns)
        return;
    struct wait_event event = {WAIT_EVENT_SUMS,
                               {thread->pid, thread->tid, thread->since_ns},
                               thread->sums_start_ns,
                               .sums = {thread->blocked, thread->preempted}};
    watch_send(watch, &event, SLICE(""), SLICE(""));
    thread->blocked = thread->preempted = (struct wait_sum){0};
    thread->sums_start_ns = 0;
}

void watch_add_to_sum(struct watch *watch, struct watched_thread *thread, struct wait_sum *sum, int64_t start_ns,
                      struct wait_sum more)
{
    if (!thread->sums_start_ns) {
        thread->sums_start_ns = start_ns;
        vector_push(&watch->summed, thread->tid);
    }
    sum->total_ns += more.total_ns;
    sum->count += more.count;
}

void watch_send_sums(struct watch *watch, int64_t now_ns)
{
    vector_for_each (tid, &watch->summed) {
        struct watched_thread *thread = watch_find(watch, *tid);
        if (thread)
            send_sums(watch, thread);
    }
    int64_t interval_ns = MAX(SUMS_INTERVAL_NS, (int64_t)watch->summed.count * SUM_COST_NS);
    watch->sums_due_ns = now_ns + interval_ns;
    watch->long_wait_ns = interval_ns / (SUMS_INTERVAL_NS / LONG_WAIT_NS);
    watch->summed.count = 0;
}

/* A sum would spread a wait over the zones around it. */
static bool may_itemize(struct watch *watch, int64_t time_ns)
{
    if (!watch->itemizes || !__atomic_load_n(watch->itemizes, __ATOMIC_RELAXED) || watch->itemized_until_ns > time_ns)
        return false;
    watch->itemized_until_ns = MAX(watch->itemized_until_ns, time_ns - ITEM_SAVINGS_NS) + ITEM_COST_NS;
    return true;
}

static void end_wait(struct watch *watch, struct watched_thread *thread, int64_t time_ns)
{
    bool is_blocked = thread->activity == ACTIVITY_BLOCKED;
    int64_t length_ns = time_ns - thread->since_ns;
    if (is_blocked && length_ns >= SHORTEST_VISIBLE_NS && length_ns < SURELY_SEEN_NS) {
        watch->missed_waits_ns += length_ns < USUALLY_SEEN_NS ? length_ns : 0;
        watch->last_brief_wait_ns = time_ns;
    }
    if (thread->is_reported || length_ns >= watch->long_wait_ns || (length_ns > 0 && may_itemize(watch, time_ns)))
        send_plain(watch, thread, is_blocked ? WAIT_EVENT_END : WAIT_EVENT_PREEMPTED, time_ns);
    else if (length_ns > 0)
        watch_add_to_sum(watch, thread, is_blocked ? &thread->blocked : &thread->preempted, thread->since_ns,
                         (struct wait_sum){length_ns, 1});
}

void watch_change(struct watch *watch, struct watched_thread *thread, enum activity activity, int64_t time_ns)
{
    time_ns = MAX(time_ns, thread->since_ns);
    if (thread->activity >= ACTIVITY_RUNNABLE && !watch->is_paused)
        end_wait(watch, thread, time_ns);
    thread->activity = activity;
    thread->since_ns = time_ns;
    thread->serial = ++watch->last_serial;
    thread->is_reported = false;
    thread->mutex.address = 0;
    if ((activity == ACTIVITY_BLOCKED || activity == ACTIVITY_UNKNOWN) && !thread->is_unseen_listed && watch->rings) {
        thread->is_unseen_listed = true;
        vector_push(&watch->unseen, thread->tid);
    }
}

struct watched_thread *watch_add_thread(struct watch *watch, struct task_moment at, enum activity activity)
{
    struct watched_thread *thread = memory_new(struct watched_thread);
    *thread = (struct watched_thread){at.pid, at.tid, .polled_ns = at.time_ns};
    u64_map_insert(&watch->threads, at.tid)->pointer = thread;
    watch_change(watch, thread, activity, at.time_ns);
    return thread;
}

void watch_remove_thread(struct watch *watch, struct watched_thread *thread, int64_t time_ns)
{
    send_sums(watch, thread);
    watch_change(watch, thread, ACTIVITY_RUNNING, time_ns);
    send_sums(watch, thread);
    send_plain(watch, thread, WAIT_EVENT_GONE, thread->since_ns);
    u64_map_remove(&watch->threads, thread->tid);
    memory_free(thread);
}

void watch_remove_process(struct watch *watch, uint32_t pid, int64_t time_ns)
{
    CLEANUP(vector_deinit) u32_vector tids = {0};
    u64_map_for_each (entry, &watch->threads)
        if (((const struct watched_thread *)entry->pointer)->pid == pid)
            vector_push(&tids, (uint32_t)entry->key);
    vector_for_each (tid, &tids)
        watch_remove_thread(watch, watch_find(watch, *tid), time_ns);
}

void watch_cut_all(struct watch *watch, int64_t time_ns, bool forget_activities)
{
    u64_map_for_each (entry, &watch->threads) {
        struct watched_thread *thread = entry->pointer;
        watch_change(watch, thread, forget_activities ? ACTIVITY_UNKNOWN : thread->activity, time_ns);
    }
    watch_send_sums(watch, time_ns);
}

static void begin_report(struct watch *watch, struct watched_thread *thread)
{
    send_sums(watch, thread);
    thread->activity = ACTIVITY_BLOCKED;
    thread->is_reported = true;
}

void watch_send_unseen(struct watch *watch, struct watched_thread *thread, int64_t now_ns)
{
    begin_report(watch, thread);
    send_plain(watch, thread, WAIT_EVENT_UNSEEN, now_ns);
}

void watch_send_look(struct watch *watch, struct watched_thread *thread, struct look_odds odds, int64_t now_ns)
{
    const struct look *look = &watch->look;
    begin_report(watch, thread);
    struct wait_event event = {
        WAIT_EVENT_LOOK,
        {thread->pid, thread->tid, now_ns},
        thread->since_ns,
        .look = {look->call, look->sp, look->pc, (uint32_t)look->stack.size, (uint32_t)look->path.size, odds},
    };
    enum futex_shape shape = futex_shape_of(&look->call);
    watch_send(watch, &event, buffer_slice(&look->stack), buffer_slice(&look->path));

    if (shape < FUTEX_SHAPE_MUTEX)
        return;
    thread->mutex =
        (struct awaited_mutex){look->call.arguments[0], shape == FUTEX_SHAPE_OWNED, futex_has_timeout(&look->call)};
    if (!thread->is_lock_listed)
        vector_push(&watch->lock_waiters, thread->tid);
    thread->is_lock_listed = true;
}

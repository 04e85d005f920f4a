#include "record/sources/waits/sched_table.h"

#include <unistd.h>

#include "base/clock.h"

/* Shorter waits are summed, unless a snapshot has caught them. The limit grows with the interval of the sums. */
#define LONG_WAIT_NS NS_PER_MS

/* Sums are sent this often, or less often, so that all threads together send at most one in SUM_COST_NS. */
#define SUMS_INTERVAL_NS (10 * LONG_WAIT_NS)
#define SUM_COST_NS (200 * NS_PER_US)

#define SHORTEST_VISIBLE_NS (25 * NS_PER_US) /* about as long as a snapshot takes */
#define USUALLY_SEEN_NS (5 * NS_PER_MS)      /* the monitor's usual rate catches every longer wait */
#define SURELY_SEEN_NS (15 * NS_PER_MS)      /* and so does its slow rate */

/* A token bucket for the short waits that are sent one by one: 50,000 a second, after a burst of as many. */
#define SHORT_WAIT_COST_NS (20 * NS_PER_US)
#define SHORT_WAIT_BURST_NS NS_PER_SECOND

/* Reading /proc takes time in which more records are lost. */
#define RECOVERY_INTERVAL_NS (250 * NS_PER_MS)

/* Bytes in the queue of events. */
enum { CROWDED_SIZE = 16 << 20, FULL_SIZE = 64 << 20 };

void sched_table_init(struct sched_table *table, bool paused)
{
    int64_t now_ns = clock_now_ns();
    *table = (struct sched_table){.is_paused = paused,
                                  .family.start_ns = now_ns,
                                  .sums.long_wait_ns = LONG_WAIT_NS,
                                  .last_brief_wait_ns = now_ns};
    pthread_mutex_init(&table->lock, NULL);
}

void sched_table_deinit(struct sched_table *table)
{
    u64_map_for_each (entry, &table->threads)
        memory_free(entry->pointer);
    u64_map_deinit(&table->threads);
    descendants_deinit(&table->family);
    vector_deinit(&table->unseen);
    vector_deinit(&table->sums.tids);
    ring_merge_deinit(&table->switches);
    buffer_deinit(&table->events);
    pthread_mutex_destroy(&table->lock);
}

struct sched_thread *sched_table_find_unchanged(const struct sched_table *table, uint32_t tid, uint64_t generation)
{
    struct sched_thread *thread = sched_table_find(table, tid);
    return thread && thread->generation == generation ? thread : NULL;
}

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

/* `first` and `second` follow the event. */
static void queue_event(struct sched_table *table, const struct wait_event *event, struct slice first,
                        struct slice second)
{
    struct buffer *events = &table->events;
    if (events->size >= FULL_SIZE) {
        table->has_lost_records = true;
        return;
    }
    buffer_append(events, event, sizeof *event);
    buffer_append_slice(events, first);
    buffer_append_slice(events, second);
    buffer_append_repeated(events, 0, padded(events->size) - events->size);
}

void sched_table_send(struct sched_table *table, const struct wait_event *event)
{
    queue_event(table, event, SLICE(""), SLICE(""));
}

bool sched_table_is_crowded(const struct sched_table *table)
{
    return table->events.size >= CROWDED_SIZE;
}

void sched_table_drain(struct sched_table *table, struct collector *collector, const struct feed *feed)
{
    size_t at = 0;
    while (at < table->events.size) {
        const struct wait_event *event = (const void *)(table->events.data + at);
        size_t size = sizeof *event;
        if (event->type == WAIT_EVENT_SNAPSHOT)
            size += (size_t)event->snapshot.stack_size + event->snapshot.path_size;
        void *copy = collector_reserve(collector, feed, event->at.time_ns, size);
        if (!copy)
            break;
        memcpy(copy, event, size);
        at += padded(size);
    }
    if (at)
        buffer_consume(&table->events, at);
}

static void send_plain(struct sched_table *table, const struct sched_thread *thread, enum wait_event_type type,
                       int64_t time_ns)
{
    sched_table_send(table, &(struct wait_event){type, {thread->pid, thread->tid, time_ns}, thread->since_ns});
}

/* They get the time of the thread's last switch, which comes before its exit or exec. */
static void send_sums(struct sched_table *table, struct sched_thread *thread)
{
    if (!thread->sums_start_ns)
        return;
    struct wait_event event = {WAIT_EVENT_SUMS,
                               {thread->pid, thread->tid, thread->since_ns},
                               thread->sums_start_ns,
                               .sums = {thread->blocked, thread->preempted}};
    sched_table_send(table, &event);
    thread->blocked = thread->preempted = (struct wait_sum){0};
    thread->sums_start_ns = 0;
}

void sched_table_add_to_sum(struct sched_table *table, struct sched_thread *thread, struct wait_sum *sum,
                            int64_t start_ns, struct wait_sum more)
{
    if (!thread->sums_start_ns) {
        thread->sums_start_ns = start_ns;
        vector_push(&table->sums.tids, thread->tid);
    }
    sum->total_ns += more.total_ns;
    sum->count += more.count;
}

void sched_table_send_sums(struct sched_table *table, int64_t now_ns)
{
    vector_for_each (tid, &table->sums.tids) {
        struct sched_thread *thread = sched_table_find(table, *tid);
        if (thread)
            send_sums(table, thread);
    }
    int64_t interval_ns = MAX(SUMS_INTERVAL_NS, (int64_t)table->sums.tids.count * SUM_COST_NS);
    table->sums.due_ns = now_ns + interval_ns;
    table->sums.long_wait_ns = interval_ns / (SUMS_INTERVAL_NS / LONG_WAIT_NS);
    table->sums.tids.count = 0;
}

/* A sum would spread a wait over the zones around it. */
static bool may_send_short_wait(struct sched_table *table, int64_t time_ns)
{
    if (!table->sums.wants_detail || !__atomic_load_n(table->sums.wants_detail, __ATOMIC_RELAXED) ||
        table->sums.limited_until_ns > time_ns)
        return false;
    table->sums.limited_until_ns =
        MAX(table->sums.limited_until_ns, time_ns - SHORT_WAIT_BURST_NS) + SHORT_WAIT_COST_NS;
    return true;
}

static void end_wait(struct sched_table *table, struct sched_thread *thread, int64_t time_ns)
{
    bool is_blocked = thread->state == STATE_BLOCKED;
    int64_t length_ns = time_ns - thread->since_ns;
    if (is_blocked && length_ns >= SHORTEST_VISIBLE_NS && length_ns < SURELY_SEEN_NS) {
        table->missed_waits_ns += length_ns < USUALLY_SEEN_NS ? length_ns : 0;
        table->last_brief_wait_ns = time_ns;
    }
    if (thread->is_reported || length_ns >= table->sums.long_wait_ns ||
        (length_ns > 0 && may_send_short_wait(table, time_ns)))
        send_plain(table, thread, is_blocked ? WAIT_EVENT_END : WAIT_EVENT_PREEMPTED, time_ns);
    else if (length_ns > 0)
        sched_table_add_to_sum(table, thread, is_blocked ? &thread->blocked : &thread->preempted, thread->since_ns,
                               (struct wait_sum){length_ns, 1});
}

void sched_table_change(struct sched_table *table, struct sched_thread *thread, enum sched_state state, int64_t time_ns)
{
    time_ns = MAX(time_ns, thread->since_ns);
    if (thread->state >= STATE_RUNNABLE && !table->is_paused)
        end_wait(table, thread, time_ns);
    thread->state = state;
    thread->since_ns = time_ns;
    thread->generation = ++table->last_generation;
    thread->is_reported = false;
    thread->mutex.address = 0;
    if ((state == STATE_BLOCKED || state == STATE_UNKNOWN) && !thread->is_listed_as_unseen && table->switches.rings) {
        thread->is_listed_as_unseen = true;
        vector_push(&table->unseen, thread->tid);
    }
}

struct sched_thread *sched_table_add(struct sched_table *table, struct task_moment at, enum sched_state state)
{
    struct sched_thread *thread = memory_new(struct sched_thread);
    *thread = (struct sched_thread){at.pid, at.tid, .polled_ns = at.time_ns};
    u64_map_insert(&table->threads, at.tid)->pointer = thread;
    if (table->switches.rings && table->switches.rings->has_strangers)
        descendants_add(&table->family, at.pid, at.time_ns);
    sched_table_change(table, thread, state, at.time_ns);
    return thread;
}

/* The sums go out before the change too, while they still get the time of the thread's last switch. */
void sched_table_remove(struct sched_table *table, uint32_t tid, int64_t time_ns)
{
    struct sched_thread *thread = sched_table_find(table, tid);
    if (!thread)
        return;
    send_sums(table, thread);
    sched_table_change(table, thread, STATE_RUNNING, time_ns);
    send_sums(table, thread);
    send_plain(table, thread, WAIT_EVENT_GONE, thread->since_ns);
    u64_map_remove(&table->threads, thread->tid);
    memory_free(thread);
}

void sched_table_remove_process(struct sched_table *table, uint32_t pid, int64_t time_ns)
{
    CLEANUP(vector_deinit) u32_vector tids = {0};
    u64_map_for_each (entry, &table->threads)
        if (((const struct sched_thread *)entry->pointer)->pid == pid)
            vector_push(&tids, (uint32_t)entry->key);
    vector_for_each (tid, &tids)
        sched_table_remove(table, *tid, time_ns);
}

void sched_table_split_waits(struct sched_table *table, int64_t time_ns, bool forget_states)
{
    u64_map_for_each (entry, &table->threads) {
        struct sched_thread *thread = entry->pointer;
        sched_table_change(table, thread, forget_states ? STATE_UNKNOWN : thread->state, time_ns);
    }
    sched_table_send_sums(table, time_ns);
}

static void begin_report(struct sched_table *table, struct sched_thread *thread)
{
    send_sums(table, thread);
    thread->state = STATE_BLOCKED;
    thread->is_reported = true;
}

void sched_table_send_unseen(struct sched_table *table, struct sched_thread *thread, int64_t now_ns)
{
    begin_report(table, thread);
    send_plain(table, thread, WAIT_EVENT_UNSEEN, now_ns);
}

void sched_table_send_snapshot(struct sched_table *table, struct sched_thread *thread,
                               const struct thread_snapshot *snapshot, struct snapshot_odds odds, int64_t now_ns)
{
    begin_report(table, thread);
    struct slice stack = buffer_slice(&snapshot->stack), path = buffer_slice(&snapshot->path);
    struct wait_event event = {
        WAIT_EVENT_SNAPSHOT,
        {thread->pid, thread->tid, now_ns},
        thread->since_ns,
        .snapshot = {snapshot->call, snapshot->sp, snapshot->pc, (uint32_t)stack.size, (uint32_t)path.size, odds},
    };
    queue_event(table, &event, stack, path);
}

static uint32_t parent_in_fork(const struct ring_record *record)
{
    return (uint32_t)(ring_record_word(record, sizeof record->header) >> 32);
}

/* A switch out says whether the thread was preempted, and else it has blocked. The wait lasts up to its next switch in:
 * no record tells of the wake-up between them. If a switch in comes first, the thread has waited ever since its state
 * became unknown.
 *
 * A thread that was born while we attached may write each record twice. The second changes nothing. */
static void take_switch(struct sched_table *table, struct sched_thread *thread, uint16_t flags, int64_t time_ns)
{
    if (!(flags & PERF_RECORD_MISC_SWITCH_OUT)) {
        if (thread->state < STATE_RUNNING)
            thread->state = thread->state == STATE_NOT_BLOCKED ? STATE_RUNNABLE : STATE_BLOCKED;
        sched_table_change(table, thread, STATE_RUNNING, time_ns);
    } else if (thread->state <= STATE_RUNNING) {
        sched_table_change(table, thread, flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? STATE_RUNNABLE : STATE_BLOCKED,
                           time_ns);
    }
}

static void note_loss(struct sched_table *table, int64_t time_ns)
{
    table->has_lost_records = true;
    table->may_lack_births = table->switches.rings->has_strangers;
    sched_table_split_waits(table, time_ns, true);
}

static void take_record(void *context, const struct ring_record *record, int64_t time_ns)
{
    struct sched_table *table = context;
    uint32_t type = record->header.type;
    if (type == PERF_RECORD_LOST) {
        note_loss(table, time_ns);
        return;
    }
    struct task_moment at = ring_record_subject(record, time_ns);
    if (table->switches.rings->has_strangers && !descendants_follow(&table->family, type, at, parent_in_fork(record)))
        return;
    struct sched_thread *thread = sched_table_find(table, at.tid);
    if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
        /* Unless a birth was lost, the only thread that is not listed is a command that is yet to call exec. */
        if (!thread && table->has_lost_records && type == PERF_RECORD_SWITCH)
            thread = sched_table_add(table, at, STATE_RUNNING);
        if (thread)
            take_switch(table, thread, record->header.misc, time_ns);
    } else if (type == PERF_RECORD_FORK && !thread && parent_in_fork(record) != (uint32_t)getpid()) {
        /* Our own fork is a command, which counts from its exec. */
        sched_table_add(table, at, STATE_RUNNABLE);
    } else if (type == PERF_RECORD_EXIT) {
        sched_table_remove(table, at.tid, time_ns);
    } else if (type == PERF_RECORD_COMM && (record->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
        sched_table_remove_process(table, at.pid, time_ns);
        sched_table_add(table, at, STATE_RUNNING);
        sched_table_send(table, &(struct wait_event){WAIT_EVENT_EXEC, at});
    }
}

static void recover_births(struct sched_table *table, int64_t now_ns)
{
    table->may_lack_births = false;
    CLEANUP(vector_deinit) task_moments found = {0};
    descendants_recover(&table->family, &found);
    vector_for_each (at, &found)
        if (!sched_table_find(table, at->tid))
            sched_table_add(table, (struct task_moment){at->pid, at->tid, now_ns}, STATE_UNKNOWN);
}

int64_t sched_table_catch_up(struct sched_table *table)
{
    int64_t now_ns = clock_now_ns();

    /* The kernel tells of a loss only with the ring's next record, which may never come. */
    if (table->switches.rings && !ring_merge_read(&table->switches, now_ns, take_record, table))
        note_loss(table, now_ns);
    if (table->may_lack_births && now_ns - table->family.recovered_ns >= RECOVERY_INTERVAL_NS)
        recover_births(table, now_ns);
    return now_ns;
}

/* A wait's events come in this order: a snapshot opens it and gives it a stack, checks of its mutex give it holders,
 * and its end closes it. An open wait is written in slices: now and then, so that a hung program's file shows it, and
 * whenever its holder changes. A wait that ends unopened has only a length, as have the sums of short ones. Such time
 * goes to the stacks of the waits that were seen (struct weighted_wait).
 *
 * BPF adds the moment of the wake-up, which splits a wait into time blocked and time without a CPU, and the waker. For
 * a sample of the waits it has the stacks of both threads. These arrive by other rings, with the time of the wake-up,
 * and also for waits that are only summed. So they are kept in the thread's account, and count for the wait that ends
 * next only if that time lies within it. */
#include "record/sources/waits/accounting.h"

#include <sys/syscall.h>

#include "linux/procfs/procfs.h"
#include "profile/builder.h"
#include "record/sources/waits/row_queue.h"

/* Open waits are written this often, or less often, so that all together give at most one row in SLICE_COST_NS. */
#define SLICE_INTERVAL_NS (200 * NS_PER_MS)
#define SLICE_COST_NS (2 * NS_PER_MS)

/* A longer wait has a stack unless something went wrong. */
#define SHORT_WAIT_NS (20 * NS_PER_MS)

#define MAPPINGS_INTERVAL_NS (50 * NS_PER_MS)

/* Any wake-up takes about this long, so less is not worth a row. */
#define SHORTEST_DELAY_NS (20 * NS_PER_US)

/* Chance gives now too much weight and now too little, so what is left is kept for a while. */
enum { MAX_WEIGHTED = 64 };
#define WEIGHT_LIFE_NS NS_PER_SECOND

/* Stacks for one thread's short waits. Their sum is known, but only some are seen, each with a chance in proportion to
 * its length. One that is seen therefore gets a weight, the time of the like waits that were not, as a sample of CPU
 * time stands for a period. Weights take time out of the sum, and never add any. The rest keeps FRAME_SHORT_WAITS. */
struct weighted_wait {
    struct pending_wait wait;
    int64_t weight_ns; /* what it has not taken yet */
};

struct wait_account {
    /* The wait that goes on. Its row is the part that is not written yet, and has no value. */
    bool is_open;
    struct pending_wait current;
    int64_t start_ns;
    struct snapshot_odds odds;
    int64_t holder_since_ns, holder_seen_ns; /* the first and the latest check that found it */
    uint32_t holder_tid;

    /* From BPF, and perhaps about an earlier wait, which ended without an event: their times tell. */
    int64_t woken_ns;
    thread_id waker;
    struct holding releaser;
    struct pending_wait sampled; /* a value of 0 for none */
    int64_t sampled_weight_ns;

    int64_t last_end_ns;
    VECTOR(struct weighted_wait) short_waits;

    int64_t cpu_sample_ns;
    stack_id cpu_sample_stack;
};

struct wait_accounting {
    struct profile *profile;
    struct tracker *tracker;
    struct row_queue rows;
    struct u64_map accounts;    /* by tid */
    int64_t sampling_period_ns; /* 0 without BPF */
    int64_t slices_due_ns;
    int64_t handovers_ns[256]; /* when a wait for a lock last ended, by a hash of its address */
    bool is_estimated, awaits_command;
    struct task_moment mappings_read; /* the last time, without switch records */
};

struct wait_accounting *wait_accounting_create(struct profile *profile, struct tracker *tracker, bool is_estimated)
{
    struct wait_accounting *waits = memory_new(struct wait_accounting);
    *waits = (struct wait_accounting){profile, tracker, .is_estimated = is_estimated};
    row_queue_init(&waits->rows, profile, is_estimated ? METRIC_ESTIMATED : 0);
    return waits;
}

static void destroy_account(struct wait_account *account)
{
    vector_deinit(&account->short_waits);
    memory_free(account);
}

void wait_accounting_destroy(struct wait_accounting *waits)
{
    u64_map_for_each (entry, &waits->accounts)
        destroy_account(entry->pointer);
    u64_map_deinit(&waits->accounts);
    row_queue_deinit(&waits->rows);
    memory_free(waits);
}

/* NULL if it has none. */
static struct wait_account *find_account(const struct wait_accounting *waits, uint32_t tid)
{
    const struct u64_entry *entry = u64_map_find(&waits->accounts, tid);
    return entry ? entry->pointer : NULL;
}

static int64_t *handover_time(struct wait_accounting *waits, const struct wait_cause *cause)
{
    return &waits->handovers_ns[hash_u64(cause->call.arguments[0]) % ARRAY_COUNT(waits->handovers_ns)];
}

static struct wait_account *account_of(struct wait_accounting *waits, uint32_t tid)
{
    struct u64_entry *entry = u64_map_insert(&waits->accounts, tid);
    if (!entry->pointer)
        entry->pointer = memory_new(struct wait_account);
    return entry->pointer;
}

/* For time of which only the length is known. */
static struct pending_wait wait_under(struct wait_accounting *waits, stack_id parent, const char *frame, struct row row)
{
    stack_id stack =
        profile_intern_stack(waits->profile, parent, profile_intern_synthetic_frame(waits->profile, frame));
    return (struct pending_wait){row, .cause = {stack, {SYSCALL_NONE}}};
}

static void write_preempted(struct wait_accounting *waits, stack_id parent, struct row row)
{
    if (row.value <= 0)
        return;
    struct pending_wait wait = wait_under(waits, parent, FRAME_PREEMPTED, row);
    wait.is_preempted = true;
    row_queue_add(&waits->rows, &wait);
}

/* How much waiting a wait stands for, if a snapshot caught it: its length over its chance of being caught. One that
 * lasted barely longer than taking the snapshot must not outweigh the rest. */
static int64_t snapshot_weight(struct snapshot_odds odds, int64_t length_ns)
{
    const double least_visible_share = 0.25;
    double visible_share = 1 - (double)odds.duration_ns / (double)MAX(length_ns, 1);
    return (int64_t)((double)odds.interval_ns / MAX(visible_share, least_visible_share));
}

/* `seen` stands for `weight_ns` of other waits. */
static void add_seen(struct wait_account *account, const struct pending_wait *seen, int64_t weight_ns)
{
    if (weight_ns <= 0 || seen->row.value <= 0)
        return;
    vector_remove(&account->short_waits, 0, account->short_waits.count == MAX_WEIGHTED);
    vector_push(&account->short_waits, (struct weighted_wait){*seen, weight_ns});
}

/* The time goes under the stacks of the waits that were seen, as far as their weights go. */
static void write_unseen(struct wait_accounting *waits, struct wait_account *account, struct row row)
{
    if (row.value <= 0)
        return;
    const char *frame = row.samples == 1 && row.value > SHORT_WAIT_NS ? FRAME_UNSEEN_WAITS : FRAME_SHORT_WAITS;
    struct pending_wait unseen = wait_under(waits, 0, frame, row);
    struct row *rest = &unseen.row;
    size_t done = 0;
    for (; done < account->short_waits.count && rest->value > 0; done++) {
        struct weighted_wait *seen = &account->short_waits.items[done];
        if (rest->time_ns - seen->wait.row.time_ns > WEIGHT_LIFE_NS)
            continue;

        /* It stands for as many waits like itself as fit. */
        struct pending_wait part = seen->wait;
        int64_t part_ns = MIN(seen->weight_ns, rest->value), each_ns = part.row.value;
        part.row = (struct row){rest->time_ns, rest->thread, .value = part_ns,
                                .samples = (uint64_t)((part_ns + each_ns / 2) / each_ns)};
        row_queue_add(&waits->rows, &part);
        rest->time_ns += part_ns;
        rest->value -= part_ns;
        rest->samples -= MIN(rest->samples, part.row.samples);
        seen->weight_ns -= part_ns;
        if (seen->weight_ns)
            break;
    }
    vector_remove(&account->short_waits, 0, done);
    row_queue_add(&waits->rows, &unseen);
}

/* The timer engine learns a process's mappings with its samples, and one that only waits has none. */
static stack_id find_stack(struct wait_accounting *waits, struct task_moment at, const struct sample *sample)
{
    struct tracked_stack found = tracker_stack(waits->tracker, at, sample);
    struct task_moment last = waits->mappings_read;
    if (!waits->is_estimated || !found.truncated || found.reason != TRUNCATION_NO_MAPPING ||
        (at.pid == last.pid && at.time_ns - last.time_ns < MAPPINGS_INTERVAL_NS))
        return found.stack;
    waits->mappings_read = at;
    tracker_read_mappings(waits->tracker, at);
    return tracker_stack(waits->tracker, at, sample).stack;
}

static struct wait_cause find_cause(struct wait_accounting *waits, struct task_moment at,
                                    const struct blocked_call *call, const struct sample *sample, struct slice path)
{
    struct sample blocked = *sample;
    blocked.is_in_exec = call->number == SYS_execve || call->number == SYS_execveat;
    return (struct wait_cause){
        find_stack(waits, at, &blocked),
        *call,
        profile_intern(waits->profile, path),
        futex_shape_of(call) ? tracker_variable(waits->tracker, at.pid, call->arguments[0]) : NULL,
    };
}

/* The timer engine may not have heard of a thread's new name either. */
static void follow_name(struct wait_accounting *waits, struct task_moment at)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice name = procfs_read(&storage, "/proc/%u/task/%u/comm", at.pid, at.tid);
    if (name.size)
        tracker_rename(waits->tracker, at, name);
}

static void open_wait(struct wait_accounting *waits, struct wait_account *account, const struct wait_event *event,
                      struct slice extra)
{
    struct row row = {event->start_ns, tracker_thread(waits->tracker, event->at), .samples = 1};
    account->is_open = true;
    account->start_ns = event->start_ns;
    account->odds = (struct snapshot_odds){0};
    account->holder_seen_ns = 0;
    account->holder_tid = 0;
    if (waits->is_estimated)
        follow_name(waits, event->at);
    if (event->type == WAIT_EVENT_UNSEEN) {
        account->current = wait_under(waits, 0, FRAME_UNSEEN_WAITS, row);
        return;
    }
    struct stack_segment segment = {event->snapshot.sp, extra.data, event->snapshot.stack_size};
    struct sample sample = {.segments = &segment, .segment_count = 1};
    registers_set(&sample.registers, NATIVE_CPU->sp, event->snapshot.sp);
    registers_set(&sample.registers, NATIVE_CPU->pc, event->snapshot.pc);
    account->current = (struct pending_wait){row, .cause = find_cause(waits, event->at, &event->snapshot.call, &sample,
                                                                      slice_skip(extra, event->snapshot.stack_size))};
    if (!waits->sampling_period_ns)
        account->odds = event->snapshot.odds;
}

/* Writes the open wait up to `time_ns`. */
static void write_slice(struct wait_accounting *waits, struct wait_account *account, int64_t time_ns)
{
    struct row *row = &account->current.row;
    if (time_ns <= row->time_ns)
        return;
    row->value = time_ns - row->time_ns;
    row_queue_add(&waits->rows, &account->current);
    *row = (struct row){time_ns, row->thread};
}

void wait_accounting_note_sample(struct wait_accounting *waits, struct task_moment at, stack_id stack)
{
    struct wait_account *account = find_account(waits, at.tid);
    if (account) {
        account->cpu_sample_ns = at.time_ns;
        account->cpu_sample_stack = stack;
    }
}

/* At the end of a wait: gives the holder a stack, if it has none and was sampled between the last check and then. */
static void complete_holder(const struct wait_accounting *waits, struct wait_account *account)
{
    struct holding *holding = &account->current.holding;
    const struct wait_account *holder = account->holder_tid ? find_account(waits, account->holder_tid) : NULL;
    if (!holder || holding->cause.stack || holding->state != HOLDER_RUNNING || waits->is_estimated)
        return;
    bool had_let_go = account->woken_ns > account->start_ns &&
                      (holder->cpu_sample_ns >= account->woken_ns || account->waker != holding->thread);
    if (holder->cpu_sample_ns >= account->holder_seen_ns && !had_let_go)
        holding->cause.stack = holder->cpu_sample_stack;
}

/* Where the holder of a mutex is while another thread waits for it. A blocked holder is in a wait of its own. A running
 * one is where its samples of CPU time find it, if they were taken while it is known to have held the mutex. */
static struct holding find_holding(struct wait_accounting *waits, const struct wait_account *account,
                                   const struct wait_event *event)
{
    struct holding holding = {.cause.call.number = SYSCALL_NONE};
    if (!event->holder.tid)
        return holding;
    struct task_moment at = {event->holder.pid, event->holder.tid, event->at.time_ns};
    holding.thread = tracker_thread(waits->tracker, at);
    holding.state = event->holder.state;
    holding.is_deadlocked = event->holder.is_deadlocked;

    /* The first holder that is seen has held the lock since the wait began, unless it has changed hands. */
    const struct wait_account *holder = account_of(waits, at.tid);
    int64_t held_since_ns = !account->holder_seen_ns        ? account->start_ns
                            : account->holder_tid == at.tid ? account->holder_since_ns
                                                            : at.time_ns;
    held_since_ns = MAX(held_since_ns, *handover_time(waits, &account->current.cause));

    /* Short of a deadlock, a holder that seems to wait for the same lock has left that wait unnoticed. */
    bool is_stale = holder->current.cause.call.arguments[0] == account->current.cause.call.arguments[0] &&
                    !holding.is_deadlocked && !holder->current.holding.is_deadlocked;
    if (holding.state == HOLDER_BLOCKED && holder->is_open && !is_stale)
        holding.cause = holder->current.cause;
    else if (holding.state != HOLDER_BLOCKED && holder->cpu_sample_ns >= held_since_ns)
        holding.cause.stack = holder->cpu_sample_stack;
    return holding;
}

static void take_holder(struct wait_accounting *waits, struct wait_account *account, const struct wait_event *event)
{
    if (!account->is_open || account->woken_ns > account->start_ns)
        return;
    struct holding now = find_holding(waits, account, event), *before = &account->current.holding;
    bool is_same_holder = now.thread == before->thread && now.is_deadlocked == before->is_deadlocked;
    bool is_same_place = now.state == before->state && now.cause.stack == before->cause.stack;
    if (account->holder_seen_ns && !(is_same_holder && (is_same_place || !before->cause.stack)))
        write_slice(waits, account, event->at.time_ns);
    if (account->holder_tid != event->holder.tid)
        account->holder_since_ns = account->holder_seen_ns ? event->at.time_ns : account->start_ns;
    *before = now;
    account->holder_tid = event->holder.tid;
    account->holder_seen_ns = event->at.time_ns;
}

/* A sampled wait that has had no event of its own is among the short ones, and stands for some of them. */
static void weigh_sampled(struct wait_account *account)
{
    add_seen(account, &account->sampled, account->sampled_weight_ns);
    account->sampled.row.value = 0;
}

/* BPF had all the registers, so its stack is the better one. But a snapshot names the file while it is still open. */
static void adopt_sampled(struct wait_account *account, struct row row)
{
    struct pending_wait *wait = &account->current;
    if (!account->is_open)
        *wait = (struct pending_wait){row};
    if (!account->is_open || wait->cause.call.number == SYSCALL_NONE)
        wait->cause = account->sampled.cause;
    else if (wait->row.samples)
        wait->cause.stack = account->sampled.cause.stack;
    account->is_open = true;
    account->sampled.row.value = 0;
}

/* Returns the stack under which the wait was written, or 0. */
static stack_id write_ending(struct wait_accounting *waits, struct wait_account *account, struct row row,
                             int64_t whole_ns, bool was_woken)
{
    struct pending_wait *wait = &account->current;
    bool was_sampled = was_woken && account->sampled.row.value;

    /* BPF times a wait a little longer than the switch records do. That difference stands for no other wait. */
    int64_t others_ns = was_sampled ? account->sampled_weight_ns - MAX(whole_ns, account->sampled.row.value)
                                    : snapshot_weight(account->odds, whole_ns) - whole_ns;
    if (was_sampled)
        adopt_sampled(account, row);
    weigh_sampled(account);
    if (account->is_open)
        *handover_time(waits, &wait->cause) = row.time_ns + row.value;

    /* The sampled waits stand for this one too. */
    if (!account->is_open || (!was_sampled && wait->row.samples && whole_ns < waits->sampling_period_ns)) {
        write_unseen(waits, account, row);
        return 0;
    }
    complete_holder(waits, account);
    if (was_woken) {
        wait->waker = account->waker;
        if (!wait->holding.cause.stack && account->releaser.thread)
            wait->holding = account->releaser;
    }
    struct pending_wait whole = *wait;
    whole.row = row;
    write_slice(waits, account, row.time_ns + row.value);
    add_seen(account, &whole, others_ns);
    return wait->cause.stack;
}

static void end_wait(struct wait_accounting *waits, struct wait_account *account, const struct wait_event *event)
{
    int64_t start_ns = event->start_ns, end_ns = event->at.time_ns;
    bool was_woken = account->woken_ns > start_ns && account->woken_ns <= end_ns;
    int64_t woken_ns = was_woken && end_ns - account->woken_ns >= SHORTEST_DELAY_NS ? account->woken_ns : end_ns;
    if (account->is_open)
        woken_ns = MAX(woken_ns, account->current.row.time_ns);

    thread_id thread = account->is_open ? account->current.row.thread : tracker_thread(waits->tracker, event->at);
    struct row blocked = {start_ns, thread, .value = woken_ns - start_ns, .samples = 1};
    stack_id stack = write_ending(waits, account, blocked, end_ns - start_ns, was_woken);
    write_preempted(waits, stack, (struct row){woken_ns, thread, .value = end_ns - woken_ns, .samples = 1});
    account->is_open = false;
    account->holder_tid = 0;
    account->last_end_ns = end_ns;
}

static void take_sums(struct wait_accounting *waits, struct wait_account *account, const struct wait_event *event)
{
    thread_id thread = tracker_thread(waits->tracker, event->at);
    struct wait_sum blocked = event->sums.blocked, preempted = event->sums.preempted;
    weigh_sampled(account);
    write_unseen(waits, account,
                 (struct row){event->start_ns, thread, .value = blocked.total_ns, .samples = blocked.count});
    write_preempted(waits, 0,
                    (struct row){event->start_ns + blocked.total_ns, thread, .value = preempted.total_ns,
                                 .samples = preempted.count});
}

void wait_accounting_take(struct wait_accounting *waits, const struct wait_event *event, struct slice extra)
{
    struct wait_account *account = account_of(waits, event->at.tid);
    waits->awaits_command = false;
    switch (event->type) {
    case WAIT_EVENT_EXEC:
        break;
    case WAIT_EVENT_SNAPSHOT:
    case WAIT_EVENT_UNSEEN:
        open_wait(waits, account, event, extra);
        break;
    case WAIT_EVENT_HOLDER:
        take_holder(waits, account, event);
        break;
    case WAIT_EVENT_END:
        end_wait(waits, account, event);
        break;
    case WAIT_EVENT_PREEMPTED:
        write_preempted(waits, 0,
                        (struct row){event->start_ns, tracker_thread(waits->tracker, event->at),
                                     .value = event->at.time_ns - event->start_ns, .samples = 1});
        break;
    case WAIT_EVENT_SUMS:
        take_sums(waits, account, event);
        break;
    default:
        u64_map_remove(&waits->accounts, event->at.tid);
        destroy_account(account);
    }
}

void wait_accounting_slice(struct wait_accounting *waits, int64_t time_ns)
{
    if (time_ns < waits->slices_due_ns)
        return;
    waits->slices_due_ns = time_ns + MAX(SLICE_INTERVAL_NS, (int64_t)waits->accounts.count * SLICE_COST_NS);
    u64_map_for_each (entry, &waits->accounts) {
        struct wait_account *account = entry->pointer;
        if (account->is_open && account->woken_ns <= account->start_ns &&
            time_ns - account->current.row.time_ns > SHORT_WAIT_NS)
            write_slice(waits, account, time_ns);
    }
}

void wait_accounting_flush(struct wait_accounting *waits)
{
    row_queue_flush(&waits->rows);
}

void wait_accounting_set_sampling(struct wait_accounting *waits, int64_t period_ns)
{
    waits->sampling_period_ns = period_ns;
}

void wait_accounting_await_command(struct wait_accounting *waits)
{
    waits->awaits_command = true;
}

/* The three events of one wake-up travel by different ways, so any may come first. NULL if the wait is written,
 * or does not count. */
static struct wait_account *find_woken(struct wait_accounting *waits, struct task_moment woken)
{
    if (waits->awaits_command)
        return NULL;
    struct wait_account *account = account_of(waits, woken.tid);
    if (woken.time_ns <= account->last_end_ns || woken.time_ns < account->woken_ns)
        return NULL;
    if (woken.time_ns != account->woken_ns) {
        weigh_sampled(account);
        account->woken_ns = woken.time_ns;
        account->waker = 0;
        account->releaser = (struct holding){0};
    }
    return account;
}

void wait_accounting_add_wakeup(struct wait_accounting *waits, struct task_moment woken, struct task_moment waker)
{
    struct wait_account *account = find_woken(waits, woken);
    if (account && waker.tid)
        account->sampled.waker = account->waker = tracker_thread(waits->tracker, waker);
}

void wait_accounting_add_release(struct wait_accounting *waits, struct task_moment woken, struct task_moment waker,
                                 const struct sample *waker_sample)
{
    struct wait_account *account = find_woken(waits, woken);
    if (!account)
        return;
    struct tracked_stack found = tracker_stack(waits->tracker, waker, waker_sample);
    account->sampled.holding = account->releaser =
        (struct holding){found.thread, HOLDER_RUNNING, .is_releaser = true, .cause = {found.stack, {SYSCALL_NONE}}};
}

void wait_accounting_add_sampled(struct wait_accounting *waits, const struct sampled_wait *wait,
                                 const struct sample *sample)
{
    struct wait_account *account = find_woken(waits, wait->at);
    if (!account)
        return;
    account->sampled_weight_ns = wait->weight_ns;
    account->sampled = (struct pending_wait){
        .row = {wait->at.time_ns, .value = wait->length_ns},
        .cause = find_cause(waits, wait->at, &wait->call, sample, wait->path),
        .holding = account->releaser,
        .waker = account->waker,
    };
}

#include <sys/syscall.h>

#include "linux/procfs/procfs.h"
#include "profile/builder.h"
#include "record/sources/waits/ledger_state.h"

/* Open waits are written this often, or less so that all together give no more than one row in SLICE_COST_NS. */
#define SLICE_INTERVAL_NS (200 * NS_PER_MS)
#define SLICE_COST_NS (2 * NS_PER_MS)

/* A longer wait has a stack unless something went wrong. */
#define SHORT_WAIT_NS (20 * NS_PER_MS)

#define MAPPINGS_INTERVAL_NS (50 * NS_PER_MS)

/* Any wake-up takes about this long, so less is not worth a row. */
#define SHORTEST_DELAY_NS (20 * NS_PER_US)

struct wait_ledger *wait_ledger_create(struct profile *profile, struct tracker *tracker, bool is_estimated)
{
    struct wait_ledger *ledger = memory_new(struct wait_ledger);
    *ledger = (struct wait_ledger){profile, tracker, .is_estimated = is_estimated};
    row_queue_init(&ledger->rows, profile, is_estimated ? METRIC_ESTIMATED : 0);
    return ledger;
}

static void destroy_account(struct wait_account *account)
{
    vector_deinit(&account->claims);
    memory_free(account);
}

void wait_ledger_destroy(struct wait_ledger *ledger)
{
    u64_map_for_each (entry, &ledger->accounts)
        destroy_account(entry->pointer);
    u64_map_deinit(&ledger->accounts);
    row_queue_deinit(&ledger->rows);
    memory_free(ledger);
}

struct wait_account *ledger_account(struct wait_ledger *ledger, uint32_t tid)
{
    struct u64_entry *entry = u64_map_insert(&ledger->accounts, tid);
    if (!entry->pointer)
        entry->pointer = memory_new(struct wait_account);
    return entry->pointer;
}

/* A draft for time of which only the length is known. */
static struct wait_draft draft_under(struct wait_ledger *ledger, stack_id parent, const char *frame, struct row row)
{
    stack_id stack =
        profile_intern_stack(ledger->profile, parent, profile_intern_synthetic_frame(ledger->profile, frame));
    return (struct wait_draft){row, .cause = {stack, {SYSCALL_NONE}}};
}

static void write_preempted(struct wait_ledger *ledger, stack_id parent, struct row row)
{
    if (row.value <= 0)
        return;
    struct wait_draft draft = draft_under(ledger, parent, FRAME_PREEMPTED, row);
    draft.is_preempted = true;
    row_queue_add(&ledger->rows, &draft);
}

static void write_unseen(struct wait_ledger *ledger, struct wait_account *account, struct row row)
{
    if (row.value <= 0)
        return;
    const char *frame = row.samples == 1 && row.value > SHORT_WAIT_NS ? FRAME_UNSEEN_WAITS : FRAME_SHORT_WAITS;
    claims_pay(&account->claims, &ledger->rows, draft_under(ledger, 0, frame, row));
}

/* The timer engine learns a process's mappings with its samples, and one that only waits has none. */
static stack_id find_stack(struct wait_ledger *ledger, struct task_moment at, const struct sample *sample)
{
    struct tracked_stack found = tracker_stack(ledger->tracker, at, sample);
    struct task_moment last = ledger->mappings_read;
    if (!ledger->is_estimated || !found.truncated || found.reason != TRUNCATION_NO_MAPPING ||
        (at.pid == last.pid && at.time_ns - last.time_ns < MAPPINGS_INTERVAL_NS))
        return found.stack;
    ledger->mappings_read = at;
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    tracker_map_listing(ledger->tracker, at, procfs_read(&storage, "/proc/%u/task/%u/maps", at.pid, at.tid));
    return tracker_stack(ledger->tracker, at, sample).stack;
}

struct wait_cause ledger_find_cause(struct wait_ledger *ledger, struct task_moment at, const struct blocked_call *call,
                                    const struct sample *sample, struct slice path)
{
    struct sample blocked = *sample;
    blocked.is_in_exec = call->number == SYS_execve || call->number == SYS_execveat;
    return (struct wait_cause){
        find_stack(ledger, at, &blocked),
        *call,
        profile_intern(ledger->profile, path),
        futex_shape_of(call) ? tracker_variable(ledger->tracker, at.pid, call->arguments[0]) : NULL,
    };
}

/* The same goes for a thread's name. */
static void follow_name(struct wait_ledger *ledger, struct task_moment at)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice name = procfs_read(&storage, "/proc/%u/task/%u/comm", at.pid, at.tid);
    if (name.size)
        tracker_rename(ledger->tracker, at, name);
}

static void open_wait(struct wait_ledger *ledger, struct wait_account *account, const struct wait_event *event,
                      struct slice extra)
{
    struct row row = {event->start_ns, tracker_thread(ledger->tracker, event->at), .samples = 1};
    account->is_open = true;
    account->start_ns = event->start_ns;
    account->odds = (struct look_odds){0};
    account->holder_seen_ns = 0;
    account->holder_tid = 0;
    if (ledger->is_estimated)
        follow_name(ledger, event->at);
    if (event->type == WAIT_EVENT_UNSEEN) {
        account->draft = draft_under(ledger, 0, FRAME_UNSEEN_WAITS, row);
        return;
    }
    struct stack_segment segment = {event->look.sp, extra.data, event->look.stack_size};
    struct sample sample = {.segments = &segment, .segment_count = 1};
    registers_set(&sample.registers, REGISTER_SP, event->look.sp);
    registers_set(&sample.registers, REGISTER_PC, event->look.pc);
    account->draft = (struct wait_draft){row, .cause = ledger_find_cause(ledger, event->at, &event->look.call, &sample,
                                                                         slice_skip(extra, event->look.stack_size))};
    if (!ledger->sampling_period_ns)
        account->odds = event->look.odds;
}

void ledger_write_slice(struct wait_ledger *ledger, struct wait_account *account, int64_t time_ns)
{
    struct row *row = &account->draft.row;
    if (time_ns <= row->time_ns)
        return;
    row->value = time_ns - row->time_ns;
    row_queue_add(&ledger->rows, &account->draft);
    *row = (struct row){time_ns, row->thread};
}

/* BPF had all the registers, so its stack is the better one. A look has found the file in time. */
static void adopt_sampled(struct wait_account *account, struct row row)
{
    struct wait_draft *draft = &account->draft;
    if (!account->is_open)
        *draft = (struct wait_draft){row};
    if (!account->is_open || draft->cause.call.number == SYSCALL_NONE)
        draft->cause = account->sampled.cause;
    else if (draft->row.samples)
        draft->cause.stack = account->sampled.cause.stack;
    account->is_open = true;
    account->sampled.row.value = 0;
}

/* Returns the stack under which the wait was written, or 0. */
static stack_id write_ending(struct wait_ledger *ledger, struct wait_account *account, struct row row, int64_t whole_ns,
                             bool was_woken)
{
    struct wait_draft *draft = &account->draft;
    bool was_sampled = was_woken && account->sampled.row.value;
    if (was_sampled)
        adopt_sampled(account, row);
    ledger_claim_sampled(account);
    if (account->is_open)
        *ledger_handover_time(ledger, &draft->cause) = row.time_ns + row.value;

    /* The sampled waits stand for this one too. */
    if (!account->is_open || (!was_sampled && draft->row.samples && whole_ns < ledger->sampling_period_ns)) {
        write_unseen(ledger, account, row);
        return 0;
    }
    ledger_complete_holder(ledger, account);
    if (was_woken) {
        draft->waker = account->waker;
        if (!draft->holding.cause.stack && account->releaser.thread)
            draft->holding = account->releaser;
    }
    struct wait_draft whole = *draft;
    whole.row = row;
    ledger_write_slice(ledger, account, row.time_ns + row.value);
    claims_add(&account->claims, &whole,
               (was_sampled ? account->sampled_weight_ns : look_weight(account->odds, whole_ns)) - whole_ns);
    return draft->cause.stack;
}

static void end_wait(struct wait_ledger *ledger, struct wait_account *account, const struct wait_event *event)
{
    int64_t start_ns = event->start_ns, end_ns = event->at.time_ns;
    bool was_woken = account->woken_ns > start_ns && account->woken_ns <= end_ns;
    int64_t woken_ns = was_woken && end_ns - account->woken_ns >= SHORTEST_DELAY_NS ? account->woken_ns : end_ns;
    if (account->is_open)
        woken_ns = MAX(woken_ns, account->draft.row.time_ns);

    thread_id thread = account->is_open ? account->draft.row.thread : tracker_thread(ledger->tracker, event->at);
    struct row blocked = {start_ns, thread, .value = woken_ns - start_ns, .samples = 1};
    stack_id stack = write_ending(ledger, account, blocked, end_ns - start_ns, was_woken);
    write_preempted(ledger, stack, (struct row){woken_ns, thread, .value = end_ns - woken_ns, .samples = 1});
    account->is_open = false;
    account->holder_tid = 0;
    account->last_end_ns = end_ns;
}

static void take_sums(struct wait_ledger *ledger, struct wait_account *account, const struct wait_event *event)
{
    thread_id thread = tracker_thread(ledger->tracker, event->at);
    struct wait_sum blocked = event->sums.blocked, preempted = event->sums.preempted;
    ledger_claim_sampled(account);
    write_unseen(ledger, account,
                 (struct row){event->start_ns, thread, .value = blocked.total_ns, .samples = blocked.count});
    write_preempted(ledger, 0,
                    (struct row){event->start_ns + blocked.total_ns, thread, .value = preempted.total_ns,
                                 .samples = preempted.count});
}

void wait_ledger_take(struct wait_ledger *ledger, const struct wait_event *event, struct slice extra)
{
    struct wait_account *account = ledger_account(ledger, event->at.tid);
    ledger->awaits_command = false;
    switch (event->type) {
    case WAIT_EVENT_EXEC:
        break;
    case WAIT_EVENT_LOOK:
    case WAIT_EVENT_UNSEEN:
        open_wait(ledger, account, event, extra);
        break;
    case WAIT_EVENT_HOLDER:
        ledger_take_holder(ledger, account, event);
        break;
    case WAIT_EVENT_END:
        end_wait(ledger, account, event);
        break;
    case WAIT_EVENT_PREEMPTED:
        write_preempted(ledger, 0,
                        (struct row){event->start_ns, tracker_thread(ledger->tracker, event->at),
                                     .value = event->at.time_ns - event->start_ns, .samples = 1});
        break;
    case WAIT_EVENT_SUMS:
        take_sums(ledger, account, event);
        break;
    default:
        u64_map_remove(&ledger->accounts, event->at.tid);
        destroy_account(account);
    }
}

void wait_ledger_slice(struct wait_ledger *ledger, int64_t time_ns)
{
    if (time_ns < ledger->slices_due_ns)
        return;
    ledger->slices_due_ns = time_ns + MAX(SLICE_INTERVAL_NS, (int64_t)ledger->accounts.count * SLICE_COST_NS);
    u64_map_for_each (entry, &ledger->accounts) {
        struct wait_account *account = entry->pointer;
        if (account->is_open && account->woken_ns <= account->start_ns &&
            time_ns - account->draft.row.time_ns > SHORT_WAIT_NS)
            ledger_write_slice(ledger, account, time_ns);
    }
}

void wait_ledger_flush(struct wait_ledger *ledger)
{
    row_queue_flush(&ledger->rows);
}

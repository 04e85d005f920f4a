/* Where the holder of a mutex is while another thread waits for it. A blocked holder is in a wait that has been looked
 * at. A running one is where its samples of CPU time find it, if they were taken while it is known to have held it. */
#include "record/sources/waits/ledger_state.h"

void wait_ledger_note_sample(struct wait_ledger *ledger, struct task_moment at, stack_id stack)
{
    struct wait_account *account = ledger_find(ledger, at.tid);
    if (account) {
        account->cpu_sample_ns = at.time_ns;
        account->cpu_sample_stack = stack;
    }
}

void ledger_complete_holder(const struct wait_ledger *ledger, struct wait_account *account)
{
    struct holding *holding = &account->draft.holding;
    const struct wait_account *holder = account->holder_tid ? ledger_find(ledger, account->holder_tid) : NULL;
    if (!holder || holding->cause.stack || holding->activity != HOLDER_RUNNING || ledger->is_estimated)
        return;
    bool had_let_go = account->woken_ns > account->start_ns &&
                      (holder->cpu_sample_ns >= account->woken_ns || account->waker != holding->thread);
    if (holder->cpu_sample_ns >= account->holder_seen_ns && !had_let_go)
        holding->cause.stack = holder->cpu_sample_stack;
}

static struct holding find_holding(struct wait_ledger *ledger, const struct wait_account *account,
                                   const struct wait_event *event)
{
    struct holding holding = {.cause.call.number = SYSCALL_NONE};
    if (!event->holder.tid)
        return holding;
    struct task_moment at = {event->holder.pid, event->holder.tid, event->at.time_ns};
    holding.thread = tracker_thread(ledger->tracker, at);
    holding.activity = event->holder.activity;
    holding.is_deadlocked = event->holder.is_deadlocked;

    /* The first holder to be seen has been that since the wait began, unless the lock has changed hands. */
    const struct wait_account *holder = ledger_account(ledger, at.tid);
    int64_t held_since_ns = !account->holder_seen_ns        ? account->start_ns
                            : account->holder_tid == at.tid ? account->holder_since_ns
                                                            : at.time_ns;
    held_since_ns = MAX(held_since_ns, *ledger_handover_time(ledger, &account->draft.cause));

    /* Short of a deadlock, a holder that seems to wait for the same lock has left that wait unnoticed. */
    bool is_stale = holder->draft.cause.call.arguments[0] == account->draft.cause.call.arguments[0] &&
                    !holding.is_deadlocked && !holder->draft.holding.is_deadlocked;
    if (holding.activity == HOLDER_BLOCKED && holder->is_open && !is_stale)
        holding.cause = holder->draft.cause;
    else if (holding.activity != HOLDER_BLOCKED && holder->cpu_sample_ns >= held_since_ns)
        holding.cause.stack = holder->cpu_sample_stack;
    return holding;
}

void ledger_take_holder(struct wait_ledger *ledger, struct wait_account *account, const struct wait_event *event)
{
    if (!account->is_open || account->woken_ns > account->start_ns)
        return;
    struct holding now = find_holding(ledger, account, event), *before = &account->draft.holding;
    bool is_same_holder = now.thread == before->thread && now.is_deadlocked == before->is_deadlocked;
    bool is_same_place = now.activity == before->activity && now.cause.stack == before->cause.stack;
    if (account->holder_seen_ns && !(is_same_holder && (is_same_place || !before->cause.stack)))
        ledger_write_slice(ledger, account, event->at.time_ns);
    if (account->holder_tid != event->holder.tid)
        account->holder_since_ns = account->holder_seen_ns ? event->at.time_ns : account->start_ns;
    *before = now;
    account->holder_tid = event->holder.tid;
    account->holder_seen_ns = event->at.time_ns;
}

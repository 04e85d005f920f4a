/* What BPF adds to a wait: when it was woken and by whom, and for a sample of the waits, the stacks of both threads. */
#include "record/sources/waits/ledger_state.h"

void wait_ledger_set_sampling(struct wait_ledger *ledger, int64_t period_ns)
{
    ledger->sampling_period_ns = period_ns;
}

void wait_ledger_await_command(struct wait_ledger *ledger)
{
    ledger->awaits_command = true;
}

void ledger_claim_sampled(struct wait_account *account)
{
    claims_add(&account->claims, &account->sampled, account->sampled_weight_ns);
    account->sampled.row.value = 0;
}

/* The three events of one wake-up travel by different ways, so any may come first. NULL if the wait is written,
 * or does not count. */
static struct wait_account *find_woken(struct wait_ledger *ledger, struct task_moment woken)
{
    if (ledger->awaits_command)
        return NULL;
    struct wait_account *account = ledger_account(ledger, woken.tid);
    if (woken.time_ns <= account->last_end_ns || woken.time_ns < account->woken_ns)
        return NULL;
    if (woken.time_ns != account->woken_ns) {
        ledger_claim_sampled(account);
        account->woken_ns = woken.time_ns;
        account->waker = 0;
        account->releaser = (struct holding){0};
    }
    return account;
}

void wait_ledger_add_wakeup(struct wait_ledger *ledger, struct task_moment woken, struct task_moment waker)
{
    struct wait_account *account = find_woken(ledger, woken);
    if (account && waker.tid)
        account->sampled.waker = account->waker = tracker_thread(ledger->tracker, waker);
}

void wait_ledger_add_release(struct wait_ledger *ledger, struct task_moment woken, struct task_moment waker,
                             const struct sample *waker_sample)
{
    struct wait_account *account = find_woken(ledger, woken);
    if (!account)
        return;
    struct tracked_stack found = tracker_stack(ledger->tracker, waker, waker_sample);
    account->sampled.holding = account->releaser =
        (struct holding){found.thread, HOLDER_RUNNING, .is_releaser = true, .cause = {found.stack, {SYSCALL_NONE}}};
}

void wait_ledger_add_sampled(struct wait_ledger *ledger, const struct sampled_wait *wait, const struct sample *sample)
{
    struct wait_account *account = find_woken(ledger, wait->at);
    if (!account)
        return;
    account->sampled_weight_ns = wait->weight_ns;
    account->sampled = (struct wait_draft){
        .row = {wait->at.time_ns, .value = wait->length_ns},
        .cause = ledger_find_cause(ledger, wait->at, &wait->call, sample, wait->path),
        .holding = account->releaser,
        .waker = account->waker,
    };
}

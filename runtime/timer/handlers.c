#include "runtime/timer/handlers.h"

#include "runtime/calls.h"
#include "runtime/timer/signals.h"

/* All atomic. The sets have a bit for each signal. */
static bool has_signal_stacks, shields;
static uint64_t asking_to_block_ours, asking_for_stacks;

/* Of each signal's handler as it was remembered: signal() may have installed another since. */
static sighandler_t remembered[NSIG];

static uint64_t bit_of(int number)
{
    return UINT64_C(1) << (number - 1);
}

static void put(uint64_t *set, int number, bool is_member)
{
    __atomic_fetch_and(set, ~bit_of(number), __ATOMIC_RELAXED);
    __atomic_fetch_or(set, is_member ? bit_of(number) : 0, __ATOMIC_RELAXED);
}

static bool has(const uint64_t *set, int number, sighandler_t handler)
{
    return handler == __atomic_load_n(&remembered[number], __ATOMIC_RELAXED) &&
           (__atomic_load_n(set, __ATOMIC_RELAXED) & bit_of(number));
}

struct sigaction handlers_adapt(int number, const struct sigaction *action)
{
    struct sigaction adapted = *action;
    if (number == SIGSEGV && (action->sa_flags & SA_ONSTACK))
        handlers_allow_signal_stacks();
    if (!__atomic_load_n(&has_signal_stacks, __ATOMIC_RELAXED))
        adapted.sa_flags &= ~SA_ONSTACK;
    bool is_shielded = (adapted.sa_flags & SA_ONSTACK) && __atomic_load_n(&shields, __ATOMIC_RELAXED);
    signals_put_reserved(&adapted.sa_mask, is_shielded);
    return adapted;
}

void handlers_remember(int number, const struct sigaction *action)
{
    __atomic_store_n(&remembered[number], action->sa_handler, __ATOMIC_RELAXED);
    put(&asking_to_block_ours, number, sigismember(&action->sa_mask, RESERVED_SIGNAL) == 1);
    put(&asking_for_stacks, number, action->sa_flags & SA_ONSTACK);
}

void handlers_restore(int number, struct sigaction *action)
{
    signals_put_reserved(&action->sa_mask, has(&asking_to_block_ours, number, action->sa_handler));
    if (has(&asking_for_stacks, number, action->sa_handler))
        action->sa_flags |= SA_ONSTACK;
}

static void revise_installed(void)
{
    for (int number = 1; number < NSIG && signals_is_reserved(RESERVED_SIGNAL); number++) {
        struct raw_action action = {0};
        CALL(CALL_SIGNAL_ACTION, number, 0, (long)&action, sizeof action.mask);
        struct raw_action revised = action;
        if (has(&asking_for_stacks, number, action.handler))
            revised.flags |= SA_ONSTACK;
        if ((revised.flags & SA_ONSTACK) && __atomic_load_n(&shields, __ATOMIC_RELAXED))
            revised.mask |= RESERVED_BIT;
        if (revised.flags != action.flags || revised.mask != action.mask)
            CALL(CALL_SIGNAL_ACTION, number, (long)&revised, 0, sizeof action.mask);
    }
}

void handlers_allow_signal_stacks(void)
{
    if (!__atomic_exchange_n(&has_signal_stacks, true, __ATOMIC_RELAXED))
        revise_installed();
}

void handlers_shield(void)
{
    if (!__atomic_exchange_n(&shields, true, __ATOMIC_RELAXED))
        revise_installed();
}

/* Reserves one signal for the timer, without the target's noticing.
 *
 * A blocked signal would stay pending, and then interrupt ppoll() or reach sigwait(). So it is kept out of every mask,
 * and the target's handler for it is only remembered. The target is told what it expects to hear. A thread that is sent
 * the signal by anyone else, while it believes it blocked, blocks it in earnest and goes without its timer meanwhile.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* SIGRTMAX - 3. Programs count their real-time signals from the other end. */
enum { RESERVED_SIGNAL = 61 };

#define RESERVED_BIT (UINT64_C(1) << (RESERVED_SIGNAL - 1))

static inline void signals_put_reserved(sigset_t *set, bool is_member)
{
    (is_member ? sigaddset : sigdelset)(set, RESERVED_SIGNAL);
}

/* What a timer of ours sends with it. */
#define SIGNALS_OWN_VALUE ((void *)signals_reserve)

typedef void tick_handler(const siginfo_t *info, const ucontext_t *context);

void signals_reserve(tick_handler *handler);
bool signals_is_reserved(int number);

/* For good, in every thread. Returns once a handler that had begun has had time to return. */
void signals_silence_reserved(void);

/* A thread may have been born with it blocked. */
void signals_unblock_reserved(void);

/* The signal's bit in a thread's mask, as the program has set it. A mask also changes where we cannot see it: when a
 * handler returns, or by siglongjmp(). Nearly every program treats the signal as it does the one before it, so that
 * one's state is the answer. */
struct shadow_mask {
    bool is_blocked, follows_neighbour;
};

/* The calling thread's, which a new thread inherits. */
struct shadow_mask signals_shadow_mask(void);
void signals_inherit_shadow_mask(struct shadow_mask parents);

/* Around an exec: the next program finds the signal blocked or ignored if this one believes it so. The second follows
 * only if the first returned true. */
bool signals_hand_over(void);
void signals_take_back(void);

/* The system call rt_sigaction, for the reserved signal. */
long signals_replace_raw_action(const void *wanted, void *earlier);

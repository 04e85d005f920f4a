/* Reserves one signal for the timer, without the target's noticing.
 *
 * A blocked signal would stay pending, and then interrupt ppoll() or reach sigwait(). So it is kept out of every mask,
 * and the target's handler for it is only remembered. The target is told what it expects to hear. A thread that is sent
 * the signal by anyone else, while it believes it blocked, blocks it in earnest and goes without its timer meanwhile.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* SIGRTMAX - 3. Programs count their real-time signals from the other end. */
enum { RESERVED_SIGNAL = 61 };

/* What a timer of ours sends with it. */
#define SIGNALS_OWN_VALUE ((void *)signals_reserve)

typedef void tick_handler(const siginfo_t *info, const ucontext_t *context);

void signals_reserve(tick_handler *handler);
bool signals_is_reserved(int number);

/* For good, in every thread. Returns once a handler that had begun has had time to return. */
void signals_silence_reserved(void);

/* A thread may have been born with it blocked. */
void signals_unblock_reserved(void);

/* What the calling thread believes, which a new thread inherits. */
bool signals_believed_blocked(void);
void signals_believe_blocked(bool is_blocked);

/* From now on, it waits while a handler of the target's runs on a signal stack, which may not have room for both. */
void signals_shield_handlers(void);

/* Around an exec: the next program finds the signal blocked or ignored if this one believes it so. The second follows
 * only if the first returned true. */
bool signals_hand_over(void);
void signals_take_back(void);

/* The system call rt_sigaction, for the reserved signal. */
long signals_replace_raw_action(const void *wanted, void *earlier);

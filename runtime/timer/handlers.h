/* Adapts the program's handlers for other signals to the timer's signal and its stack, and hides that from the program.
 *
 * A handler that asks for a signal stack runs on the thread's own if there is none, and may count on that. It must not
 * end up on ours. So the request is put off until the program shows that it has signal stacks: by setting one, or by
 * asking for one for SIGSEGV, as Go does, which sets its own by bare system calls. Async-signal-safe. */
#pragma once

#include <signal.h>

/* What to install in place of `action`; and then, once that has succeeded, what the program believes installed. */
struct sigaction handlers_adapt(int number, const struct sigaction *action);
void handlers_remember(int number, const struct sigaction *action);

/* Makes an action from the kernel the one that the program had asked for. */
void handlers_restore(int number, struct sigaction *action);

void handlers_allow_signal_stacks(void);

/* From now on, our signal waits while a handler runs on a signal stack, which may not have room for both. */
void handlers_shield(void);

/* A stack of ours for each thread's signals.
 *
 * To deliver a signal the kernel saves every register on the stack, which takes up to 4 KiB, and a small thread or a
 * fiber may not have that much left. A thread has only one signal stack, so ours is in place while the program has
 * none, and the program is told that there is none. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* For a thread whose own stack has `thread_size` bytes. `ss_sp` is NULL on failure. */
stack_t signal_stack_map(size_t thread_size);
void signal_stack_unmap(stack_t memory);

/* These are for the calling thread. False if signals would have nowhere to go. */
void signal_stack_adopt(stack_t memory);
bool signal_stack_install(void);
void signal_stack_remove(void);

/* As sigaltstack(). */
int signal_stack_replace(const stack_t *wanted, stack_t *earlier);

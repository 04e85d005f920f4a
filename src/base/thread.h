#pragma once

#include <pthread.h>

/* Starts a thread that takes no signals but those of its own faults: reading a mapped file that has been cut short
 * raises SIGBUS, which is handled. `name` has at most 15 bytes. Returns 0 or an errno value. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *context), void *context);

/* Since Linux 6.12, a thread that asks for short slices gets the CPU sooner when it wakes. It needs no privilege. */
void thread_ask_for_short_slices(void);

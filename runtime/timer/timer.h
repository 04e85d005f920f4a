/* Gives each thread a CPU-time timer, whose signal handler writes a sample, from its start to its end. Each of these
 * does nothing where the engine is another. */
#pragma once

#include <pthread.h>
#include <signal.h>

#include "runtime/calls.h"
#include "runtime/preload/layout.h"

/* Before a thread is started, whose functions libc may not have had until now. */
void timer_prepare_threads(void);

/* `parent` is a runtime_thread(). A new thread hands over memory from signal_stack_map(). */
void timer_begin_thread(uint64_t parent, stack_t memory);

void timer_rename_thread(pthread_t thread, const char *name);

/* Before the calling thread calls exec, and after that has failed. Keeps errno. */
void timer_note_exec_call(bool has_failed);

/* Before these calls become forbidden. */
void timer_prepare_sandbox(call_set forbidden, bool binds_all_threads);

/* Before the calling thread asks its parent to debug it. The second tells an exec to leave us out then. */
void timer_prepare_debugger(void);
bool timer_is_debugged(void);

/* The calling thread gets no signal while any reason holds. */
void timer_hold(enum omission reason, bool holds);

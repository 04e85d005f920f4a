/* Writes the registers and the used part of the stack that a signal has interrupted. Async-signal-safe. */
#pragma once

#include <stdint.h>
#include <ucontext.h>

/* It makes no system call for a thread that simply runs on its own stack. */
void sample_write(const ucontext_t *context, int64_t cpu_ns);

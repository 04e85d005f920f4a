/* Learns which of our system calls a seccomp filter forbids, before it takes effect: see runtime/calls.h. */
#pragma once

#include <stdbool.h>

#include "runtime/preload/layout.h"

/* Takes on what the program before this one had learnt. It comes before any call of ours. */
void sandbox_inherit(void);

/* If the system call `number` would restrict the process, prepares for that. */
void sandbox_notice_call(long number, const long arguments[3]);

/* Writes what is forbidden now, as the value of SANDBOX_VARIABLE, without a final zero. */
void sandbox_describe(char digits[sizeof SANDBOX_NONE - 1]);

/* Passes on, across an exec, which of our system calls a seccomp filter forbids: see runtime/calls.h. */
#pragma once

#include "runtime/calls.h"
#include "runtime/preload/layout.h"

/* Takes on what the program before this one had learnt. It comes before any call of ours. */
void sandbox_inherit(void);

/* As calls_forbid(), for later programs too. */
void sandbox_forbid(call_set forbidden);

/* Writes what is forbidden now, as the value of SANDBOX_VARIABLE, without a final zero. */
void sandbox_describe(char digits[sizeof SANDBOX_NONE - 1]);

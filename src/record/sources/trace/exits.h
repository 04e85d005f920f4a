/* Where a function's calls end.
 *
 * A return probe replaces the return address on the stack, which ends a C++ program at its next exception and hides the
 * caller from every unwinder. So sear leaves the stack alone, and puts ordinary probes on the instructions that return.
 */
#pragma once

#include "record/sources/trace/functions.h"

struct function_exits {
    u64_vector addresses;
    bool jumps_away; /* some are jumps to code that is not known, so the call is timed only up to there */
};

/* Adds the exits of the code at the function's entries, and of all that it jumps to: cold parts and tail calls. */
struct error *function_exits_find(const struct traced_function *function, struct function_exits *exits) MUST_CHECK;

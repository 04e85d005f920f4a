/* How traced calls sit in a profile. docs/tracing.md says how they are recorded, and docs/format.md which calls share a
 * sum.
 *
 * The call sums have the exact figures. The three metrics have the same totals for each thread and call, spread over
 * the stacks that were taken; with --slower-than they hold the slow calls alone. */
#pragma once

#include "profile/wait.h"

#define METRIC_NAME_CALLS "calls"
#define METRIC_NAME_CALL_TIME "call-time"
#define METRIC_NAME_CALL_BYTES "call-bytes"

/* Sums and rows have one of the first two. LABEL_FILE and LABEL_FILE_KIND are as for waits. */
#define LABEL_SYSCALL LABEL_WAIT_CALL
#define LABEL_CALL "call"   /* text: a function or tracepoint */
#define LABEL_ERROR "error" /* text: such as "ENOENT" */

/* With a digit, the key of a number on sums alone: where that argument's bin starts, or -1 if it is negative. */
#define LABEL_ARGUMENT_PREFIX "arg"

/* Whether a library that nobody has asked for must stay out of a program. The recorder asks before it starts a command,
 * and the library before each exec. Async-signal-safe.
 *
 * The library keeps out of a program's way by watching what it asks of libc. So it stays out of one that has system
 * call instructions of its own, which may install a seccomp filter or take over signals unseen; out of one that it
 * would change all the same, such as one that locks all its memory or is short of address space; and out of any that
 * cannot load it, or cannot be read. Only the executable is looked at, not its libraries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { FRAIL_VERDICTS = 1024 };

/* `verdicts` remembers files, so that a build reads its compiler once. It starts as zeros, and may be shared. */
bool frail_check(const char *path, uint64_t verdicts[FRAIL_VERDICTS]);

/* The seccomp filters of this process, or -1 if /proc does not tell. */
int frail_count_filters(void);

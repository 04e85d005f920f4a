/* The system calls of this CPU: their names, and what their arguments mean. */
#pragma once

#include "base/error.h"
#include "base/number_format.h"
#include "base/slice.h"
#include "record/sources/trace/layout.h"

/* For every probe below PROBE_FIRST_OTHER; NULL for a number that has no name. */
const char *syscall_name(unsigned number);

/* A letter for each argument; NULL where they are not known.
 *
 *     d int       l long       u unsigned long    x hexadecimal      m mode
 *     f descriptor whose file the call is about   e another descriptor, or AT_FDCWD
 *     s string    v strings    b bytes going in   B bytes coming out
 *     a address going in       A address coming out    t timespec    p two descriptors coming out
 *
 * Any other capital is a set of constants: see constants.h. */
const char *syscall_signature(unsigned number);

/* Without PROBE_IS_ON. */
struct probe_rule syscall_rule(unsigned number);

/* Whether its result is an address. */
bool syscall_returns_address(unsigned number);

/* Sets `wanted[number]` for a name, a glob such as "*stat*", or "all". */
struct error *syscall_select(struct slice pattern, bool *wanted) MUST_CHECK;

/* "ENOENT"; "E600" for a number that has no name. */
struct formatted error_number_name(unsigned number);

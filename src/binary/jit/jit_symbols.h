/* Names for the code that one process made at run time, from its perf map (/tmp/perf-PID.map) and its jitdump files.
 * Both grow while it runs, and addresses are reused. One thread at a time; results last (frame.h). Addresses are the
 * process's own, and times are CLOCK_MONOTONIC. */
#pragma once

#include "binary/names/frame.h"
#include "binary/search/debug_search.h"

struct jit_symbols;

/* Reads nothing yet. `pid` is the process's id in its own pid namespace. `root_fd` is OWN_ROOT, or its root folder,
 * borrowed. Since anyone can write to /tmp, the perf map counts only if it belongs to `owner`, to us or to root. */
struct jit_symbols *jit_symbols_create(int root_fd, uint32_t pid, uint32_t owner);
void jit_symbols_destroy(struct jit_symbols *symbols); /* accepts NULL */

/* Whether a mapped file is a jitdump (jit-PID.dump): a runtime announces its dump by mapping it. */
bool jit_dump_path_matches(struct slice path);

/* Follows the jitdump at `path`, below the root. Adding it again changes nothing. */
struct error *jit_symbols_add_dump(struct jit_symbols *symbols, const char *path) MUST_CHECK;

/* Reads what the files have gained; a system call or two if nothing. Call it before each batch of lookups. A perf map
 * has no times, so its new entries are dated from the previous call's `now_ns`. An error tells of damage, once. */
struct error *jit_symbols_refresh(struct jit_symbols *symbols, int64_t now_ns) MUST_CHECK;

/* The code that was at `address` at that time, or NULL. The same code and line give the same pointer. */
const struct named_frame *jit_symbols_resolve(struct jit_symbols *symbols, uint64_t address, int64_t time_ns);

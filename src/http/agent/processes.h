/* Finding a schedule's processes in /proc. It does without linux/procfs, which sear-http does not link. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "http/common/secret.h"

/* What tells a process from one that reuses its pid, and what its successor will share with it. It holds hashes, as
 * arguments may be secret. All zeros is a process that has not been seen yet. */
struct process_identity {
    int64_t pid, start_ticks, seen_ticks; /* the ticks count from the boot */
    struct id boot;
    struct id command; /* of its user and arguments */
    struct id program; /* of its user, executable and cgroup */
};

/* Moves `identity` to the process that `first_pid` has become: itself while it lasts; else the oldest later one with
 * its command; else the only one with its program that has started since it was last seen. */
struct error *process_identity_follow(struct process_identity *identity, uint32_t first_pid) MUST_CHECK;

/* Every process whose name, or whose first argument's last part, matches the glob. None is an error. */
struct error *processes_match(const char *glob, u32_vector *pids) MUST_CHECK;

/* Whom a recording watches. */
#pragma once

#include "base/error.h"
#include "record/core/options.h"

enum target_kind { TARGET_COMMAND, TARGET_PROCESSES, TARGET_CGROUP, TARGET_MACHINE };

struct target {
    enum target_kind kind;
    u32_vector pids; /* TARGET_PROCESSES; and for TARGET_COMMAND its one pid, once it has been forked */
    int cgroup_fd;   /* TARGET_CGROUP: its folder */
};

/* Checks that the target exists, and that we may look into it. Whether or not it fails, call target_deinit(). */
struct error *target_init(struct target *target, const struct record_options *options) MUST_CHECK;
void target_deinit(struct target *target);

/* Whether its threads are followed one by one, rather than whatever runs on each CPU. */
static inline bool target_is_processes(const struct target *target)
{
    return target->kind == TARGET_COMMAND || target->kind == TARGET_PROCESSES;
}

/* Whether every process of TARGET_PROCESSES has exited, or the cgroup has been removed. */
bool target_has_ended(const struct target *target);

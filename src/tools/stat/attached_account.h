/* The account of running processes since we attached, from /proc. */
#pragma once

#include "base/u64_map.h"
#include "tools/stat/figures.h"

struct attached_account {
    const u32_vector *pids;
    uint64_t sums[ACCOUNT_COUNT];
    struct u64_map latest; /* by task and account: what /proc said last */
};

/* Takes the first reading. `pids` is borrowed. */
void attached_account_init(struct attached_account *account, const u32_vector *pids, bool with_switches);
void attached_account_deinit(struct attached_account *account);

/* Adds what has happened since the last reading; a task's figures vanish with it, so call it often. Counting switches
 * reads a file of every thread. Returns whether any of the processes still runs. */
bool attached_account_update(struct attached_account *account, bool with_switches);

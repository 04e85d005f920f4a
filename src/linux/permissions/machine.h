/* The settings that decide what may be profiled, and what the kernel answers when we try. */
#pragma once

#include <linux/capability.h>

#include "base/macros.h"

enum place { PLACE_HOST, PLACE_DOCKER, PLACE_KUBERNETES, PLACE_COUNT };

enum { SETTING_UNKNOWN = INT32_MIN };

struct machine {
    enum place place;
    char kernel_release[65];
    bool has_fine_capabilities; /* CAP_PERFMON and CAP_BPF, which Linux 5.8 split from CAP_SYS_ADMIN */
    int64_t paranoid, kptr_restrict, ptrace_scope, mlock_kb; /* or SETTING_UNKNOWN */
    uint64_t capabilities;                                   /* those in effect, a bit each */
    uint32_t uid;
    bool in_user_namespace, has_seccomp_filter, is_virtual, has_core_pmu, sees_kernel_addresses;

    uint64_t cpu_count, memlock_bytes;
    int user_event_error, kernel_event_error, counter_error, bpf_error; /* errno, or 0 */
};

/* Fills in the first group from the files below `root`, which is "" but in tests. */
void machine_read(struct machine *machine, const char *root);

/* Fills in the second, by opening disabled events on this process and loading a BPF program that is never attached. */
void machine_probe(struct machine *machine);

/* Its part for `bpf_error`, which tries the least that the bpf engine does: a perf-event program that copies from user
 * memory. EOPNOTSUPP where the kernel is too old for the engine or does not describe its types. ENOPKG
 * means that sear was built without it. */
int machine_probe_bpf(void);

/* Capabilities within a user namespace count for none of this. */
static inline bool machine_has(const struct machine *machine, unsigned capability)
{
    return !machine->in_user_namespace && (machine->capabilities >> capability & 1);
}

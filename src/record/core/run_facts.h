/* What a profile says about its run as a whole. */
#pragma once

#include "linux/procfs/cpu_allowance.h"
#include "record/core/source.h"

struct process_usage {
    int64_t user_ns, system_ns;
};

/* All zeros is a start. */
struct run_facts {
    VECTOR(struct process_usage) usages; /* for each of the target's pids */
    struct process_usage first;          /* their sum at the start */
    struct cpu_allowance allowance;
    int64_t allowance_due_ns;
    bool has_sampled, has_paused;
};

void run_facts_deinit(struct run_facts *facts);

/* The machine, the command and the labels. Fails on a label that is not KEY=VALUE. */
struct error *run_facts_describe(const struct recording *recording) MUST_CHECK;

/* The recording begins now. */
void run_facts_start(struct run_facts *facts, const struct recording *recording);

/* Brings the end time, the CPU time, the usable CPUs and the peak memory up to date. */
void run_facts_update(struct run_facts *facts, const struct recording *recording, int64_t time_ns);

/* How the run ended, and if it has no samples, why. A command that has exited must have been waited for. */
void run_facts_finish(const struct run_facts *facts, const struct recording *recording);

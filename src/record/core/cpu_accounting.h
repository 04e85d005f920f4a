/* Keeps the `cpu` metric equal to the CPU time that the kernel has accounted to each thread, by reconciling its samples
 * with its clock. What they do not cover goes to [unsampled]. For the recording thread alone. */
#pragma once

#include "profile/profile.h"

struct thread_clock {
    int64_t cpu_ns; /* since the thread was born */
    uint64_t runs;  /* how often it was given a CPU */
};

/* Reads a live thread's clock, or returns false. A `tid` of 0 asks for the `cpu_ns` of the whole process. */
typedef bool thread_clock_reader(void *context, uint32_t pid, uint32_t tid, struct thread_clock *clock);

struct cpu_accounting_options {
    int64_t period_ns;
    bool charge_unsampled;           /* false where threads are not followed one by one, as on a whole machine */
    thread_clock_reader *read_clock; /* NULL for /proc */
    void *context;
    size_t sampled_cpus; /* if a clock samples each period of a thread's time, in the kernel too; else 0 */
    bool shares_timers;

    /* What cpu_accounting_end_thread() would be told of a live thread; negative if that is unknown. May be NULL. */
    int64_t (*read_time_so_far)(void *context, uint32_t tid);
    bool (*is_asleep)(uint32_t pid, uint32_t tid); /* may be NULL */
};

struct cpu_accounting;

/* An engine's calls. This one, which adds the metric, comes first: until then no thread is followed. */
void cpu_accounting_open(struct cpu_accounting *accounting, const struct cpu_accounting_options *options);

/* A thread that exists already, whose time counts from now. */
void cpu_accounting_attach_thread(struct cpu_accounting *accounting, uint32_t pid, uint32_t tid, thread_id thread);

/* A process that exists already. What its clock gains beyond its threads', as by their exits, goes to its first. */
void cpu_accounting_attach_process(struct cpu_accounting *accounting, uint32_t pid);

/* A thread was born. */
void cpu_accounting_start_thread(struct cpu_accounting *accounting, uint32_t pid, uint32_t tid, thread_id thread);

/* After an exec, a process's one thread is another thread of the profile. */
void cpu_accounting_exec(struct cpu_accounting *accounting, uint32_t pid, thread_id thread);

/* A thread other than the first is about to call exec, or its call has failed. For an engine that reports no exits of
 * the threads that an exec ends. */
void cpu_accounting_note_exec_call(struct cpu_accounting *accounting, uint32_t pid, uint32_t tid, bool has_failed);

/* A thread has ended, having been on a CPU for `cpu_ns` since its birth or the attach; negative if that is unknown.
 * Unlike the thread's clock, this may include time that a hypervisor took, which is left out where it can be.
 * It may also lack a part of each context switch, during which the thread's events are stopped. */
void cpu_accounting_end_thread(struct cpu_accounting *accounting, uint32_t tid, int64_t time_ns, int64_t cpu_ns);

/* A sample, whose value is in nanoseconds. */
void cpu_accounting_add_time(struct cpu_accounting *accounting, struct row row);

/* Samples were lost, or may have been. Call it before the reconciliation that follows their time. */
void cpu_accounting_note_loss(struct cpu_accounting *accounting);

/* How often the threads were given a CPU while they were sampled, up to the last reading of each. */
uint64_t cpu_accounting_count_runs(const struct cpu_accounting *accounting);

/* The recorder's calls. */
struct cpu_accounting *cpu_accounting_create(struct profile *profile);
void cpu_accounting_destroy(struct cpu_accounting *accounting);

enum reconcile_mode {
    RECONCILE_RUNNING, /* more samples will come, so a few periods may stay unaccounted for */
    RECONCILE_FULLY,   /* sampling has just stopped */
    RECONCILE_PAUSE,   /* sampling was paused since the last reconciliation: that time counts for nothing */
};

/* Read the clocks, hand over the samples up to then, and reconcile. */
void cpu_accounting_read_clocks(struct cpu_accounting *accounting, enum reconcile_mode mode);
void cpu_accounting_reconcile(struct cpu_accounting *accounting, enum reconcile_mode mode, int64_t time_ns);

/* After the last reconciliation: charges to the process `pid` what the metric lacks of `total_ns`. */
void cpu_accounting_charge_remainder(struct cpu_accounting *accounting, uint32_t pid, int64_t total_ns);

/* The tracing programs in the kernel: loading them, and taking their sums. */
#pragma once

#include "linux/bpf/stack_ring.h"
#include "record/sources/trace/probes.h"

/* BPF_TRACE_UPROBE_MULTI, which older headers lack. */
enum { ATTACH_MANY_UPROBES = 48 };

/* Set `stacks.take` and its context, and leave the rest zero. It must not move. */
struct trace_program {
    struct bpf_object *object;
    struct trace_control *control;
    struct stack_ring stacks;
    bool has_multi_links; /* one link holds many uprobes */

    /* Unless they are 0, system calls are followed by these events, and not by raw tracepoints. */
    struct syscall_events {
        uint64_t enter_id, exit_id;
    } syscall_events;
    bool lacks_syscall_events; /* this kernel needs them */
};

/* Checks the privilege. */
struct error *trace_program_check(void) MUST_CHECK;

/* Whether or not it fails, call trace_program_deinit(). */
struct error *trace_program_load(struct trace_program *program, const struct probe_set *probes,
                                 const struct recording *recording) MUST_CHECK;
void trace_program_deinit(struct trace_program *program);

/* Tells it whom to trace, once a command has its pid. */
struct error *trace_program_aim(const struct trace_program *program, const struct recording *recording) MUST_CHECK;

int trace_program_map_fd(const struct trace_program *program, const char *name);

/* How often the kernel has left out a run of a program, since one was under way on that CPU. In any process. */
uint64_t trace_program_skipped_runs(const struct trace_program *program);

/* The calls of one period. */
struct period {
    uint32_t epoch;
    int64_t start_ns, end_ns;
    VECTOR(struct call_sum_key) keys;
    VECTOR(struct call_sum_value) values;
};

/* Ends the current period, and replaces the content of `period` with it. It starts where `period` had ended. */
void trace_program_end_period(const struct trace_program *program, struct period *period);

/* Once it is paused: visits the calls that have not returned. */
void trace_program_visit_open_calls(const struct trace_program *program,
                                    void (*visit)(void *context, const struct pending_call *call), void *context);

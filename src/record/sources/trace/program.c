#include "record/sources/trace/program.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "linux/procfs/procfs.h"

extern const char tracer_bpf[];
extern const size_t tracer_bpf_size;

enum { QUIET_RING_SIZE = 4 << 20, BUSY_RING_SIZE = 32 << 20 };

/* stack_ring_load() sizes its ring by CPUs at this rate; calls come in bursts, so we ask as for more of them. */
enum { RING_RATE_HZ = 1000, RING_CPU_FACTOR = 2 };

static struct error *advise_alternatives(struct error *error)
{
    return error_advise(
        error, "These need no privilege:\n"
               "  sear --heap COMMAND                 allocations, and who makes them\n"
               "  sear report --view locks            after `sear COMMAND`: who waits for which lock\n"
               "  sear report --metric wait           after `sear COMMAND`: the calls that block, and their files");
}

struct error *trace_program_check(void)
{
    struct bpf_object *object = NULL;
    struct error *error = embedded_bpf_open((struct slice){tracer_bpf, tracer_bpf_size}, &object);
    bpf_object__close(object);
    return advise_alternatives(error_wrap(error, "cannot trace"));
}

/* The kernel takes a tenth of a second or more to remove a link. Linux 6.6 brought links with many uprobes, but
 * until 6.10 one for a process missed its other threads. */
static bool has_multi_links(void)
{
    return kernel_is_at_least("6.10");
}

/* In Linux 7 a raw tracepoint's program can be preempted, and until it goes on, the kernel skips it for every other
 * thread on that CPU. An event's program cannot be, but it costs more, and takes tracefs. */
static void find_syscall_events(struct trace_program *program)
{
    if (!kernel_is_at_least("7.0"))
        return;
    struct syscall_events events = {tracepoint_id("raw_syscalls/sys_enter"), tracepoint_id("raw_syscalls/sys_exit")};
    program->lacks_syscall_events = !events.enter_id || !events.exit_id;
    if (!program->lacks_syscall_events)
        program->syscall_events = events;
}

/* Checking a program takes the kernel longer than all else that we do. */
static void choose_programs(const struct trace_program *program, const struct probe_set *probes)
{
    static const char *const endings[PROBE_TYPE_COUNT] = {"_syscall", "_user_function", "_kernel_function",
                                                          "_tracepoint"};
    bool passes = false;
    vector_for_each (site, &probes->sites)
        passes |= site->enters && site->leaves;
    struct bpf_program *each;
    bpf_object__for_each_program(each, program->object)
    {
        struct slice name = slice_from_string(bpf_program__name(each));
        for (enum probe_type type = 0; type < PROBE_TYPE_COUNT; type++)
            if (slice_ends_with(name, endings[type]))
                bpf_program__set_autoload(each,
                                          probes->has_type[type] && (passes || !slice_starts_with(name, "pass_")));
        if (slice_find(name, endings[PROBE_SYSCALL]))
            bpf_program__set_autoload(each, probes->has_type[PROBE_SYSCALL] &&
                                                slice_ends_with(name, "_event") == !!program->syscall_events.enter_id);
        if (program->has_multi_links && slice_ends_with(name, endings[PROBE_FUNCTION]))
            bpf_program__set_expected_attach_type(each, (enum bpf_attach_type)ATTACH_MANY_UPROBES);
    }
}

static void fill_control(struct trace_control *control, uint32_t pid_namespace_inode, const struct probe_set *probes,
                         const struct recording *recording)
{
    const struct trace_options *options = recording->options->trace;
    control->pid_namespace_inode = pid_namespace_inode;
    control->own_pid = (uint32_t)getpid();
    control->scope = recording->target.kind == TARGET_MACHINE  ? SCOPE_MACHINE
                     : recording->target.kind == TARGET_CGROUP ? SCOPE_CGROUP
                                                               : SCOPE_PROCESSES;
    control->slower_than_ns = (uint64_t)options->slower_than_ns;
    control->binned_argument = (uint8_t)options->binned_argument;
    control->logs = options->write_log != NULL;
    for (size_t i = 0; i < PROBE_COUNT; i++)
        control->rules[i] = probes->probes[i].rule;
}

struct error *trace_program_load(struct trace_program *program, const struct probe_set *probes,
                                 const struct recording *recording)
{
    CLEANUP(fd_close) int types_fd = -1;
    TRY(embedded_bpf_open_with_types((struct slice){tracer_bpf, tracer_bpf_size}, &program->object, &types_fd));
    program->has_multi_links = has_multi_links();
    if (probes->has_type[PROBE_SYSCALL])
        find_syscall_events(program);
    choose_programs(program, probes);
    const struct trace_options *options = recording->options->trace;
    bool tells_each_call = options->write_log || options->slower_than_ns || trace_options_need_samples(options);
    bpf_map__set_max_entries(bpf_object__find_map_by_name(program->object, "events"),
                             tells_each_call ? BUSY_RING_SIZE : QUIET_RING_SIZE);
    TRY(advise_alternatives(stack_ring_load(&program->stacks, program->object,
                                            recording->cpus.online.count * RING_CPU_FACTOR, RING_RATE_HZ)));
    void *control = mmap(NULL, sizeof *program->control, PROT_READ | PROT_WRITE, MAP_SHARED,
                         trace_program_map_fd(program, ".bss"), 0);
    if (control == MAP_FAILED)
        return error_from_system(errno, "cannot map the BPF program's settings");
    program->control = control;
    fill_control(program->control, program->stacks.pid_namespace_inode, probes, recording);
    return NULL;
}

void trace_program_deinit(struct trace_program *program)
{
    if (program->control)
        munmap(program->control, sizeof *program->control);
    stack_ring_deinit(&program->stacks);
    bpf_object__close(program->object);
}

int trace_program_map_fd(const struct trace_program *program, const char *name)
{
    return bpf_object__find_map_fd_by_name(program->object, name);
}

struct error *trace_program_aim(const struct trace_program *program, const struct recording *recording)
{
    const struct target *target = &recording->target;
    uint32_t first = 0, state = target->kind == TARGET_COMMAND ? PROCESS_HELD : PROCESS_RUNNING;
    if (target->kind == TARGET_CGROUP &&
        bpf_map_update_elem(trace_program_map_fd(program, "cgroup"), &first, &target->cgroup_fd, BPF_ANY) != 0)
        return error_advise(error_from_system(errno, "cannot trace the cgroup %s", recording->options->cgroup),
                            "Tracing takes a cgroup of version 2.");
    vector_for_each (pid, &target->pids)
        if (bpf_map_update_elem(trace_program_map_fd(program, "processes"), pid, &state, BPF_ANY) != 0)
            return error_from_system(errno, "cannot trace process %u", *pid);
    return NULL;
}

uint64_t trace_program_skipped_runs(const struct trace_program *program)
{
    uint64_t count = 0;
    struct bpf_program *each;
    bpf_object__for_each_program(each, program->object)
    {
        struct bpf_prog_info facts = {0};
        uint32_t size = sizeof facts;
        if (bpf_program__autoload(each) && bpf_obj_get_info_by_fd(bpf_program__fd(each), &facts, &size) == 0)
            count += facts.recursion_misses;
    }
    return count;
}

void trace_program_end_period(const struct trace_program *program, struct period *period)
{
    struct trace_control *control = program->control;
    period->epoch = __atomic_fetch_add(&control->epoch, 1, __ATOMIC_SEQ_CST);
    period->start_ns = period->end_ns;
    for (size_t cpu = 0; cpu < TRACE_CPU_SLOTS; cpu++)
        while (__atomic_load_n(&control->cpus[cpu].busy, __ATOMIC_SEQ_CST))
            sched_yield();
    period->end_ns = clock_now_ns();

    /* Nothing writes to this side now, and one call takes it all. */
    uint32_t side = period->epoch & 1, position, count = (uint32_t)control->sum_counts[side];
    vector_resize(&period->keys, count);
    vector_resize(&period->values, count);
    if (count &&
        bpf_map_lookup_and_delete_batch(trace_program_map_fd(program, side ? "odd_sums" : "even_sums"), NULL, &position,
                                        period->keys.items, period->values.items, &count, NULL) != 0 &&
        errno != ENOENT && errno != ENOSPC)
        count = 0;
    control->sum_counts[side] -= count;
    period->keys.count = period->values.count = count;
}

void trace_program_visit_open_calls(const struct trace_program *program,
                                    void (*visit)(void *context, const struct pending_call *call), void *context)
{
    int fd = trace_program_map_fd(program, "threads");
    struct thread_state thread;
    for (uint64_t task, *previous = NULL; bpf_map_get_next_key(fd, previous, &task) == 0; previous = &task)
        if (bpf_map_lookup_elem(fd, &task, &thread) == 0 && thread.syscall.start_ns && !thread.is_held)
            visit(context, &thread.syscall);
    fd = trace_program_map_fd(program, "open_calls");
    struct pending_call call;
    for (struct pending_call_key key, *previous = NULL; bpf_map_get_next_key(fd, previous, &key) == 0; previous = &key)
        if (bpf_map_lookup_elem(fd, &key, &call) == 0 && call.start_ns)
            visit(context, &call);
}

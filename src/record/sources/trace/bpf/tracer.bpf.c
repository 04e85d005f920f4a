/* The programs of `sear trace`. */
#include "record/sources/trace/bpf/cpu.bpf.h"
#include "record/sources/trace/bpf/files.bpf.h"
#include "record/sources/trace/bpf/sums.bpf.h"

/* The kernel offers the helpers that read memory only to a program with a licence that goes with its own. */
char licence[] SEC("license") = "Dual MIT/GPL";

enum { MAX_OPEN_CALLS = 65536 };

BPF_MAP(HASH, __u64, struct thread_state, 65536, BPF_F_NO_PREALLOC) threads SEC(".maps");
BPF_MAP(HASH, struct pending_call_key, struct pending_call, MAX_OPEN_CALLS, BPF_F_NO_PREALLOC) open_calls SEC(".maps");

/* Those that the user named. Their descendants need no entry: each gets its state when it is forked. */
BPF_MAP(HASH, __u32, __u32, 4096, BPF_F_NO_PREALLOC) processes SEC(".maps");

BPF_MAP(CGROUP_ARRAY, __u32, __u32, 1, 0) cgroup SEC(".maps");

static const struct thread_state new_thread;

/* The ids as the reader sees them, the process's above the thread's. */
static __noinline __u64 ids_of(const struct task_struct *task)
{
    __u32 inode = control.pid_namespace_inode;
    return (__u64)task_id_in(BPF_CORE_READ(task, group_leader), inode) << 32 | task_id_in(task, inode);
}

static __always_inline struct thread_state *add_thread(__u64 task, __u64 ids)
{
    bpf_map_update_elem(&threads, &task, &new_thread, BPF_NOEXIST);
    struct thread_state *thread = bpf_map_lookup_elem(&threads, &task);
    if (!thread) {
        count_loss(LOST_CALLS);
        return 0;
    }
    thread->pid = ids >> 32;
    thread->tid = ids;
    return thread;
}

static __always_inline struct thread_state *known_thread(void)
{
    __u64 task = bpf_get_current_task();
    return bpf_map_lookup_elem(&threads, &task);
}

/* NULL unless the current thread is traced. This is all that is ever read of any other. */
static __always_inline struct thread_state *traced_thread(void)
{
    if (control.scope == SCOPE_CGROUP && bpf_current_task_under_cgroup(&cgroup, 0) != 1)
        return 0;
    struct thread_state *thread = known_thread();
    if (thread)
        return thread;
    __u64 task = bpf_get_current_task();
    __u64 ids = control.pid_namespace_inode == FIRST_PID_NAMESPACE ? bpf_get_current_pid_tgid() : ids_of((void *)task);
    __u32 pid = ids >> 32, *named = bpf_map_lookup_elem(&processes, &pid);
    if (control.scope == SCOPE_PROCESSES ? !named : pid == control.own_pid || (!pid && bpf_get_current_pid_tgid()))
        return 0;
    thread = add_thread(task, ids);
    if (thread && named)
        thread->is_held = *named == PROCESS_HELD;
    return thread;
}

static __always_inline void introduce_thread(struct thread_state *thread)
{
    struct event_header *event = thread->serial ? 0 : begin_event(thread, EVENT_THREAD, sizeof *event);
    if (!event)
        return;
    event->serial = thread->serial = __sync_add_and_fetch(&control.last_serial, 1);
    end_event(event);
}

static __always_inline const struct probe_rule *rule_of(__u64 probe)
{
    asm volatile("" : "+r"(probe));
    if (probe >= PROBE_COUNT)
        return 0;
    /* Or the compiler works out the address before the check, which Linux 6.1 cannot follow. */
    asm volatile("" : "+r"(probe));
    return &control.rules[probe];
}

static __always_inline void open_call(struct pending_call *call, struct thread_state *thread, __u32 probe)
{
    if (!thread->is_held)
        introduce_thread(thread);
    call->serial = thread->serial;
    call->pid = thread->pid;
    call->tid = thread->tid;
    call->probe = probe;
}

static __always_inline __u64 file_in_argument(struct thread_state *thread, const struct probe_rule *rule)
{
    __u64 index = rule->fd_argument - 1;
    asm volatile("" : "+r"(index));
    return index < CALL_ARGUMENTS ? identify_file(thread, thread->syscall.arguments[index]) : 0;
}

static __always_inline void begin_syscall(__u64 number)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u64 probe = number < PROBE_UNKNOWN_SYSCALL ? number : PROBE_UNKNOWN_SYSCALL;
    if (makes_32_bit_call(task))
        probe = PROBE_COMPAT_SYSCALL;
    const struct probe_rule *rule = rule_of(probe);
    if (!control.resumed_ns || !rule || !(rule->flags & PROBE_IS_ON))
        return;
    struct thread_state *thread = traced_thread();
    if (!thread || (thread->is_held && !(rule->flags & PROBE_EXECUTES)))
        return;

    struct pending_call *call = &thread->syscall;
    open_call(call, thread, probe);
    COPY_ARGUMENTS(call->arguments, (const __u64 *)bpf_task_pt_regs(task), PT_ARGUMENTS);
    call->file = rule->flags & PROBE_FILE_AT_EXIT ? 0 : file_in_argument(thread, rule);
    call->flags = 0;
    call->start_ns = bpf_ktime_get_ns();
    if (control.logs && (rule->flags & PROBE_EXECUTES))
        send_arguments(thread, rule, 0);
    if (rule->flags & PROBE_NEVER_RETURNS) {
        call->flags = SUM_UNFINISHED;
        if (control.logs && !control.slower_than_ns)
            send_call(call, call->start_ns, 0, 0);
        call->start_ns = 0;
    }
}

static __always_inline void end_syscall(void *context, __s64 result)
{
    struct thread_state *thread = control.resumed_ns ? known_thread() : 0;
    if (!thread || !thread->syscall.start_ns)
        return;
    struct pending_call *call = &thread->syscall;
    const struct probe_rule *rule = rule_of(call->probe);
    if (!rule || thread->is_held || call->start_ns < control.resumed_ns) {
        call->start_ns = 0;
        return;
    }
    struct ending ending = {.call = call, .time_ns = bpf_ktime_get_ns(), .result = result};
    int has_failed = ending.result < 0 && ending.result >= -MAX_ERRNO;
    if (has_failed) {
        ending.detail.key.error = -ending.result;
    } else if (rule->flags & PROBE_MOVES_BYTES) {
        ending.detail.bytes = ending.result;
        ending.detail.key.flags = SUM_SIZED;
    }
    if (rule->flags & PROBE_FILE_AT_EXIT)
        call->file = file_in_argument(thread, rule);
    else if ((rule->flags & PROBE_FILE_IS_RESULT) && !has_failed)
        call->file = identify_file(thread, ending.result);
    if (rule->flags & PROBE_EXECUTES)
        open_call(call, thread, call->probe);
    else if (control.logs && !is_too_fast(&ending))
        send_arguments(thread, rule, ending.result);
    ending.has_stack = !(rule->flags & PROBE_RESTORES) && (has_failed || !(rule->flags & PROBE_EXECUTES));
    ending.detail.is_span = control.slower_than_ns != 0;
    end_call(context, &ending);
    call->start_ns = 0;
}

SEC("raw_tp/sys_enter")
int enter_syscall(struct bpf_raw_tracepoint_args *context)
{
    begin_syscall(context->args[1]);
    return 0;
}

SEC("raw_tp/sys_exit")
int exit_syscall(struct bpf_raw_tracepoint_args *context)
{
    end_syscall(context, context->args[1]);
    return 0;
}

/* Of the events `raw_syscalls`, which stand in for the raw tracepoints where those lose calls. */
struct syscall_record {
    __u64 common, number;
    __s64 result; /* at the exit */
};

/* A program on an event returns 1, since 0 would take the event from others who record it. */
SEC("tracepoint")
int enter_syscall_event(struct syscall_record *record)
{
    begin_syscall(record->number);
    return 1;
}

SEC("tracepoint")
int exit_syscall_event(struct syscall_record *record)
{
    end_syscall(record, record->result);
    return 1;
}

/* A thread's open functions are a stack in the map `open_calls`. Exceptions and longjmp leave calls on it that will
 * never return: they are told by their stack pointer, which the thread has since passed. */
struct unwinding {
    struct pending_call_key key;
    __u64 above_sp; /* calls at or above this stay */
    __u32 *depth;
};

static long abandon_top(__u32 step, struct unwinding *work)
{
    work->key.depth = *work->depth;
    struct pending_call *call = bpf_map_lookup_elem(&open_calls, &work->key);
    if (!call || call->sp >= work->above_sp)
        return 1;
    abandon_call(call);
    bpf_map_delete_elem(&open_calls, &work->key);
    return --*work->depth == 0;
}

/* Returns the innermost call that stays, or NULL. Its key is then in `work`. */
static __always_inline struct pending_call *abandon_below(struct unwinding *work, __u64 sp)
{
    work->above_sp = sp;
    bpf_loop(MAX_OPEN_CALLS, abandon_top, work, 0);
    work->key.depth = *work->depth;
    return bpf_map_lookup_elem(&open_calls, &work->key);
}

static __always_inline struct thread_state *probed_thread(void *context)
{
    struct thread_state *thread = control.resumed_ns ? traced_thread() : 0;
    __u32 only_pid = bpf_get_attach_cookie(context) >> COOKIE_PID_SHIFT;
    return thread && !thread->is_held && (!only_pid || only_pid == thread->pid) ? thread : 0;
}

static __always_inline int enter_function(__u64 *registers, int in_kernel)
{
    static const struct pending_call blank;
    struct thread_state *thread = probed_thread(registers);
    if (!thread)
        return 0;
    __u16 probe = bpf_get_attach_cookie(registers);
    __u64 sp = registers[PT_SP], return_address = in_kernel ? 0 : return_address_of(registers),
          bit = 1ULL << (probe % PROBE_MAX_OTHERS);
    struct unwinding work = {{bpf_get_current_task(), in_kernel}, .depth = &thread->depths[in_kernel]};

    /* The kernel changes stacks for an interrupt. A call with our sp and return address has jumped here, and goes on.
     */
    struct pending_call *outer = abandon_below(&work, in_kernel ? 0 : sp);
    if (outer && outer->sp == sp &&
        (outer->entry == probed_address(registers, in_kernel) || outer->return_address != return_address))
        outer = abandon_below(&work, sp + 1);
    __u64 enclosing = outer ? outer->enclosing : 0;

    work.key.depth++;
    bpf_map_update_elem(&open_calls, &work.key, &blank, BPF_ANY);
    struct pending_call *call = bpf_map_lookup_elem(&open_calls, &work.key);
    if (!call) {
        count_loss(LOST_CALLS);
        return 0;
    }
    thread->depths[in_kernel]++;
    open_call(call, thread, probe);
    COPY_ARGUMENTS(call->arguments, registers, PT_FUNCTION_ARGUMENTS);
    call->flags = enclosing & bit ? SUM_NESTED : 0;
    call->enclosing = enclosing | bit;
    call->entry = probed_address(registers, in_kernel);
    call->sp = sp;
    call->return_address = return_address;
    call->start_ns = bpf_ktime_get_ns();
    return 0;
}

struct returning {
    struct ending ending;
    struct pending_call_key key;
    struct thread_state *thread;
    __u64 *registers;
    __u64 sp, return_address;
};

/* One return ends a function, and those that jumped to it. */
static __always_inline long return_from_top(struct returning *work, int in_kernel)
{
    work->key.depth = work->thread->depths[in_kernel];
    struct pending_call *call = bpf_map_lookup_elem(&open_calls, &work->key);
    if (!call || call->sp != work->sp || call->return_address != work->return_address)
        return 1;
    work->ending.call = call;
    work->ending.detail = (struct stack_detail){.is_span = 1};
    if (call->start_ns < control.resumed_ns)
        abandon_call(call);
    else
        end_call(work->registers, &work->ending);
    bpf_map_delete_elem(&open_calls, &work->key);
    work->thread->depths[in_kernel]--;
    return 0;
}

static long return_from_user_top(__u32 step, struct returning *work)
{
    return return_from_top(work, 0);
}

static __always_inline int leave_function(__u64 *registers, int in_kernel)
{
    __u64 time_ns = bpf_ktime_get_ns();
    struct thread_state *thread = probed_thread(registers);
    if (!thread || !thread->depths[in_kernel])
        return 0;
    /* The user's function stands at its last instruction, and the kernel's has returned. */
    __u64 sp = registers[PT_SP] - (in_kernel ? RETURN_POPS_BYTES : 0);
    struct returning work = {
        {.time_ns = time_ns, .result = registers[PT_RESULT], .has_stack = 1, .in_kernel = in_kernel},
        {bpf_get_current_task(), in_kernel},
        thread,
        registers,
        sp,
        in_kernel ? 0 : return_address_of(registers)};
    struct unwinding stale = {work.key, .depth = &thread->depths[in_kernel]};
    if (in_kernel) {
        if (return_from_top(&work, 1) && abandon_below(&stale, sp))
            return_from_top(&work, 1);
    } else if (abandon_below(&stale, sp)) {
        bpf_loop(PROBE_MAX_OTHERS, return_from_user_top, &work, 0);
    }
    return 0;
}

BPF_MAP(PROG_ARRAY, __u32, __u32, 1, 0) no_programs SEC(".maps");

/* From Linux 6.13 on, a program may get a private stack, of which there is one for each CPU. But a uprobe's program can
 * be preempted by another thread's run of it, which then overwrites its variables, and that can crash the kernel. A
 * program with a tail call keeps the thread's stack. This one leads nowhere. */
static __always_inline void keep_threads_stack(void *context)
{
    if (bpf_core_field_exists(((struct bpf_prog_aux *)0)->priv_stack_ptr))
        bpf_tail_call(context, &no_programs, 0);
}

SEC("uprobe")
int enter_user_function(__u64 *registers)
{
    keep_threads_stack(registers);
    return enter_function(registers, 0);
}

SEC("uprobe")
int leave_user_function(__u64 *registers)
{
    keep_threads_stack(registers);
    return leave_function(registers, 0);
}

/* For a function whose first instruction is also its last: two probes at one place would run in no set order. */
SEC("uprobe")
int pass_user_function(__u64 *registers)
{
    keep_threads_stack(registers);
    enter_function(registers, 0);
    return leave_function(registers, 0);
}

SEC("kprobe")
int enter_kernel_function(__u64 *registers)
{
    return enter_function(registers, 1);
}

SEC("kretprobe")
int leave_kernel_function(__u64 *registers)
{
    return leave_function(registers, 1);
}

static __always_inline void send_record(const struct thread_state *thread, const struct probe_rule *rule,
                                        const char *record, __u64 time_ns)
{
    struct text_event *event = begin_text(thread, time_ns, 0, PATH_BYTES);
    if (!event)
        return;
    __u16 string[2] = {0}; /* where it starts, and its size */
    if (rule->last_string_at)
        bpf_probe_read_kernel(string, sizeof string, record + rule->last_string_at);
    __u64 size = string[0] + string[1] > rule->record_size ? string[0] + string[1] : rule->record_size;
    asm volatile("" : "+r"(size));
    if (size > PATH_BYTES)
        size = PATH_BYTES;
    event->size = size;
    bpf_probe_read_kernel(event->text, size, record);
    end_event(event);
}

SEC("tracepoint")
int hit_tracepoint(void *record)
{
    struct thread_state *thread = probed_thread(record);
    __u16 probe = bpf_get_attach_cookie(record);
    const struct probe_rule *rule = rule_of(probe);
    if (!thread || !rule)
        return 1;
    struct pending_call call = {.start_ns = bpf_ktime_get_ns(), .flags = SUM_INSTANT};
    open_call(&call, thread, probe);
    if (rule->field_size) {
        __u64 spare_bits = 64 - 8 * rule->field_size, field = 0;
        bpf_probe_read_kernel(&field, sizeof field, (const char *)record + rule->field_at);
        field <<= spare_bits;
        field = rule->field_is_signed ? (__u64)((__s64)field >> spare_bits) : field >> spare_bits;
        for (int i = 0; i < CALL_ARGUMENTS; i++)
            call.arguments[i] = field;
    }
    if (control.logs)
        send_record(thread, rule, record, call.start_ns);
    struct ending ending = {.call = &call, .time_ns = call.start_ns, .has_stack = 1, .in_kernel = 1};
    end_call(record, &ending);
    return 1;
}

static __always_inline void abandon_functions(__u64 task, struct thread_state *thread, int in_kernel)
{
    struct unwinding work = {{task, in_kernel}, .depth = &thread->depths[in_kernel]};
    if (*work.depth)
        abandon_below(&work, -1);
}

SEC("raw_tp/sched_process_fork")
int follow_fork(struct bpf_raw_tracepoint_args *context)
{
    __u64 child = context->args[1], ids = ids_of((void *)child);
    __u32 tid = ids;
    bpf_map_delete_elem(&processes, &tid); /* its last owner has ended */
    struct thread_state *thread = traced_thread() ? add_thread(child, ids) : 0;
    struct event_header *event =
        thread && control.tells_forks && thread->pid == tid ? begin_event(thread, EVENT_FORK, sizeof *event) : 0;
    if (event)
        bpf_ringbuf_submit(event, BPF_RB_FORCE_WAKEUP);
    return 0;
}

SEC("raw_tp/sched_process_exec")
int follow_exec(void *context)
{
    struct thread_state *thread = control.scope == SCOPE_PROCESSES ? traced_thread() : known_thread();
    if (!thread)
        return 0;
    abandon_functions(bpf_get_current_task(), thread, 0);
    thread->is_held = thread->serial = 0;
    thread->tid = thread->pid;
    return 0;
}

/* Later than its exit, after which a thread can still meet tracepoints. */
SEC("raw_tp/sched_process_free")
int forget_thread(struct bpf_raw_tracepoint_args *context)
{
    __u64 task = context->args[0];
    struct thread_state *thread = bpf_map_lookup_elem(&threads, &task);
    if (!thread)
        return 0;
    abandon_functions(task, thread, 0);
    abandon_functions(task, thread, 1);
    bpf_map_delete_elem(&threads, &task);
    return 0;
}

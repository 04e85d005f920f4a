/* Tells a wake-up by the current task from one by an interrupt that only borrows its CPU.
 *
 * The kernel's own answer lies in its preemption count. On x86-64 that is a per-CPU variable, which BPF finds only in a
 * kernel with CONFIG_KALLSYMS_ALL, and its bits for hard interrupts differ between releases. So this goes by where the
 * kernel runs an interrupt: on a stack of its own, in a thread of its own, or in one of the places below. */
#pragma once

#include "linux/bpf/stack_ring.bpf.h"

enum {
    TASK_EXITING = 0x4,
    TASK_IO_WORKER = 0x10,
    TASK_KERNEL_THREAD = 0x200000,
    SERVING_SOFT_INTERRUPT = 0x100,
};

static __always_inline __u64 user_register(struct task_struct *task, __u64 place)
{
    __u64 value = 0;
    bpf_probe_read_kernel(&value, sizeof value, (const char *)bpf_task_pt_regs(task) + place * sizeof value);
    return value;
}

static __always_inline __s32 current_syscall(struct task_struct *task)
{
    return (__s32)user_register(task, PT_SYSCALL);
}

#define STARTS_WITH(text, prefix) starts_with(text, prefix, sizeof(prefix) - 1)

static __always_inline int starts_with(const char *text, const char *prefix, int length)
{
    char difference = 0;
#pragma unroll
    for (int i = 0; i < length; i++)
        difference |= text[i] ^ prefix[i];
    return !difference;
}

#if defined(__aarch64__)

/* Before Linux 6.0, a soft interrupt runs on the task's stack. */
static __always_inline int has_interrupt_on_own_stack(struct task_struct *task)
{
    return task->thread_info.preempt_count & SERVING_SOFT_INTERRUPT;
}

#else

/* By an address in the kernel's entry code: whether that code serves page faults. */
BPF_MAP(HASH, __u64, __u8, 64, 0) kernel_entries SEC(".maps");

/* The entry code saves the user's registers, and then calls its handler. */
static __always_inline int is_in_page_fault(struct task_struct *task)
{
    static const char format[] = "%ps";
    __u64 return_address = user_register(task, -1);
    const __u8 *known = bpf_map_lookup_elem(&kernel_entries, &return_address);
    if (known)
        return *known;
    char name[24] = {0};
    if (bpf_snprintf(name, sizeof name, format, &return_address, sizeof return_address) <= 0)
        return 0;
    __u8 is_fault = STARTS_WITH(name, "asm_exc_page_fault");
    bpf_map_update_elem(&kernel_entries, &return_address, &is_fault, BPF_NOEXIST);
    return is_fault;
}

/* An interrupt that comes in user mode finds the task's stack empty, and runs on it. */
static __always_inline int has_interrupt_on_own_stack(struct task_struct *task)
{
    return !(task->flags & (TASK_KERNEL_THREAD | TASK_IO_WORKER | TASK_EXITING)) && current_syscall(task) < 0 &&
           !is_in_page_fault(task);
}

#endif

/* Under load, and always with `threadirqs`, the kernel leaves its interrupts to these. */
static __always_inline int is_thread_for_interrupts(const struct task_struct *task)
{
    char name[16] = {0};
    if (!(task->flags & TASK_KERNEL_THREAD) || bpf_get_current_comm(name, sizeof name) != 0)
        return 0;
    return STARTS_WITH(name, "ksoftirqd/") | STARTS_WITH(name, "ktimers/") | STARTS_WITH(name, "irq/") |
           STARTS_WITH(name, "irq_work/") | STARTS_WITH(name, "napi/");
}

/* The tracepoint's arguments lie on the stack that the kernel is using. Our own variables need not: from Linux 6.13 on,
 * a program may get a private stack. A task's stack ends with the user's registers, whatever its size. */
static __always_inline int is_on_own_stack(struct task_struct *task, const struct bpf_raw_tracepoint_args *context)
{
    return (const void *)context >= task->stack && (const void *)context < (const void *)bpf_task_pt_regs(task);
}

/* For the current task. */
static __always_inline int acts_for_itself(struct task_struct *task, const struct bpf_raw_tracepoint_args *context)
{
    /* A real-time kernel has this field, and runs soft interrupts on the task's stack. */
    if (bpf_core_field_exists(task->softirq_disable_cnt) && task->softirq_disable_cnt & SERVING_SOFT_INTERRUPT)
        return 0;
    return task->pid && is_on_own_stack(task, context) && !has_interrupt_on_own_stack(task) &&
           !is_thread_for_interrupts(task);
}

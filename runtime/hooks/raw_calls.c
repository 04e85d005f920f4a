/* prctl(), ptrace() and syscall(), through which a program does some things that we must know of. They take a varying
 * number of arguments, which lie where as many fixed ones would. Any other call is passed on by a jump, and shows no
 * frame of ours. */
#include <linux/prctl.h>
#include <linux/ptrace.h>
#include <sys/syscall.h>

#include "runtime/hooks/exec.h"
#include "runtime/hooks/seccomp_filter.h"
#include "runtime/preload/interpose.h"
#include "runtime/preload/process.h"
#include "runtime/preload/sandbox.h"
#include "runtime/timer/signal_stack.h"
#include "runtime/timer/signals.h"
#include "runtime/timer/timer.h"

typedef int prctl_function(long option, long a, long b, long c, long d);
typedef long ptrace_function(long request, long a, long b, long c);
typedef long syscall_function(long number, long a, long b, long c, long d, long e, long f);

INTERPOSES_AS(prctl_function, prctl)
INTERPOSES_AS(ptrace_function, ptrace)
INTERPOSES_AS(syscall_function, syscall)

EXPORTED prctl_function own_prctl __asm__("prctl");
EXPORTED ptrace_function own_ptrace __asm__("ptrace");
EXPORTED syscall_function own_syscall __asm__("syscall");

static __attribute__((noinline)) int rename_thread(long name)
{
    int result = next_prctl()(PR_SET_NAME, name, 0, 0, 0);
    if (result == 0)
        timer_rename_thread(pthread_self(), (const char *)name);
    return result;
}

/* If the kernel then refuses the filter, we have only been more careful than we had to. */
static void enter_sandbox(call_set forbidden, bool binds_all_threads)
{
    if (process_begin())
        timer_prepare_sandbox(forbidden, binds_all_threads);
    sandbox_forbid(forbidden);
}

static void enter_filter(const struct sock_fprog *filter, bool binds_all_threads)
{
    /* A library may pass no filter, to learn which flags the kernel has. */
    if (!filter || !filter->filter || !filter->len)
        return;
    call_set forbidden = 0;
    for (enum call call = 0; call < CALL_COUNT; call++) {
        struct seccomp_data data;
        unsigned known_arguments = call_describe(call, &data);
        forbidden |= seccomp_filter_allows(filter, &data, known_arguments) ? 0 : CALL_BIT(call);
    }
    enter_sandbox(forbidden, binds_all_threads);
}

/* If the system call `number` would restrict the process, prepares for that. */
static __attribute__((noinline)) void notice(long number, long a, long b, long c)
{
    const unsigned first = (unsigned)a, second = (unsigned)b;
    const struct sock_fprog *filter = (const void *)c;
    bool is_seccomp = number == SYS_seccomp, sets_mode = number == SYS_prctl && first == PR_SET_SECCOMP;
    if ((is_seccomp && first == SECCOMP_SET_MODE_FILTER) || (sets_mode && second == SECCOMP_MODE_FILTER))
        enter_filter(filter, is_seccomp && (second & SECCOMP_FILTER_FLAG_TSYNC));
    else if ((is_seccomp && first == SECCOMP_SET_MODE_STRICT && !second && !filter) ||
             (sets_mode && second == SECCOMP_MODE_STRICT))
        enter_sandbox(ALL_CALLS, false);
    else if (number == SYS_prctl && first == PR_SET_TSC && second == PR_TSC_SIGSEGV)
        enter_sandbox(CALL_BIT(CALL_READ_CLOCK), false);
}

int own_prctl(long option, long a, long b, long c, long d)
{
    if ((int)option == PR_SET_NAME)
        return rename_thread(a);
    notice(SYS_prctl, option, a, b);
    return next_prctl()(option, a, b, c, d);
}

long own_ptrace(long request, long a, long b, long c)
{
    if ((int)request == PTRACE_TRACEME)
        timer_prepare_debugger();
    return next_ptrace()(request, a, b, c);
}

long own_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_prctl)
        return own_prctl(a, b, c, d, e);
    if (number == SYS_execve)
        return exec_program((const char *)a, (char **)b, (char **)c);
    if (number == SYS_sigaltstack)
        return signal_stack_replace((const stack_t *)a, (stack_t *)b);
    if (number == SYS_rt_sigaction && signals_is_reserved((int)a))
        return signals_replace_raw_action((const void *)b, (void *)c);
    if (number == SYS_seccomp)
        notice(number, a, b, c);
    /* The one call that delivers a CPU timer's signal before it is done. */
    if (number == SYS_io_uring_enter && process_is_optional())
        timer_hold(OMITTED_IO_URING, true);
    return next_syscall()(number, a, b, c, d, e, f);
}

/* prctl(), ptrace() and syscall(), through which a program does some things that we must know of. They take a varying
 * number of arguments, which lie where as many fixed ones would. Any other call is passed on by a jump, and shows no
 * frame of ours. */
#include <linux/prctl.h>
#include <linux/ptrace.h>
#include <sys/syscall.h>

#include "runtime/preload/exec.h"
#include "runtime/preload/interpose.h"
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

static __attribute__((noinline)) void notice(long number, long a, long b, long c)
{
    sandbox_notice_call(number, (long[]){a, b, c});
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
    return next_syscall()(number, a, b, c, d, e, f);
}

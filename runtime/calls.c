#include "runtime/calls.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

enum { FIRST = 1, SECOND = 2, THIRD = 4, FOURTH = 8, READ_WRITE = PROT_READ | PROT_WRITE };

/* The kernel's MAKE_THREAD_CPUCLOCK(0, CPUCLOCK_VIRT), for which libc has no name. */
enum { CLOCK_THREAD_USER_TIME = -3 };

/* An argument that is fixed here takes the place of the caller's, so a filter is asked about the very call we make. */
static const struct {
    int number;
    unsigned fixed;
    int arguments[6];
} table[CALL_COUNT] = {
    [CALL_OPEN] = {SYS_openat, FIRST | THIRD, {AT_FDCWD, 0, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY}},
    [CALL_OPEN_SHARED] = {SYS_openat, FIRST | THIRD, {AT_FDCWD, 0, O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY}},
    [CALL_READ] = {SYS_read},
    [CALL_READ_AT] = {SYS_pread64},
    [CALL_CLOSE] = {SYS_close},
    [CALL_COPY_DESCRIPTOR] = {SYS_fcntl, SECOND, {0, F_DUPFD}},
    [CALL_KEEP_AT_EXEC] = {SYS_fcntl, SECOND | THIRD, {0, F_SETFD, 0}},
    [CALL_CLOSES_AT_EXEC] = {SYS_fcntl, SECOND, {0, F_GETFD}},
    [CALL_STAT] = {SYS_newfstatat},
    [CALL_ACCESS] = {SYS_faccessat},
    [CALL_GET_ATTRIBUTE] = {SYS_getxattr},
    [CALL_MAP] = {SYS_mmap, ~SECOND, {0, 0, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1}},
    [CALL_MAP_STACK] = {SYS_mmap, ~SECOND, {0, 0, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1}},
    [CALL_MAP_SHARED] = {SYS_mmap, FIRST | THIRD | FOURTH, {0, 0, READ_WRITE, MAP_SHARED}},
    [CALL_UNMAP] = {SYS_munmap},
    [CALL_WIPE_ON_FORK] = {SYS_madvise, THIRD, {0, 0, MADV_WIPEONFORK}},
    [CALL_DO_NOT_DUMP] = {SYS_madvise, THIRD, {0, 0, MADV_DONTDUMP}},
    [CALL_READ_MEMORY] = {SYS_process_vm_readv},
    [CALL_GET_LIMIT] = {SYS_prlimit64, FIRST | THIRD},
    [CALL_GET_PID] = {SYS_getpid},
    [CALL_GET_TID] = {SYS_gettid},
    [CALL_GET_PARENT] = {SYS_getppid},
    [CALL_GET_USER] = {SYS_getuid},
    [CALL_GET_GROUP] = {SYS_getgid},
    [CALL_GET_NAME] = {SYS_prctl, FIRST, {PR_GET_NAME}},
    [CALL_GET_CPU_TIME] = {SYS_clock_gettime, FIRST, {CLOCK_THREAD_CPUTIME_ID}},
    [CALL_NAP] = {SYS_futex, SECOND | THIRD, {0, FUTEX_WAIT_PRIVATE}},
    [CALL_TIMER_CREATE] = {SYS_timer_create, FIRST, {CLOCK_THREAD_CPUTIME_ID}},
    [CALL_USER_TIMER_CREATE] = {SYS_timer_create, FIRST, {CLOCK_THREAD_USER_TIME}},
    [CALL_TIMER_SET] = {SYS_timer_settime},
    [CALL_TIMER_DELETE] = {SYS_timer_delete},
    [CALL_SIGNAL_ACTION] = {SYS_rt_sigaction},
    [CALL_SIGNAL_MASK] = {SYS_rt_sigprocmask, FOURTH, {0, 0, 0, sizeof(uint64_t)}},
    [CALL_SIGNAL_STACK] = {SYS_sigaltstack},
    [CALL_SIGNAL_THREAD] = {SYS_tgkill},
    [CALL_SIGNAL_PROCESS] = {SYS_kill},
    [CALL_SIGNAL_QUEUE] = {SYS_rt_sigqueueinfo},
    [CALL_SIGNAL_RETURN] = {SYS_rt_sigreturn},
};

call_set calls_forbidden;

static unsigned calls_under_way; /* atomic */

#if defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64

static inline long enter_kernel(long number, const long *arguments)
{
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = arguments[0], x1 __asm__("x1") = arguments[1];
    register long x2 __asm__("x2") = arguments[2], x3 __asm__("x3") = arguments[3];
    register long x4 __asm__("x4") = arguments[4], x5 __asm__("x5") = arguments[5];
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64

static inline long enter_kernel(long number, const long *arguments)
{
    long first = arguments[0], second = arguments[1], third = arguments[2];
    register long r10 __asm__("r10") = arguments[3], r8 __asm__("r8") = arguments[4], r9 __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}
#endif

long call_make(enum call call, const long arguments[6])
{
    long whole[6], result = -EPERM;
    for (unsigned i = 0; i < 6; i++)
        whole[i] = table[call].fixed >> i & 1 ? table[call].arguments[i] : arguments[i];
    __atomic_fetch_add(&calls_under_way, 1, __ATOMIC_SEQ_CST);
    if (!(__atomic_load_n(&calls_forbidden, __ATOMIC_SEQ_CST) & CALL_BIT(call)))
        result = enter_kernel(table[call].number, whole);
    __atomic_fetch_sub(&calls_under_way, 1, __ATOMIC_RELEASE);
    return result;
}

void calls_forbid(call_set calls)
{
    /* The wait has an end, since a forked child also counts the calls of threads that it does not have. */
    enum { NAP_NS = 1000 * 1000, MOST_NAPS = 100 };
    bool may_nap = calls_are_allowed(CALL_BIT(CALL_NAP));
    __atomic_fetch_or(&calls_forbidden, calls, __ATOMIC_SEQ_CST);
    for (int naps = 0; may_nap && naps < MOST_NAPS && __atomic_load_n(&calls_under_way, __ATOMIC_SEQ_CST); naps++)
        enter_kernel(SYS_futex, (long[6]){(long)&(int){0}, FUTEX_WAIT_PRIVATE, 0, (long)&(struct timespec){0, NAP_NS}});
}

unsigned call_describe(enum call call, struct seccomp_data *data)
{
    *data = (struct seccomp_data){table[call].number, OWN_ARCHITECTURE, (uint64_t)call_make};
    for (unsigned i = 0; i < 6; i++)
        data->args[i] = (uint64_t)(long)table[call].arguments[i];
    return table[call].fixed;
}

void call_nap(long nanoseconds)
{
    CALL(CALL_NAP, (long)&(int){0}, 0, 0, (long)&(struct timespec){.tv_nsec = nanoseconds});
}

void *call_map(size_t size)
{
    long address = CALL(CALL_MAP, 0, (long)size);
    return address < 0 ? NULL : (void *)address;
}

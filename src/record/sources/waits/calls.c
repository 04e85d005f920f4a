#include "record/sources/waits/calls.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#define CALL(call, ...) [SYS_##call] = {#call, __VA_ARGS__}
#define ON_FD(call) CALL(call, WAIT_IO, .has_fd = true)
#define IDLE(call, class) CALL(call, class, .is_idle = true)

static const struct waiting_call calls[] = {
    ON_FD(read),
    ON_FD(write),
    ON_FD(pread64),
    ON_FD(pwrite64),
    ON_FD(readv),
    ON_FD(writev),
    ON_FD(preadv),
    ON_FD(pwritev),
    ON_FD(preadv2),
    ON_FD(pwritev2),
    ON_FD(sendfile),
    ON_FD(splice),
    ON_FD(tee),
    ON_FD(vmsplice),
    ON_FD(copy_file_range),
    ON_FD(connect),
    ON_FD(sendto),
    ON_FD(recvfrom),
    ON_FD(sendmsg),
    ON_FD(recvmsg),
    ON_FD(sendmmsg),
    ON_FD(recvmmsg),
    ON_FD(fsync),
    ON_FD(fdatasync),
    ON_FD(syncfs),
    ON_FD(sync_file_range),
    ON_FD(ftruncate),
    ON_FD(fallocate),
    ON_FD(fstat),
    ON_FD(getdents64),
    ON_FD(readahead),
    ON_FD(fadvise64),
    ON_FD(ioctl),
    ON_FD(lseek),
    CALL(accept, WAIT_IO, .has_fd = true, .is_idle = true),
    CALL(accept4, WAIT_IO, .has_fd = true, .is_idle = true),
    CALL(openat, WAIT_IO),
    CALL(close, WAIT_IO),
    CALL(newfstatat, WAIT_IO),
    CALL(statx, WAIT_IO),
    CALL(faccessat, WAIT_IO),
    CALL(readlinkat, WAIT_IO),
    CALL(renameat, WAIT_IO),
    CALL(renameat2, WAIT_IO),
    CALL(unlinkat, WAIT_IO),
    CALL(mkdirat, WAIT_IO),
    CALL(truncate, WAIT_IO),
    CALL(sync, WAIT_IO),
    CALL(msync, WAIT_IO),
    CALL(io_submit, WAIT_IO),
    CALL(io_getevents, WAIT_IO),
    CALL(io_pgetevents, WAIT_IO),
    CALL(msgsnd, WAIT_IO),
    CALL(msgrcv, WAIT_IO),
    CALL(mq_timedsend, WAIT_IO),
    CALL(mq_timedreceive, WAIT_IO),
    CALL(futex, WAIT_LOCK),
    CALL(semop, WAIT_LOCK),
    CALL(semtimedop, WAIT_LOCK),
    CALL(flock, WAIT_LOCK, .has_fd = true),
    CALL(fcntl, WAIT_LOCK, .has_fd = true),
    CALL(nanosleep, WAIT_SLEEP),
    CALL(clock_nanosleep, WAIT_SLEEP),
    IDLE(rt_sigsuspend, WAIT_SLEEP),
    IDLE(rt_sigtimedwait, WAIT_SLEEP),
    IDLE(ppoll, WAIT_POLL),
    IDLE(pselect6, WAIT_POLL),
    IDLE(epoll_pwait, WAIT_POLL),
    IDLE(epoll_pwait2, WAIT_POLL),
    IDLE(io_uring_enter, WAIT_POLL),
    IDLE(wait4, WAIT_JOIN),
    IDLE(waitid, WAIT_JOIN),
    CALL(clone, WAIT_OTHER),
    CALL(clone3, WAIT_OTHER),
    CALL(execve, WAIT_OTHER),
    CALL(mmap, WAIT_OTHER),
    CALL(munmap, WAIT_OTHER),
    CALL(mremap, WAIT_OTHER),
    CALL(mprotect, WAIT_OTHER),
    CALL(madvise, WAIT_OTHER),
    CALL(brk, WAIT_OTHER),
    CALL(membarrier, WAIT_OTHER),
    CALL(restart_syscall, WAIT_OTHER),
#ifdef SYS_open /* Arm has only their successors */
    CALL(open, WAIT_IO),
    CALL(stat, WAIT_IO),
    CALL(lstat, WAIT_IO),
    CALL(access, WAIT_IO),
    CALL(readlink, WAIT_IO),
    CALL(rename, WAIT_IO),
    CALL(unlink, WAIT_IO),
    CALL(mkdir, WAIT_IO),
    CALL(rmdir, WAIT_IO),
    IDLE(pause, WAIT_SLEEP),
    IDLE(poll, WAIT_POLL),
    IDLE(select, WAIT_POLL),
    IDLE(epoll_wait, WAIT_POLL),
    CALL(vfork, WAIT_OTHER),
    CALL(fork, WAIT_OTHER),
#endif
};

/* Programs sleep for less than a second by waiting for no descriptor at all. */
static bool polls_nothing(const struct blocked_call *call)
{
    switch (call->number) {
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return (int)call->arguments[0] == 0;
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return call->arguments[1] == 0;
    default:
        return false;
    }
}

struct waiting_call waiting_call_of(const struct blocked_call *call)
{
    if (call->number == SYSCALL_FAULT)
        return (struct waiting_call){"page fault", WAIT_IO};
    if (call->number == SYSCALL_STOPPED)
        return (struct waiting_call){"stopped", WAIT_OTHER};
    if ((size_t)call->number >= ARRAY_COUNT(calls) || !calls[call->number].name)
        return (struct waiting_call){NULL, WAIT_OTHER};

    struct waiting_call known = calls[call->number];
#ifndef SYS_pause
    if (call->number == SYS_ppoll && polls_nothing(call) && !call->arguments[2]) /* how libc pauses here */
        return (struct waiting_call){known.name, WAIT_SLEEP, .is_idle = true};
#endif
    if (polls_nothing(call))
        return (struct waiting_call){known.name, WAIT_SLEEP};

    /* To read these is to wait for the user, or for an event. */
    if (call->number == SYS_read && (call->file_kind == FILE_KIND_TERMINAL || call->file_kind == FILE_KIND_EVENT))
        known.is_idle = true;
    return known;
}

static int futex_operation(const struct blocked_call *call)
{
    return (int)call->arguments[1] & FUTEX_CMD_MASK;
}

enum futex_shape futex_shape_of(const struct blocked_call *call)
{
    enum { CONTENDED = 2 };
    if (call->number != SYS_futex)
        return FUTEX_SHAPE_NONE;
    if (futex_operation(call) == FUTEX_LOCK_PI || futex_operation(call) == FUTEX_LOCK_PI2)
        return FUTEX_SHAPE_OWNED;
    return futex_expected_value(call) == CONTENDED || futex_is_robust_mutex(call) ? FUTEX_SHAPE_MUTEX
                                                                                  : FUTEX_SHAPE_OTHER;
}

bool futex_takes_deadline(const struct blocked_call *call)
{
    return futex_operation(call) == FUTEX_WAIT_BITSET;
}

bool futex_is_robust_mutex(const struct blocked_call *call)
{
    return futex_expected_value(call) & FUTEX_WAITERS;
}

bool futex_is_shared(const struct blocked_call *call)
{
    return !(call->arguments[1] & FUTEX_PRIVATE_FLAG);
}

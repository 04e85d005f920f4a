#include "record/sources/trace/syscalls.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "query/names/candidates.h"

/* The build lists those that the C library's headers know. These came with Linux 6.5 and later. */
static const char *const newer_names[] = {
    "cachestat",  "fchmodat2",  "map_shadow_stack",  "futex_wake",        "futex_wait",       "futex_requeue",
    "statmount",  "listmount",  "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
    "setxattrat", "getxattrat", "listxattrat",       "removexattrat",
};
enum { FIRST_NEWER = 451 };

static const char *const names[PROBE_FIRST_OTHER] = {
#include "syscall_names.inc"
    [PROBE_UNKNOWN_SYSCALL] = "[unknown]",
    [PROBE_COMPAT_SYSCALL] = "[32-bit]",
};

#define CALL(name, ...) [SYS_##name] = {__VA_ARGS__}
#define MOVES(name, signature) CALL(name, signature, PROBE_MOVES_BYTES)
#define OPENS(name, signature) CALL(name, signature, PROBE_FILE_IS_RESULT)

static const struct {
    const char *signature;
    uint8_t flags;
} calls[PROBE_FIRST_OTHER] = {
    MOVES(read, "fBu"),
    MOVES(write, "fbu"),
    MOVES(pread64, "fBul"),
    MOVES(pwrite64, "fbul"),
    MOVES(readv, "fxd"),
    MOVES(writev, "fxd"),
    MOVES(preadv, "fxdl"),
    MOVES(pwritev, "fxdl"),
    MOVES(preadv2, "fxdlxx"),
    MOVES(pwritev2, "fxdlxx"),
    MOVES(sendfile, "fexu"),
    MOVES(splice, "exfxux"),
    MOVES(tee, "efux"),
    MOVES(vmsplice, "fxux"),
    MOVES(copy_file_range, "exfxux"),
    MOVES(sendto, "fbuGad"),
    MOVES(recvfrom, "fBuGAx"),
    MOVES(sendmsg, "fxG"),
    MOVES(recvmsg, "fxG"),
    CALL(sendmmsg, "fxdG"),
    CALL(recvmmsg, "fxdGt"),

    OPENS(openat, "esOm"),
    OPENS(openat2, "esxu"),
    OPENS(memfd_create, "sx"),
    CALL(close, "f"),
    CALL(close_range, "ddx"),
    CALL(lseek, "flW"),
    CALL(dup, "f"),
    CALL(dup3, "fex"),
    CALL(pipe2, "px"),
    CALL(fcntl, "fNx"),
    CALL(ioctl, "fxx"),
    CALL(flock, "fd"),
    CALL(fsync, "f"),
    CALL(fdatasync, "f"),
    CALL(syncfs, "f"),
    CALL(sync_file_range, "fllx"),
    CALL(sync, ""),
    CALL(truncate, "sl"),
    CALL(ftruncate, "fl"),
    CALL(fallocate, "fxll"),
    CALL(fadvise64, "flld"),
    CALL(readahead, "flu"),
    CALL(fstat, "fx"),
    CALL(newfstatat, "esxT"),
    CALL(statx, "esTxx"),
    CALL(statfs, "sx"),
    CALL(fstatfs, "fx"),
    CALL(faccessat, "esK"),
    CALL(faccessat2, "esKx"),
    CALL(readlinkat, "esBu"),
    CALL(getdents64, "fxu"),
    CALL(getcwd, "su"),
    CALL(chdir, "s"),
    CALL(fchdir, "f"),
    CALL(chroot, "s"),
    CALL(mkdirat, "esm"),
    CALL(unlinkat, "esT"),
    CALL(renameat, "eses"),
    CALL(renameat2, "esesx"),
    CALL(linkat, "esesT"),
    CALL(symlinkat, "ses"),
    CALL(fchmod, "fm"),
    CALL(fchmodat, "esm"),
    CALL(fchown, "fdd"),
    CALL(fchownat, "esddT"),
    CALL(utimensat, "esxT"),
    CALL(umask, "m"),
    CALL(getxattr, "ssxu"),
    CALL(lgetxattr, "ssxu"),
    CALL(fgetxattr, "fsxu"),
    CALL(mount, "sssxx"),
    CALL(umount2, "sx"),
    CALL(inotify_add_watch, "esx"),

    CALL(socket, "DYd"),
    CALL(socketpair, "DYdp"),
    CALL(connect, "fad", PROBE_FILE_AT_EXIT),
    CALL(bind, "fad", PROBE_FILE_AT_EXIT),
    CALL(listen, "fd", PROBE_FILE_AT_EXIT),
    CALL(accept, "fAx"),
    CALL(accept4, "fAxx"),
    CALL(shutdown, "fd"),
    CALL(getsockname, "fAx"),
    CALL(getpeername, "fAx"),
    CALL(setsockopt, "fddbd"),
    CALL(getsockopt, "fddxx"),
    CALL(ppoll, "xutxu"),
    CALL(pselect6, "dxxxtx"),
    CALL(epoll_create1, "x"),
    CALL(epoll_ctl, "eEfx"),
    CALL(epoll_pwait, "exddxu"),
    CALL(epoll_pwait2, "exdtxu"),
    CALL(eventfd2, "dx"),
    CALL(io_uring_enter, "eddxxu"),

    CALL(execve, "svx", PROBE_EXECUTES),
    CALL(execveat, "esvxT", PROBE_EXECUTES),
    CALL(exit, "d", PROBE_NEVER_RETURNS),
    CALL(exit_group, "d", PROBE_NEVER_RETURNS),
    CALL(rt_sigreturn, "", PROBE_RESTORES),
    CALL(clone, "Cxxxx"),
    CALL(clone3, "xu"),
    CALL(wait4, "dxxx"),
    CALL(waitid, "ddxxx"),
    CALL(kill, "dS"),
    CALL(tkill, "dS"),
    CALL(tgkill, "ddS"),
    CALL(rt_sigaction, "Sxxu"),
    CALL(rt_sigprocmask, "dxxu"),
    CALL(getpid, ""),
    CALL(getppid, ""),
    CALL(gettid, ""),
    CALL(getuid, ""),
    CALL(geteuid, ""),
    CALL(getgid, ""),
    CALL(getegid, ""),
    CALL(setsid, ""),
    CALL(setpgid, "dd"),
    CALL(setuid, "d"),
    CALL(setgid, "d"),
    CALL(prctl, "dxxxx"),
    CALL(prlimit64, "ddxx"),
    CALL(set_tid_address, "x"),
    CALL(set_robust_list, "xu"),
    CALL(rseq, "xdxx"),
    CALL(uname, "x"),
    CALL(sysinfo, "x"),
    CALL(getrandom, "xux"),
    CALL(getrusage, "dx"),
    CALL(sched_yield, ""),
    CALL(sched_getaffinity, "dux"),
    CALL(sched_setaffinity, "dux"),
    CALL(nanosleep, "tx"),
    CALL(clock_nanosleep, "ddtx"),
    CALL(clock_gettime, "dx"),
    CALL(futex, "xFdx"),

    CALL(mmap, "xuPMfl"),
    CALL(munmap, "xu"),
    CALL(mprotect, "xuP"),
    CALL(mremap, "xuux"),
    CALL(madvise, "xud"),
    CALL(msync, "xux"),
    CALL(brk, "x"),

#if defined(__x86_64__)
    OPENS(open, "sOm"),
    OPENS(creat, "sm"),
    CALL(dup2, "fe"),
    CALL(pipe, "p"),
    CALL(stat, "sx"),
    CALL(lstat, "sx"),
    CALL(access, "sK"),
    CALL(readlink, "sBu"),
    CALL(mkdir, "sm"),
    CALL(rmdir, "s"),
    CALL(unlink, "s"),
    CALL(rename, "ss"),
    CALL(link, "ss"),
    CALL(symlink, "ss"),
    CALL(chmod, "sm"),
    CALL(chown, "sdd"),
    CALL(lchown, "sdd"),
    CALL(poll, "xud"),
    CALL(select, "dxxxx"),
    CALL(epoll_wait, "exdd"),
    CALL(fork, ""),
    CALL(vfork, ""),
    CALL(getpgrp, ""),
    CALL(arch_prctl, "xx"),
    CALL(pause, ""),
    CALL(alarm, "d"),
#endif
};

const char *syscall_name(unsigned number)
{
    return !names[number] && number - FIRST_NEWER < ARRAY_COUNT(newer_names) ? newer_names[number - FIRST_NEWER]
                                                                             : names[number];
}

const char *syscall_signature(unsigned number)
{
    return calls[number].signature;
}

struct probe_rule syscall_rule(unsigned number)
{
    static const uint8_t captures[128] = {
        ['s'] = CAPTURE_STRING, ['v'] = CAPTURE_STRINGS, ['b'] = CAPTURE_INPUT,  ['B'] = CAPTURE_OUTPUT,
        ['a'] = CAPTURE_INPUT,  ['A'] = CAPTURE_STRUCT,  ['t'] = CAPTURE_STRUCT, ['p'] = CAPTURE_STRUCT,
    };
    struct probe_rule rule = {calls[number].flags};
    const char *signature = calls[number].signature;
    for (uint8_t i = 0; signature && signature[i]; i++) {
        rule.captures[i] = captures[(uint8_t)signature[i]];
        if (signature[i] == 'f')
            rule.fd_argument = i + 1;
    }
    return rule;
}

bool syscall_returns_address(unsigned number)
{
    return number == SYS_mmap || number == SYS_mremap || number == SYS_brk || number == SYS_shmat;
}

struct error *syscall_select(struct slice pattern, bool *wanted)
{
    AUTO_FREE char *glob = memory_copy_text(pattern.data, pattern.size);
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, pattern);
    bool found = false;
    for (unsigned number = 0; number < PROBE_FIRST_OTHER; number++) {
        const char *name = syscall_name(number);
        if (slice_is(pattern, "all") || (name && fnmatch(glob, name, 0) == 0))
            wanted[number] = found = true;
        else if (number < PROBE_UNKNOWN_SYSCALL)
            candidates_offer(&candidates, slice_from_string(name));
    }
    return found ? NULL
                 : candidates_advise(&candidates, error_create(ERROR_USAGE, "there is no system call '%s'", glob),
                                     "They are:", "The nearest are:");
}

struct formatted error_number_name(unsigned number)
{
    /* A call that a signal interrupts returns these, which the program never sees. */
    enum { FIRST_RESTART = 512 };
    static const char *const restarts[] = {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", NULL,
                                           "ERESTART_RESTARTBLOCK"};
    const char *name = number - FIRST_RESTART < ARRAY_COUNT(restarts) ? restarts[number - FIRST_RESTART]
                                                                      : strerrorname_np((int)number);
    struct formatted result;
    if (name)
        snprintf(result.text, sizeof result.text, "%s", name);
    else
        snprintf(result.text, sizeof result.text, "E%u", number);
    return result;
}

/* The children's side of the sandbox. */
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/vector.h"
#include "binary/disasm/instruction_decoder.h"
#include "http/server/tasks/sandbox_protocol.h"
#include "options/console.h"

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

static int channel = -1;

static void write_frame(struct frame_header header, struct slice content)
{
    header.size = content.size;
    if (fd_write_all(channel, &header, sizeof header) || fd_write_all(channel, content.data, content.size))
        _exit(1);
}

void task_output(struct slice message)
{
    write_frame((struct frame_header){FRAME_MESSAGE}, message);
}

static bool read_exactly(void *data, size_t size)
{
    for (ssize_t got; size; size -= (size_t)got, data = (char *)data + got)
        if ((got = read(channel, data, size)) <= 0)
            return false;
    return true;
}

bool task_input(struct buffer *message)
{
    struct frame_header header;
    message->size = 0;
    if (!read_exactly(&header, sizeof header))
        return false;
    if (!read_exactly(buffer_reserve(message, header.size), header.size))
        _exit(1);
    message->size = header.size;
    return true;
}

static void out_of_memory(UNUSED size_t size)
{
    write_frame((struct frame_header){FRAME_OUT_OF_MEMORY}, SLICE(""));
    _exit(1);
}

static void out_of_time(UNUSED int number)
{
    UNUSED ssize_t written = write(channel, &(struct frame_header){FRAME_OUT_OF_TIME}, sizeof(struct frame_header));
    _exit(1);
}

/* Every other call fails as if its file were missing. Children inherit the filter, which is costly to compile; so it is
 * the nursery's too, and allows what that needs. */
static void forbid_system_calls(void)
{
    static const unsigned allowed[] = {
        SYS_read,
        SYS_write,
        SYS_mmap,
        SYS_munmap,
        SYS_brk,
        SYS_mremap,
        SYS_madvise,
        SYS_mprotect,
        SYS_futex,
        SYS_close,
        SYS_lseek,
        SYS_exit,
        SYS_exit_group,
        SYS_rt_sigprocmask,
        SYS_rt_sigreturn,
        SYS_getpid,
        SYS_gettid,
        SYS_clock_gettime,
        SYS_memfd_create,
        SYS_sched_yield,
        SYS_getrandom,
        SYS_recvmsg,
        SYS_clone,
        SYS_set_robust_list,
        SYS_setitimer,
        SYS_rseq,
        SYS_sigaltstack,
        SYS_clone3,
        SYS_sched_getaffinity,
        SYS_rt_sigaction,
    };
    CLEANUP(vector_deinit) VECTOR(struct sock_filter) program = {0};
#define EMIT(...) vector_push(&program, __VA_ARGS__)
    EMIT(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)));
    EMIT(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0));
    EMIT(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL));
    EMIT(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)));
    for (size_t i = 0; i < ARRAY_COUNT(allowed); i++)
        EMIT(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, allowed[i], ARRAY_COUNT(allowed) - i, 0));
    EMIT(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOENT));
    EMIT(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){program.count, program.items}) != 0)
        console_warn("this kernel has no seccomp, so an uploaded profile can have the server read binaries here");
}

/* The limit is on growth, so that it also means something beside a sanitizer's shadow memory. */
static void limit_memory(int64_t bytes)
{
    int64_t pages = 0;
    file_read_integer("/proc/self/statm", &pages);
    rlim_t space = (rlim_t)(pages * sysconf(_SC_PAGESIZE) + bytes);
    setrlimit(RLIMIT_AS, &(struct rlimit){space, space});
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)bytes, (rlim_t)bytes});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    memory_set_failure_handler(out_of_memory);

    /* A child is short-lived: it gains nothing by giving memory back, and each page costs a fault to get again. */
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

__attribute__((noreturn)) static void run_task(task_main *run, int64_t time_ns)
{
    struct itimerval timer = {.it_value = {time_ns / NS_PER_SECOND, time_ns % NS_PER_SECOND / NS_PER_US}};
    setitimer(ITIMER_REAL, &timer, NULL);
    struct error *error = run();
    if (error) {
        struct buffer text = {0};
        buffer_printf(&text, "%s%c%s", error->message, 0, error->advice ?: "");
        write_frame((struct frame_header){FRAME_ERROR, error->kind}, buffer_slice(&text));
    }
    _exit(0);
}

static void prepare(struct sandbox_limits limits)
{
    prctl(PR_SET_NAME, "sear-reader");
    for (char **variable = environ; *variable; variable++)
        explicit_bzero(*variable, strlen(*variable));
    clearenv();

    /* The server finishes its requests after a Ctrl-C, and needs its tasks for that. */
    const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGCHLD};
    for (size_t i = 0; i < ARRAY_COUNT(ignored); i++)
        signal(ignored[i], SIG_IGN);
    signal(SIGALRM, out_of_time);

    /* It loads its library, which then stays for the children. */
    static struct instruction_decoder *decoder;
    error_destroy(instruction_decoder_create("", SYNTAX_INTEL, &decoder));
    limit_memory(limits.memory_bytes);
    forbid_system_calls();
}

void nursery_serve(int fd, struct sandbox_limits limits)
{
    prepare(limits);
    for (;;) {
        task_main *run;
        union descriptor_space space = {.bytes = {0}};
        struct msghdr request = {.msg_iov = &(struct iovec){&run, sizeof run},
                                 .msg_iovlen = 1,
                                 .msg_control = &space,
                                 .msg_controllen = sizeof space};
        if (recvmsg(fd, &request, 0) != sizeof run)
            _exit(0);
        if (!request.msg_controllen)
            continue;
        memcpy(&channel, CMSG_DATA(&space.header), sizeof channel);
        if (fork() == 0) {
            close(fd);
            run_task(run, limits.time_ns);
        }
        fd_close(&channel);
    }
}

/* Forking from the server itself would copy its secrets, and locks that other threads hold. So sandbox_init() forks one
 * child early, the fork server, which wipes its environment, takes on the limits and the seccomp filter, and from then
 * on only forks. It never calls exec, so a function's address means the same there as in the server. Each task then
 * talks to the server directly, in frames over a socket of its own. */
#include "http/server/tasks/sandbox.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number_format.h"
#include "base/vector.h"
#include "binary/disasm/instruction_decoder.h"
#include "console/console.h"
#include "http/server/sql/database.h"

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

/* A child ends itself on time. The server waits this much longer, to hear that. */
#define GRACE_NS (2 * NS_PER_SECOND)

union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* What the fork server is sent: a task_main pointer, with the task's socket attached. */
static struct msghdr fork_request(struct iovec *pointer, union descriptor_space *space)
{
    return (struct msghdr){.msg_iov = pointer, .msg_iovlen = 1, .msg_control = space, .msg_controllen = sizeof *space};
}

enum frame_type { FRAME_MESSAGE, FRAME_ERROR, FRAME_OUT_OF_MEMORY, FRAME_OUT_OF_TIME };

/* Goes before each message. An error's is its text, a NUL and its advice. */
struct frame_header {
    uint32_t type, error_kind;
    uint64_t size;
};

/* In a task: its socket to the server. */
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

bool task_next_input(struct buffer *message)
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

void task_input(struct buffer *message)
{
    if (!task_next_input(message))
        _exit(1);
}

char *task_input_text(void)
{
    struct buffer message = {0};
    task_input(&message);
    return message.size ? buffer_take_string(&message) : NULL;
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
 * the fork server's too, and allows what that needs. */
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
    struct buffer answer = {0};
    struct error *error = run(&answer);
    if (error) {
        struct buffer text = {0};
        buffer_printf(&text, "%s%c%s", error->message, 0, error->advice ?: "");
        write_frame((struct frame_header){FRAME_ERROR, error->kind}, buffer_slice(&text));
    } else {
        task_output(buffer_slice(&answer));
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

/* Forks a child for each request on `fd`, until that closes. */
__attribute__((noreturn)) static void run_fork_server(int fd, struct sandbox_limits limits)
{
    prepare(limits);
    for (;;) {
        task_main *run;
        union descriptor_space space = {.bytes = {0}};
        struct msghdr request = fork_request(&(struct iovec){&run, sizeof run}, &space);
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

struct error *sandbox_init(struct sandbox *sandbox, struct sandbox_limits limits)
{
    *sandbox = (struct sandbox){limits, .fd = -1};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_system(errno, "cannot start the process that reads profiles");
    sandbox->fd = ends[0];
    sandbox->pid = fork();
    if (!sandbox->pid) {
        close(ends[0]);
        run_fork_server(ends[1], limits);
    }
    int code = errno;
    close(ends[1]);
    return sandbox->pid < 0 ? error_from_system(code, "cannot start the process that reads profiles") : NULL;
}

void sandbox_deinit(struct sandbox *sandbox)
{
    fd_close(&sandbox->fd);
    if (sandbox->pid > 0)
        waitpid(sandbox->pid, NULL, 0);
}

struct error *task_start(const struct sandbox *sandbox, task_main *run, struct sandbox_task *task)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return store_unavailable("cannot start a process to read the profile: %s", strerror(errno));
    *task = (struct sandbox_task){sandbox, ends[0], clock_now_ns() + sandbox->limits.time_ns + GRACE_NS};
    CLEANUP(fd_close) int theirs = ends[1];
    union descriptor_space space = {.bytes = {0}};
    space.header =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&space.header), &theirs, sizeof theirs);
    struct msghdr request = fork_request(&(struct iovec){&run, sizeof run}, &space);
    if (sendmsg(sandbox->fd, &request, MSG_NOSIGNAL) < 0)
        return store_unavailable("cannot start a process to read the profile: %s", strerror(errno));
    return NULL;
}

void task_deinit(struct sandbox_task *task)
{
    fd_close(&task->fd);
}

static bool transfer(struct sandbox_task *task, void *data, size_t size, bool sends)
{
    for (char *at = data; size;) {
        ssize_t moved =
            sends ? send(task->fd, at, size, MSG_DONTWAIT | MSG_NOSIGNAL) : recv(task->fd, at, size, MSG_DONTWAIT);
        if (moved > 0) {
            at += moved;
            size -= (size_t)moved;
            continue;
        }
        bool may_wait = moved < 0 && (errno == EAGAIN || errno == EINTR);
        int64_t left_ms = (task->deadline_ns - clock_now_ns()) / NS_PER_MS + 1;
        if (!may_wait || left_ms <= 0)
            return false;
        poll(&(struct pollfd){task->fd, sends ? POLLOUT : POLLIN}, 1, (int)MIN(left_ms, INT32_MAX));
    }
    return true;
}

bool task_send(struct sandbox_task *task, struct slice message)
{
    struct frame_header header = {FRAME_MESSAGE, .size = message.size};
    return transfer(task, &header, sizeof header, true) && transfer(task, (void *)message.data, message.size, true);
}

static struct error *reported_error(const struct frame_header *header, struct buffer *text)
{
    const char *message = buffer_string(text);
    /* A task fails for what it was given, such as a metric that the profile lacks, unless the system failed it. */
    enum error_kind kind = header->error_kind == ERROR_FAILED ? ERROR_BAD_INPUT : header->error_kind;
    struct error *error = error_create(MIN(kind, ERROR_UNSUPPORTED), "%s", message);
    size_t size = strlen(message) + 1;
    return size < text->size ? error_advise(error, "%s", message + size) : error;
}

static struct error *as_limit(struct error *error)
{
    error->system_code = E2BIG;
    return error;
}

bool task_error_is_limit(const struct error *error)
{
    return error->system_code == E2BIG;
}

struct error *task_receive(struct sandbox_task *task, struct buffer *message)
{
    const struct sandbox_limits *limits = &task->sandbox->limits;
    shutdown(task->fd, SHUT_WR);
    struct frame_header header = {0};
    CLEANUP(buffer_deinit) struct buffer report = {0};
    bool is_whole = transfer(task, &header, sizeof header, false) && header.size <= (uint64_t)limits->memory_bytes;
    struct buffer *into = header.type == FRAME_MESSAGE ? message : &report;
    is_whole = is_whole && transfer(task, buffer_reserve(into, header.size), header.size, false);
    into->size += is_whole ? header.size : 0;

    if (header.type == FRAME_OUT_OF_MEMORY)
        return as_limit(error_create(ERROR_BAD_INPUT, "the work needs more memory than the limit of %s (--task-memory)",
                                     format_bytes(limits->memory_bytes).text));
    if (header.type == FRAME_OUT_OF_TIME || (!is_whole && clock_now_ns() > task->deadline_ns))
        return as_limit(error_create(ERROR_BAD_INPUT, "the work takes longer than the limit of %s (--task-time)",
                                     format_duration(limits->time_ns).text));
    if (!is_whole)
        return error_create(ERROR_FAILED, "the process that reads the profile ended without an answer");
    return header.type == FRAME_MESSAGE ? NULL : reported_error(&header, &report);
}

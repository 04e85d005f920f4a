#include "http/agent/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { SHOWN_BYTES = 900, PAUSE_US = 2000 };

__attribute__((noreturn)) static void become(const char *const *command, pid_t parent, int output_fd, int errors_fd,
                                             int64_t size_limit)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_DFL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)size_limit, (rlim_t)size_limit});
    if (getppid() == parent && dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
        dup2(output_fd, STDOUT_FILENO) >= 0 && dup2(errors_fd, STDERR_FILENO) >= 0)
        execv(command[0], (char *const *)command);
    dprintf(errors_fd, "cannot run %s: %m\n", command[0]);
    _exit(127);
}

struct error *child_start(struct child *child, const char *const *command, int output_fd, int64_t size_limit)
{
    *child = (struct child){.errors_fd = memfd_create("errors", MFD_CLOEXEC)};
    pid_t parent = getpid(), pid = child->errors_fd < 0 ? -1 : fork();
    if (pid < 0)
        return error_from_system(errno, "cannot run %s", command[0]);
    if (!pid)
        become(command, parent, output_fd, child->errors_fd, size_limit);
    setpgid(pid, pid);
    child->pid = pid;
    return NULL;
}

void child_deinit(struct child *child)
{
    if (child->pid) {
        kill(-child->pid, SIGKILL);
        waitpid(child->pid, NULL, 0);
    }
    fd_close(&child->errors_fd);
    *child = CHILD_NONE;
}

bool child_wait(struct child *child, int64_t timeout_ns)
{
    for (int64_t deadline_ns = clock_now_ns() + timeout_ns; child->pid; usleep(PAUSE_US)) {
        if (waitpid(child->pid, &child->status, WNOHANG) == child->pid)
            child->pid = 0;
        if (!child->pid || clock_now_ns() >= deadline_ns)
            break;
    }
    return !child->pid;
}

struct error *child_result(const struct child *child, const char *name)
{
    if (!child->status)
        return NULL;
    if (WIFSIGNALED(child->status))
        return error_create(ERROR_FAILED, "%s was ended by signal %d", name, WTERMSIG(child->status));
    char text[SHOWN_BYTES];
    ssize_t size = pread(child->errors_fd, text, sizeof text, 0);
    CLEANUP(buffer_deinit) struct buffer message = {0};
    for (struct slice rest = {text, (size_t)MAX(size, 0)}, line; slice_split(&rest, '\n', &line);) {
        line = slice_trim(slice_skip(line, slice_starts_with(line, "sear: ") ? strlen("sear: ") : 0));
        if (line.size && message.size)
            buffer_append_string(&message, slice_ends_with(buffer_slice(&message), ".") ? " " : ". ");
        buffer_append_slice(&message, line);
    }
    return message.size ? error_create(ERROR_FAILED, "%s", buffer_string(&message))
                        : error_create(ERROR_FAILED, "%s ended with status %d", name, WEXITSTATUS(child->status));
}

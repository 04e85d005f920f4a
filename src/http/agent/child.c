#include "http/agent/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/subprocess.h"

enum { SHOWN_BYTES = 900, PAUSE_US = 2000 };

struct child_command {
    const char *const *arguments;
    pid_t parent;
    rlim_t size_limit;
};

static void exec_child(const void *context)
{
    const struct child_command *command = context;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){command->size_limit, command->size_limit});
    /* An agent that died before the prctl() sends no signal. */
    if (getppid() == command->parent)
        execv(command->arguments[0], (char *const *)command->arguments);
}

struct error *child_start(struct child *child, const char *const *arguments, int output_fd, int64_t size_limit)
{
    *child = (struct child){.errors_fd = memfd_create("errors", MFD_CLOEXEC)};
    struct child_command command = {arguments, getpid(), (rlim_t)size_limit};
    struct subprocess_request request = {output_fd, child->errors_fd, exec_child, &command};
    int code = child->errors_fd < 0 ? errno : subprocess_start(request, &child->pid);
    return code ? error_from_system(code, "cannot run %s", arguments[0]) : NULL;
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

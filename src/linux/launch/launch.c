#include "linux/launch/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/thread.h"
#include "runtime/calls.h"
#include "runtime/loadable.h"

enum { STATUS_ABANDONED = 125, STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

static bool was_ignored(const struct launch *launch, int number)
{
    return launch->ignored_signals >> (number - 1) & 1;
}

/* libc refuses to touch two signals, and takes one of them over when we start a thread. So we ask the kernel. */
void launch_init(struct launch *launch)
{
    *launch = (struct launch){.control_fd = -1};
    pthread_sigmask(SIG_SETMASK, NULL, &launch->signal_mask);
    for (int number = 1; number < NSIG; number++) {
        struct raw_action action = {SIG_DFL};
        CALL(CALL_SIGNAL_ACTION, number, 0, (long)&action, sizeof action.mask);
        launch->ignored_signals |= (uint64_t)(action.handler == SIG_IGN) << (number - 1);
    }
    getrlimit(RLIMIT_NOFILE, &launch->file_limit);
    getrlimit(RLIMIT_MEMLOCK, &launch->locked_memory_limit);
}

void launch_deinit(struct launch *launch)
{
    fd_close(&launch->control_fd);
    if (launch->state == LAUNCH_HELD) {
        kill(launch->pid, SIGKILL);
        waitpid(launch->pid, NULL, 0);
    }
    vector_for_each (variable, &launch->variables)
        memory_free(*variable);
    vector_deinit(&launch->variables);
    vector_deinit(&launch->inherited_fds);
}

void launch_raise_own_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < limit.rlim_max)
        setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

void launch_set_variable(struct launch *launch, const char *name, const char *value)
{
    vector_push(&launch->variables, string_printf("%s=%s", name, value));
}

void launch_inherit_fd(struct launch *launch, int fd)
{
    vector_push(&launch->inherited_fds, fd);
}

char *launch_find_program(const char *name)
{
    AUTO_FREE char *room = memory_alloc(loadable_search_room(name));
    const char *path = loadable_search(name, room);
    return path ? memory_copy_string(path) : NULL;
}

static void list_environment(const struct launch *launch, string_vector *environment)
{
    for (char **variable = environ; variable && *variable; variable++)
        vector_push(environment, *variable);
    vector_for_each (variable, &launch->variables) {
        size_t name_size = strcspn(*variable, "=") + 1, kept = 0;
        vector_for_each (earlier, environment)
            if (strncmp(*earlier, *variable, name_size) != 0)
                environment->items[kept++] = *earlier;
        environment->count = kept;
        vector_push(environment, *variable);
    }
    vector_push(environment, NULL);
}

/* Runs in the child, of a parent that may have threads: nothing here allocates. */
static _Noreturn void become_command(const struct launch *launch, int control_fd, const char *const *arguments,
                                     const char *const *environment)
{
    for (int number = 1; number < NSIG; number++)
        CALL(CALL_SIGNAL_ACTION, number, (long)&(struct raw_action){was_ignored(launch, number) ? SIG_IGN : SIG_DFL}, 0,
             sizeof(uint64_t));
    vector_for_each (fd, &launch->inherited_fds)
        fcntl(*fd, F_SETFD, 0);
    if (launch->joins_stdout_to_stderr)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    setrlimit(RLIMIT_NOFILE, &launch->file_limit);
    setrlimit(RLIMIT_MEMLOCK, &launch->locked_memory_limit);

    char go;
    if (read(control_fd, &go, 1) != 1)
        _exit(STATUS_ABANDONED);
    sigprocmask(SIG_SETMASK, &launch->signal_mask, NULL);
    execvpe(arguments[0], (char *const *)arguments, (char *const *)environment);

    int failure = errno;
    send(control_fd, &failure, sizeof failure, MSG_NOSIGNAL);
    _exit(failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

struct error *launch_start(struct launch *launch, const char *const *arguments)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_system(errno, "cannot start %s", arguments[0]);
    CLEANUP(fd_close) int child_end = ends[1];
    launch->control_fd = ends[0];
    launch->name = arguments[0];

    CLEANUP(vector_deinit) string_vector environment = {0};
    list_environment(launch, &environment);

    /* While SIGCHLD is ignored, a child leaves no status behind. */
    if (was_ignored(launch, SIGCHLD))
        signal(SIGCHLD, SIG_DFL);
    launch->pid = fork();
    if (launch->pid < 0)
        return error_from_system(errno, "cannot start %s", arguments[0]);
    if (launch->pid == 0) {
        close(launch->control_fd);
        become_command(launch, child_end, arguments, environment.items);
    }
    launch->state = LAUNCH_HELD;
    return NULL;
}

struct forking {
    struct launch *launch;
    const char *const *arguments;
    struct error *(*before_fork)(void *context);
    void *context;
    pid_t tid;
    struct error *error;
};

static void *run_forking(void *argument)
{
    struct forking *forking = argument;
    forking->tid = gettid();
    forking->error = forking->before_fork(forking->context);
    if (!forking->error)
        forking->error = launch_start(forking->launch, forking->arguments);
    return NULL;
}

struct error *launch_start_from_thread(struct launch *launch, const char *const *arguments,
                                       struct error *(*before_fork)(void *context), void *context)
{
    struct forking forking = {launch, arguments, before_fork, context};
    pthread_t thread;
    int failure = thread_start(&thread, "sear-launch", run_forking, &forking);
    if (failure)
        return error_from_system(failure, "cannot start %s", arguments[0]);
    pthread_join(thread, NULL);

    /* The join returns before the kernel hands on the thread's children. A command that had asked for PR_SET_PDEATHSIG
     * by then would get its signal, as if we had died. */
    while (tgkill(getpid(), forking.tid, 0) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 50 * NS_PER_US}, NULL);
    return forking.error;
}

static struct error *explain_exec_failure(const char *name, int failure)
{
    AUTO_FREE char *program = failure == ENOENT ? launch_find_program(name) : NULL;
    if (program)
        return error_create(ERROR_FAILED, "cannot run %s: its interpreter was not found", name);
    if (failure != ENOENT || strchr(name, '/'))
        return error_from_system(failure, "cannot run %s", name);
    struct error *error = error_create(ERROR_FAILED, "cannot run %s: command not found", name);
    return loadable_is_program(name) ? error_advise(error, "For the one in this folder, write ./%s", name) : error;
}

struct error *launch_release(struct launch *launch)
{
    /* Exec closes the child's end. If the child was killed while it waited, its status will say so. */
    int failure = 0;
    send(launch->control_fd, "", 1, MSG_NOSIGNAL);
    ssize_t size = TEMP_FAILURE_RETRY(read(launch->control_fd, &failure, sizeof failure));
    fd_close(&launch->control_fd);
    launch->state = LAUNCH_RUNNING;
    if (size != sizeof failure)
        return NULL;
    launch->exec_failure = failure;
    launch_wait(launch);
    return explain_exec_failure(launch->name, failure);
}

bool launch_has_exited(const struct launch *launch)
{
    if (launch->state != LAUNCH_RUNNING)
        return launch->state == LAUNCH_ENDED;
    siginfo_t information = {0};
    return waitid(P_PID, (id_t)launch->pid, &information, WEXITED | WNOHANG | WNOWAIT) != 0 || information.si_pid;
}

static int64_t timeval_ns(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * NS_PER_US;
}

void launch_wait(struct launch *launch)
{
    if (launch->state != LAUNCH_RUNNING)
        return;
    TEMP_FAILURE_RETRY(wait4(launch->pid, &launch->wait_status, 0, &launch->usage));
    launch->user_ns = timeval_ns(launch->usage.ru_utime);
    launch->system_ns = timeval_ns(launch->usage.ru_stime);
    launch->state = LAUNCH_ENDED;
}

int launch_exit_status(const struct launch *launch)
{
    return WIFSIGNALED(launch->wait_status) ? 128 + WTERMSIG(launch->wait_status) : WEXITSTATUS(launch->wait_status);
}

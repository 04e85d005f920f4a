#include "remote/ssh_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

#define LOOK_INTERVAL_NS (NS_PER_MS / 4)
#define KILL_AFTER_NS NS_PER_SECOND

static int spawn(pid_t *pid, const char *const *arguments, const int *fds)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fds[fd] >= 0)
            posix_spawn_file_actions_adddup2(&actions, fds[fd], fd);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGTTIN);
    sigaddset(&signals, SIGTTOU);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    int code = posix_spawnp(pid, arguments[0], &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static void close_descriptors(struct ssh_process *ssh)
{
    fd_close(&ssh->to_fd);
    fd_close(&ssh->from_fd);
    fd_close(&ssh->errors_fd);
}

struct error *ssh_process_start(struct ssh_process *ssh, const char *host, const char *command)
{
    /* A terminal on the host would change bytes, and a RemoteCommand would forbid ours. */
    const char *arguments[] = {"ssh", "-T", "-oRemoteCommand=none", "--", host, command, NULL};

    /* ssh makes any stderr but a terminal non-blocking, for all who share it. */
    int input[2] = {-1, -1}, output[2] = {-1, -1}, errors[2] = {-1, -1};
    bool has_pipes = pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0 &&
                     (isatty(STDERR_FILENO) || pipe2(errors, O_CLOEXEC) == 0);
    int code = has_pipes ? 0 : errno, theirs[] = {input[0], output[1], errors[1]};
    *ssh = (struct ssh_process){.to_fd = input[1], .from_fd = output[0], .errors_fd = errors[0], .terminal_fd = -1};

    /* While SIGCHLD is ignored, a child leaves no status behind. */
    signal(SIGCHLD, SIG_DFL);
    code = code ?: spawn(&ssh->pid, arguments, theirs);
    for (size_t i = 0; i < ARRAY_COUNT(theirs); i++)
        fd_close(&theirs[i]);
    if (!code)
        return NULL;
    ssh->pid = 0;
    close_descriptors(ssh);
    struct error *error = error_from_system(code, "cannot run ssh");
    return code == ENOENT ? error_advise(error, "On Debian and Ubuntu: apt-get install openssh-client") : error;
}

static void pass_on_messages(struct ssh_process *ssh)
{
    char text[1 << 16];
    if (poll(&(struct pollfd){ssh->errors_fd, POLLIN}, 1, 0) <= 0)
        return;
    ssize_t size = read(ssh->errors_fd, text, sizeof text);
    UNUSED int failure = size > 0 ? fd_write_all(STDERR_FILENO, text, (size_t)size) : 0;
    if (size == 0)
        fd_close(&ssh->errors_fd);
}

void ssh_process_reclaim_terminal(struct ssh_process *ssh)
{
    if (ssh->terminal_fd < 0)
        return;
    sigset_t stop, earlier;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &stop, &earlier);
    if (tcgetpgrp(ssh->terminal_fd) == ssh->pid)
        tcsetpgrp(ssh->terminal_fd, getpgrp());
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    fd_close(&ssh->terminal_fd);
}

/* In the background, tcsetpgrp() stops us until the user brings us forward, as a prompt of our own would. */
static void resume(struct ssh_process *ssh, int stop)
{
    bool had_terminal = ssh->terminal_fd >= 0;
    ssh_process_reclaim_terminal(ssh);
    if (stop == SIGTSTP && had_terminal)
        kill(0, SIGTSTP);
    ssh->terminal_fd = open("/dev/tty", O_RDWR | O_CLOEXEC);
    if (tcsetpgrp(ssh->terminal_fd, ssh->pid) != 0)
        kill(-ssh->pid, SIGHUP);
    kill(-ssh->pid, SIGCONT);
}

void ssh_process_attend(struct ssh_process *ssh)
{
    int status;
    if (!ssh->has_ended && waitpid(ssh->pid, &status, WNOHANG | WUNTRACED) > 0) {
        ssh->has_ended = !WIFSTOPPED(status);
        ssh->wait_status = status;
        if (WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP)
            resume(ssh, WSTOPSIG(status));
    }
    pass_on_messages(ssh);
}

static void await_end(struct ssh_process *ssh, int64_t patience_ns)
{
    int64_t until_ns = clock_now_ns() + patience_ns;
    for (ssh_process_attend(ssh); !ssh->has_ended && clock_now_ns() < until_ns; ssh_process_attend(ssh))
        nanosleep(&(struct timespec){.tv_nsec = LOOK_INTERVAL_NS}, NULL);
}

void ssh_process_end(struct ssh_process *ssh, int64_t patience_ns)
{
    if (!ssh->pid)
        return;
    fd_close(&ssh->to_fd);
    await_end(ssh, patience_ns);

    /* At a prompt, SIGTERM lets it turn the terminal's echo back on. */
    fd_close(&ssh->errors_fd);
    if (!ssh->has_ended) {
        kill(-ssh->pid, SIGTERM);
        kill(-ssh->pid, SIGCONT);
        await_end(ssh, KILL_AFTER_NS);
    }
    if (!ssh->has_ended) {
        kill(-ssh->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(ssh->pid, &ssh->wait_status, 0));
        ssh->has_ended = true;
    }
    ssh_process_reclaim_terminal(ssh);
    close_descriptors(ssh);
}

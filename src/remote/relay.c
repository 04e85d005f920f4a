#include "remote/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "linux/launch/signals.h"
#include "remote/bootstrap.h"
#include "remote/cached_copy.h"
#include "remote/link.h"
#include "remote/messages.h"

enum { STATUS_OWN_ERROR = 125 };

struct relay {
    struct link *link;
    int child_fds[STREAM_COUNT]; /* the child's ends of the pipes */
    pid_t child;
    int signal_fd, target_fd;
    bool ignores_hangup, was_hung_up;
};

static struct relay_pipes child_pipes;

const struct relay_pipes *relay_pipes(void)
{
    return child_pipes.news_fd ? &child_pipes : NULL;
}

/* False once the connection is over. */
static bool relay_step(struct relay *relay)
{
    struct pollfd signals = {relay->signal_fd, POLLIN};
    error_destroy(link_move(relay->link, &signals, 1, -1));
    for (struct signalfd_siginfo received; signals.revents && read(signals.fd, &received, sizeof received) > 0;)
        relay->was_hung_up |= received.ssi_signo != SIGCHLD;
    return !link_is_closed(relay->link) && !relay->was_hung_up;
}

static bool receive_request(struct relay *relay, struct buffer *bytes)
{
    for (;;) {
        struct slice arrived = link_peek(relay->link, STREAM_REQUEST);
        buffer_append_slice(bytes, arrived);
        link_take(relay->link, STREAM_REQUEST, arrived.size);
        if (link_has_ended(relay->link, STREAM_REQUEST))
            return true;
        if (!relay_step(relay))
            return false;
    }
}

static struct error *open_pipes(struct relay *relay)
{
    for (enum link_stream stream = STREAM_INPUT; stream <= STREAM_NEWS; stream++) {
        int ends[2], theirs = stream != STREAM_INPUT;
        if (pipe2(ends, O_CLOEXEC) != 0)
            return error_from_system(errno, "cannot make a pipe");
        fcntl(ends[!theirs], F_SETFL, O_NONBLOCK);
        link_attach(relay->link, stream, ends[!theirs]);
        relay->child_fds[stream] = ends[theirs];
    }
    return NULL;
}

/* Its group stands for the terminal's foreground job. */
static _Noreturn void become_child(struct relay *relay, const struct remote_request *request, const sigset_t *mask,
                                   relay_runner *run)
{
    const int *fds = relay->child_fds;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    link_destroy(relay->link);
    close(relay->signal_fd);
    dup2(fds[STREAM_INPUT], STDIN_FILENO);
    dup2(fds[request->joins_output_to_errors ? STREAM_ERRORS : STREAM_OUTPUT], STDOUT_FILENO);
    dup2(fds[STREAM_ERRORS], STDERR_FILENO);
    for (enum link_stream stream = STREAM_INPUT; stream <= STREAM_ERRORS; stream++)
        close(fds[stream]);
    child_pipes = (struct relay_pipes){fds[STREAM_PROFILE], fds[STREAM_LOG], fds[STREAM_NEWS], relay->target_fd};
    signal(SIGHUP, request->ignores_hangup ? SIG_IGN : SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    _exit(run((char **)request->words.items));
}

static struct error *start_child(struct relay *relay, const struct remote_request *request, relay_runner *run)
{
    sigset_t watched, earlier;
    sigemptyset(&watched);
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
        sigaddset(&watched, numbers[i]);
    sigprocmask(SIG_BLOCK, &watched, &earlier);
    signal(SIGCHLD, SIG_DFL);
    if ((relay->signal_fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        return error_from_system(errno, "cannot watch for signals");
    if ((relay->target_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return error_from_system(errno, "cannot make an eventfd");
    relay->ignores_hangup = request->ignores_hangup;
    TRY(open_pipes(relay));
    if ((relay->child = fork()) < 0)
        return error_from_system(errno, "cannot start a process");
    if (relay->child == 0)
        become_child(relay, request, &earlier, run);
    setpgid(relay->child, relay->child);
    for (enum link_stream stream = STREAM_INPUT; stream <= STREAM_NEWS; stream++)
        close(relay->child_fds[stream]);
    return NULL;
}

static void pass_on_signals(struct relay *relay)
{
    struct slice signals = link_peek(relay->link, STREAM_SIGNALS);
    for (size_t i = 0; i < signals.size && relay->child > 0; i++) {
        int number = (unsigned char)signals.data[i] & ~REMOTE_SIGNAL_FROM_TERMINAL;
        if ((unsigned char)signals.data[i] & REMOTE_SIGNAL_FROM_TERMINAL)
            signal_send_as_terminal(relay->child, number);
        else
            kill(relay->child, number);
    }
    link_take(relay->link, STREAM_SIGNALS, signals.size);
}

/* A command may have left the child's group, as timeout(1) does. We have adopted it, so its pid is still its own; a
 * target that the child did not start is no child of ours. */
static void hang_up_command(const struct relay *relay)
{
    eventfd_t target;
    if (!relay->ignores_hangup && eventfd_read(relay->target_fd, &target) == 0 &&
        waitpid((pid_t)target, NULL, WNOHANG) == 0 && getpgid((pid_t)target) != relay->child)
        kill((pid_t)target, SIGHUP);
}

/* Without a connection the recording has nowhere to go. A command fares as when its terminal closes. */
static int await_child(struct relay *relay)
{
    int status = 0;
    while (waitpid(relay->child, &status, WNOHANG) == 0) {
        pass_on_signals(relay);
        if (relay_step(relay))
            continue;
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        kill(relay->child, SIGKILL);
        kill(-relay->child, SIGHUP);
        TEMP_FAILURE_RETRY(waitpid(relay->child, &status, 0));
        hang_up_command(relay);
        break;
    }
    relay->child = 0;
    return launch_exit_status(&(struct launch){.wait_status = status});
}

/* A process that is left running would die of SIGPIPE at its next line of output. So cat reads that, and ends with it.
 */
static void discard_the_rest(int fd)
{
    struct pollfd writers = {fd, POLLIN};
    if (fd < 0 || (poll(&writers, 1, 0) > 0 && (writers.revents & POLLHUP)) || fork() != 0)
        return;
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();
    int null_fd = open("/dev/null", O_WRONLY | O_CLOEXEC);
    fcntl(fd, F_SETFL, 0);
    dup2(fd, STDIN_FILENO);
    dup2(null_fd, STDOUT_FILENO);
    dup2(null_fd, STDERR_FILENO);
    if (chdir("/") == 0)
        execlp("cat", "cat", NULL);
    _exit(1);
}

/* The status does not wait for the command's output, whose reader may never take it. */
static bool has_sent_recording(const struct relay *relay)
{
    for (enum link_stream stream = STREAM_PROFILE; stream <= STREAM_NEWS; stream++)
        if (!link_has_ended(relay->link, stream))
            return false;
    return true;
}

static void say_farewell(struct relay *relay, int status)
{
    link_refuse(relay->link, STREAM_INPUT);
    for (enum link_stream stream = STREAM_OUTPUT; stream <= STREAM_NEWS; stream++) {
        CLEANUP(fd_close) int fd = link_detach(relay->link, stream);
        if (stream <= STREAM_ERRORS)
            discard_the_rest(fd);
    }
    for (bool goes_on = !link_is_closed(relay->link) && !relay->was_hung_up;
         goes_on && !link_has_sent_all(relay->link);) {
        if (has_sent_recording(relay)) {
            link_send(relay->link, STREAM_STATUS, (struct slice){&(char){(char)status}, 1});
            link_end(relay->link, STREAM_STATUS);
        }
        pass_on_signals(relay);
        goes_on = relay_step(relay);
    }
}

static void serve_request(struct relay *relay, struct slice bytes, relay_runner *run)
{
    struct remote_request request = {0};
    struct error *error = remote_request_read(bytes, &request) ?: start_child(relay, &request, run);
    vector_deinit(&request.words);
    if (error) {
        AUTO_FREE char *message = string_printf("sear: %s\n", error->message);
        link_send(relay->link, STREAM_ERRORS, slice_from_string(message));
    }
    say_farewell(relay, error ? STATUS_OWN_ERROR : await_child(relay));
    error_destroy(error);
}

struct error *relay_serve(const char *name, relay_runner *run)
{
    TRY(cached_copy_adopt(name));
    prctl(PR_SET_NAME, "sear");
    struct slice greeting = SLICE(BOOTSTRAP_MARK ":ready " REMOTE_DIALECT "\n");
    if (fd_write_all(STDOUT_FILENO, greeting.data, greeting.size) != 0)
        return NULL;

    struct relay relay = {link_create(STDIN_FILENO, STDOUT_FILENO, true), .signal_fd = -1, .target_fd = -1};
    CLEANUP(buffer_deinit) struct buffer request = {0};
    if (receive_request(&relay, &request))
        serve_request(&relay, buffer_slice(&request), run);
    fd_close(&relay.signal_fd);
    fd_close(&relay.target_fd);
    link_destroy(relay.link);
    return NULL;
}

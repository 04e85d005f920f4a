#include "remote/session.h"

#include <errno.h>
#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "remote/messages.h"

/* How long the host may be silent after a signal to stop, before it counts as gone; and after Ctrl-C twice. */
#define PATIENCE_NS (10 * NS_PER_SECOND)
#define LAST_PATIENCE_NS (2 * NS_PER_SECOND)

/* For ssh to end in good order, once the host has said its last. */
#define FAREWELL_NS NS_PER_SECOND

/* No event tells that a job has come to the foreground. */
enum { LOOK_INTERVAL_MS = 200 };

static bool are_one_file(int first_fd, int second_fd)
{
    struct stat first, second;
    return fstat(first_fd, &first) == 0 && fstat(second_fd, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static void send_request(struct link *link, const struct remote_order *order)
{
    struct sigaction hangup;
    struct remote_request request = {
        .joins_output_to_errors = order->keeps_output || are_one_file(STDOUT_FILENO, STDERR_FILENO),
        .ignores_hangup = sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN,
    };
    vector_push(&request.words, order->command);
    for (char *const *argument = order->arguments; *argument; argument++)
        vector_push(&request.words, *argument);
    vector_push(&request.words, NULL);
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    remote_request_write(&request, &bytes);
    vector_deinit(&request.words);
    link_send(link, STREAM_REQUEST, buffer_slice(&bytes));
    link_end(link, STREAM_REQUEST);
}

static void attach_copy(struct link *link, enum link_stream stream, int fd)
{
    link_attach(link, stream, fcntl(fd, F_DUPFD_CLOEXEC, 0));
}

struct error *remote_session_open(struct remote_session *session, const struct remote_order *order)
{
    struct remote_login *login = &session->login;
    *login = (struct remote_login){order->host, &session->signals};
    TRY(signal_watch_open(&session->signals));
    struct error *error = remote_login_run(login);
    if (error) {
        ssh_process_end(&login->ssh, 0);
        return error;
    }

    struct link *link = session->link = link_create(login->ssh.from_fd, login->ssh.to_fd, false);
    send_request(link, order);
    session->reads_terminal = order->passes_input && isatty(STDIN_FILENO);
    /* A pager may take a key between our poll and our read. */
    int terminal_fd = session->reads_terminal ? open("/dev/stdin", O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;
    if (terminal_fd >= 0)
        link_attach(link, STREAM_INPUT, terminal_fd);
    else if (order->passes_input)
        attach_copy(link, STREAM_INPUT, STDIN_FILENO);
    else
        link_end(link, STREAM_INPUT);
    attach_copy(link, STREAM_OUTPUT, order->keeps_output ? STDERR_FILENO : STDOUT_FILENO);
    attach_copy(link, STREAM_ERRORS, STDERR_FILENO);
    if (login->toggles_pause)
        remote_session_signal(session, SIGUSR1);
    remote_session_fail(session, link_feed(link, buffer_slice(&login->arrived)));
    return NULL;
}

static bool has_status(const struct remote_session *session)
{
    return link_peek(session->link, STREAM_STATUS).size;
}

/* The status may overtake the output. */
static bool has_received_all(const struct remote_session *session)
{
    return has_status(session) && link_has_ended(session->link, STREAM_OUTPUT) &&
           link_has_ended(session->link, STREAM_ERRORS);
}

void remote_session_close(struct remote_session *session)
{
    ssh_process_end(&session->login.ssh, FAREWELL_NS);
    link_destroy(session->link);
    buffer_deinit(&session->login.arrived);
    buffer_deinit(&session->held_signals);
    signal_watch_close(&session->signals);
    error_destroy(session->loss);
}

void remote_session_begin(struct remote_session *session)
{
    session->has_begun = true;
    link_send(session->link, STREAM_SIGNALS, buffer_slice(&session->held_signals));
    session->held_signals.size = 0;
}

void remote_session_signal(struct remote_session *session, int signal_number)
{
    buffer_append_char(&session->held_signals, (char)signal_number);
    if (session->has_begun)
        remote_session_begin(session);
}

static void lose(struct remote_session *session, struct error *error, int64_t patience_ns)
{
    ssh_process_end(&session->login.ssh, patience_ns);
    if (session->loss)
        error_destroy(error);
    else
        session->loss = error;
}

static void lose_connection(struct remote_session *session)
{
    lose(session, error_create(ERROR_FAILED, "lost the connection to %s", session->login.host), FAREWELL_NS);
}

void remote_session_fail(struct remote_session *session, struct error *cause)
{
    if (cause)
        lose(session, error_wrap(cause, "broke off the connection to %s", session->login.host), 0);
}

/* Once the command has ended, a signal gives up on a reader of its output. */
static void pass_on_signals(struct remote_session *session)
{
    struct signal_news news = signal_watch_read(&session->signals, &(struct launch){0});
    if (news.toggles_pause)
        remote_session_signal(session, SIGUSR1);
    if (!news.stop)
        return;
    remote_session_signal(session, news.stop | (news.is_from_terminal ? REMOTE_SIGNAL_FROM_TERMINAL : 0));
    session->has_insisted |= news.insisted;
    if (news.insisted || has_status(session) || link_is_closed(session->link))
        session->last_stop = news.stop;
    session->asked_ns = session->asked_ns ?: clock_now_ns();
    link_flush(session->link);
}

static void check_answer(struct remote_session *session)
{
    if (has_status(session) || (!session->held_signals.size && !link_is_ahead(session->link, STREAM_SIGNALS)))
        session->asked_ns = 0;
    int64_t silence_ns = clock_now_ns() - MAX(session->asked_ns, link_heard_ns(session->link));
    if (!session->asked_ns || silence_ns < (session->has_insisted ? LAST_PATIENCE_NS : PATIENCE_NS))
        return;
    session->login.interruption = session->has_insisted ? SIGINT : 0;
    lose(session, error_create(ERROR_FAILED, "lost the connection to %s: it does not answer", session->login.host), 0);
}

/* Reading the terminal would stop a job in the background, though its command may never read. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

bool remote_session_step(struct remote_session *session, int input_fd, int timeout_ms)
{
    struct ssh_process *ssh = &session->login.ssh;
    link_hold(session->link, STREAM_INPUT,
              !session->has_begun || has_status(session) || link_is_closed(session->link) ||
                  (session->reads_terminal && is_in_background()));
    if ((session->reads_terminal || session->asked_ns) && (timeout_ms < 0 || timeout_ms > LOOK_INTERVAL_MS))
        timeout_ms = LOOK_INTERVAL_MS;

    struct pollfd watched[] = {{input_fd, POLLIN}, {session->signals.fd, POLLIN}, {ssh->errors_fd, POLLIN}};
    struct error *error = link_move(session->link, watched, ARRAY_COUNT(watched), timeout_ms);
    remote_session_fail(session, error);
    pass_on_signals(session);
    if (watched[1].revents || watched[2].revents)
        ssh_process_attend(ssh);
    /* Something that ssh started may hold its output open. */
    if (ssh->has_ended && !link_is_closed(session->link) && !has_received_all(session) &&
        poll(&(struct pollfd){ssh->from_fd, POLLIN}, 1, 0) == 0)
        lose_connection(session);
    check_answer(session);
    return watched[0].revents;
}

static bool has_written_output(const struct remote_session *session)
{
    for (enum link_stream stream = STREAM_OUTPUT; stream <= STREAM_ERRORS; stream++)
        if (link_peek(session->link, stream).size ||
            !(link_has_ended(session->link, stream) || link_is_closed(session->link)))
            return false;
    return true;
}

bool remote_session_is_over(const struct remote_session *session)
{
    if (session->loss || session->is_finished)
        return true;
    return (has_status(session) || link_is_closed(session->link)) &&
           (session->last_stop || has_written_output(session));
}

/* Unlike isatty(), also once it has been hung up. */
static bool is_terminal(int fd)
{
    return tcgetattr(fd, &(struct termios){0}) == 0 || errno == EIO;
}

/* A reader or a terminal that has gone is the command's business, and it has had SIGPIPE. */
static struct error *check_written(const struct link *link, enum link_stream stream, int fd, const char *name)
{
    int code = link_write_failure(link, stream);
    if (!code || code == EPIPE || (code == EIO && is_terminal(fd)))
        return NULL;
    return error_from_system(code, "cannot write to %s", name);
}

static struct error *check_output(const struct remote_session *session)
{
    TRY(check_written(session->link, STREAM_OUTPUT, STDOUT_FILENO, "standard output"));
    return check_written(session->link, STREAM_ERRORS, STDERR_FILENO, "standard error");
}

struct error *remote_session_finish(struct remote_session *session, int *status)
{
    while (session->link && !remote_session_is_over(session))
        remote_session_step(session, -1, -1);
    *status = session->login.interruption ? 128 + session->login.interruption : -1;
    if (!session->link)
        return NULL;
    if (has_status(session) && session->last_stop && !has_written_output(session))
        *status = 128 + session->last_stop;
    else if (has_status(session))
        *status = (unsigned char)link_peek(session->link, STREAM_STATUS).data[0];
    if (link_is_closed(session->link) ? !has_received_all(session) : !has_status(session))
        lose_connection(session);
    if (session->is_finished)
        return NULL;
    session->is_finished = true;
    struct error *loss = session->loss;
    session->loss = NULL;
    return loss ? loss : check_output(session);
}

struct error *remote_run(const struct remote_order *order, int *status)
{
    CLEANUP(remote_session_close) struct remote_session session = {0};
    struct error *error = remote_session_open(&session, order);
    if (!error)
        remote_session_begin(&session);
    int last;
    struct error *loss = remote_session_finish(&session, &last);
    *status = last >= 0 && !loss ? last : *status;
    return error ? error : loss;
}

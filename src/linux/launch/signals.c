#include "linux/launch/signals.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"

/* Sooner than this, it is the same interrupt again: timeout(1) signals its child, and then the whole group. */
#define REPEAT_AFTER_NS (100 * NS_PER_MS)
#define REPEAT_WITHIN_NS (2 * NS_PER_SECOND)

/* The value that marks a signal from signal_send_as_terminal(). */
enum { FOR_THE_GROUP = 0x5ea7 };

struct error *signal_watch_open(struct signal_watch *watch)
{
    sigset_t watched;
    sigemptyset(&watched);
    static const int numbers[] = {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGCHLD};
    for (size_t i = 0; i < ARRAY_COUNT(numbers); i++)
        sigaddset(&watched, numbers[i]);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&watched, SIGHUP);

    *watch = (struct signal_watch){.fd = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (watch->fd < 0)
        return error_from_system(errno, "cannot watch for signals");
    pthread_sigmask(SIG_BLOCK, &watched, &watch->earlier_mask);
    watch->is_open = true;
    return NULL;
}

void signal_watch_close(struct signal_watch *watch)
{
    if (!watch->is_open)
        return;
    signal_watch_read(watch, &(struct launch){0});
    close(watch->fd);
    pthread_sigmask(SIG_SETMASK, &watch->earlier_mask, NULL);
    watch->is_open = false;
}

void signal_send_as_terminal(pid_t pid, int number)
{
    sigqueue(pid, number, (union sigval){.sival_int = FOR_THE_GROUP});
}

static bool is_for_group(const struct signalfd_siginfo *received)
{
    return received->ssi_code == SI_QUEUE && received->ssi_int == FOR_THE_GROUP;
}

/* The terminal sends Ctrl-C to its whole foreground group, but a hang-up only to the session's leader. */
static bool is_from_terminal(const struct signalfd_siginfo *received)
{
    return (received->ssi_code == SI_KERNEL && received->ssi_signo != SIGHUP) || is_for_group(received);
}

static bool command_had_it(const struct signalfd_siginfo *received, pid_t command)
{
    if (received->ssi_pid == (uint32_t)command)
        return true;
    return is_from_terminal(received) && getpgid(command) == getpgrp();
}

struct signal_news signal_watch_read(struct signal_watch *watch, const struct launch *command)
{
    struct signal_news news = {0};
    for (struct signalfd_siginfo received; read(watch->fd, &received, sizeof received) == sizeof received;) {
        if (received.ssi_signo == SIGUSR1)
            news.toggles_pause = !news.toggles_pause;
        if (received.ssi_signo == SIGUSR1 || received.ssi_signo == SIGCHLD)
            continue;
        if (received.ssi_pid == (uint32_t)getpid() && received.ssi_code == SI_USER &&
            watch->echo == received.ssi_signo) {
            watch->echo = 0;
            continue;
        }

        news.stop = (int)received.ssi_signo;
        news.is_from_terminal = is_from_terminal(&received);
        if (is_for_group(&received) && kill(0, news.stop) == 0)
            watch->echo = received.ssi_signo;
        if (command->state == LAUNCH_RUNNING && !command_had_it(&received, command->pid))
            kill(command->pid, news.stop);
        if (news.stop == SIGINT) {
            int64_t now_ns = clock_now_ns(), since_ns = now_ns - watch->interrupted_at_ns;
            news.insisted |= watch->interrupted_at_ns && since_ns > REPEAT_AFTER_NS && since_ns < REPEAT_WITHIN_NS;
            watch->interrupted_at_ns = now_ns;
        }
    }
    return news;
}

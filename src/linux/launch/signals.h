/* The signals that steer a recording, read from a descriptor: SIGINT, SIGTERM, SIGHUP and SIGQUIT to stop, SIGUSR1 to
 * pause and resume, and SIGCHLD. Under nohup, SIGHUP stays ignored. */
#pragma once

#include "linux/launch/launch.h"

struct signal_watch {
    int fd;
    bool is_open;
    sigset_t earlier_mask;
    int64_t interrupted_at_ns;
    uint32_t echo; /* a signal that we have sent to our own group, and have yet to read */
};

/* Blocks them in this thread, and in those that it starts later. */
struct error *signal_watch_open(struct signal_watch *watch) MUST_CHECK;
void signal_watch_close(struct signal_watch *watch);

struct signal_news {
    bool toggles_pause;
    int stop;              /* the signal that asks to stop, or 0 */
    bool insisted;         /* it is a Ctrl-C that followed another within two seconds */
    bool is_from_terminal; /* so our whole group has had it */
};

/* Reads what has arrived, without waiting. A stop goes on to `command`, if that runs and has not had it too. */
struct signal_news signal_watch_read(struct signal_watch *watch, const struct launch *command);

/* Stands in for a terminal: the watch in process `pid` hands the signal to each other process of its group, once. */
void signal_send_as_terminal(pid_t pid, int number);

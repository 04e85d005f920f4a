/* The signals that steer a recording, read from a descriptor: SIGINT, SIGTERM, SIGHUP and SIGQUIT to stop, SIGUSR1 to
 * pause and resume, and SIGCHLD. Under nohup, SIGHUP stays ignored. */
#pragma once

#include "linux/launch/launch.h"

struct signal_watch {
    int fd;
    bool is_open;
    sigset_t earlier_mask;
    int64_t interrupted_at_ns;
};

/* Blocks them in this thread, and in those that it starts later. */
struct error *signal_watch_open(struct signal_watch *watch) MUST_CHECK;
void signal_watch_close(struct signal_watch *watch);

struct signal_news {
    bool toggles_pause;
    int stop;      /* the signal that asks to stop, or 0 */
    bool insisted; /* it is a Ctrl-C that followed another within two seconds */
};

/* Reads what has arrived, without waiting. A stop goes on to `command`, if that runs and has not had it too. */
struct signal_news signal_watch_read(struct signal_watch *watch, const struct launch *command);

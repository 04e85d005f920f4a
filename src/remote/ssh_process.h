/* The user's ssh, running one command on a host.
 *
 * It has a process group of its own, so a signal to ours, such as Ctrl-C, does not end the connection. To ask for a
 * password it needs the terminal: the kernel stops it then, and we lend it the terminal until it has logged in. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct ssh_process {
    pid_t pid; /* 0 if none was started */
    int to_fd, from_fd;
    int errors_fd;   /* -1 on a terminal, where it writes itself */
    int terminal_fd; /* -1 unless it is lent */
    bool has_ended;
    int wait_status;
};

struct error *ssh_process_start(struct ssh_process *ssh, const char *host, const char *command) MUST_CHECK;

/* Call it after SIGCHLD, and when `errors_fd` is readable. It passes on ssh's messages, and lends the terminal. */
void ssh_process_attend(struct ssh_process *ssh);

void ssh_process_reclaim_terminal(struct ssh_process *ssh);

/* Closes its input, and ends it unless it ends by itself within `patience_ns`. It may be called again. */
void ssh_process_end(struct ssh_process *ssh, int64_t patience_ns);

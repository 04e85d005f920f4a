/* On the host: the process at the far end of the link. It runs the command of sear's that it is asked for in a child,
 * and carries that child's streams, signals and status. */
#pragma once

#include "base/error.h"

/* Runs in the child, and gives its exit status. `words` are a command's name and its arguments. */
typedef int relay_runner(char **words);

/* Serves on stdin and stdout, until the child has ended or the connection has. It fails only before it has said
 * anything: see remote/bootstrap.h, which also tells what `name` is. */
struct error *relay_serve(const char *name, relay_runner *run) MUST_CHECK;

/* Where the child writes the streams that are not standard ones. */
struct relay_pipes {
    int profile_fd, log_fd, news_fd;
    int target_fd; /* an eventfd, for the target's pid */
};

/* NULL in any process but that child. */
const struct relay_pipes *relay_pipes(void);

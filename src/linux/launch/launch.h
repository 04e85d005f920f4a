/* Starts a command in two steps, so that events can be opened on it before its first instruction.
 *
 *     launch_init(&launch);
 *     TRY(launch_start(&launch, arguments));   the child exists, and waits
 *     ...open events on launch.pid...
 *     TRY(launch_release(&launch));            it has become the command
 *     launch_wait(&launch);
 *
 * The command gets the signal mask, ignored signals and resource limits that we had at launch_init(), whatever we have
 * changed since. If we die before the release, the child exits; after it, the command runs on. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "base/error.h"
#include "base/vector.h"

enum launch_state { LAUNCH_NOT_STARTED, LAUNCH_HELD, LAUNCH_RUNNING, LAUNCH_ENDED };

struct launch {
    enum launch_state state;
    pid_t pid;
    int exec_failure;           /* the errno, if the command could not be run */
    int wait_status;            /* once ended */
    struct rusage usage;        /* once ended: of the command and the children that it waited for */
    int64_t user_ns, system_ns; /* from `usage` */

    bool joins_stdout_to_stderr; /* set it before the start, if our stdout carries data */

    /* Private. */
    const char *name;
    int control_fd;
    VECTOR(char *) variables;
    VECTOR(int) inherited_fds;
    sigset_t signal_mask;
    uint64_t ignored_signals; /* a bit for each */
    struct rlimit file_limit, locked_memory_limit;
};

void launch_init(struct launch *launch);

/* A child that is still held exits. A running command is left to run. */
void launch_deinit(struct launch *launch);

/* After launch_init(): raises our soft limit to the hard one. */
void launch_raise_own_limit(int resource);

/* Before launch_start(): sets a variable for the command alone, and lets it inherit a close-on-exec descriptor. */
void launch_set_variable(struct launch *launch, const char *name, const char *value);
void launch_inherit_fd(struct launch *launch, int fd);

/* The file that `name` would run, by PATH; NULL if there is none. The caller frees it. */
char *launch_find_program(const char *name);

/* `arguments` ends with NULL, and must outlast the launch. */
struct error *launch_start(struct launch *launch, const char *const *arguments) MUST_CHECK;

/* The same, but a thread of its own calls `before_fork` and then forks, so the child inherits what that thread was
 * given. The thread has ended when this returns, and has left the child to our first thread. */
struct error *launch_start_from_thread(struct launch *launch, const char *const *arguments,
                                       struct error *(*before_fork)(void *context), void *context) MUST_CHECK;

/* Returns once the command runs. If it cannot, the launch has ended, with the status 126 or 127. */
struct error *launch_release(struct launch *launch) MUST_CHECK;

/* Whether the command has exited. Until launch_wait(), it remains as a zombie, with its entries in /proc. */
bool launch_has_exited(const struct launch *launch);

/* Waits for a running command to end. */
void launch_wait(struct launch *launch);

/* Of a launch that has ended, as a shell gives it: 128 + N for signal N. */
int launch_exit_status(const struct launch *launch);

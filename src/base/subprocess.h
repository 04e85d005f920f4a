/* Starting a program that needs more than posix_spawn() can give it, such as another user or a limit. Native builds
 * only. */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

struct subprocess_request {
    int output_fd, errors_fd; /* -1 for /dev/null, which is always its input */

    /* Runs in the child, with every signal unblocked and at its default, and ends in an exec. It returns on failure,
     * with errno set. The parent may have threads, so it must not allocate. */
    void (*exec)(const void *context);
    const void *context;
};

/* Returns once the exec has happened: 0, or the errno of what failed. `*pid` is set only on success. */
int subprocess_start(struct subprocess_request request, pid_t *pid) MUST_CHECK;

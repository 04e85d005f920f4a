/* Programs that the agent starts: the recorder and resolvers. Each has a process group of its own, and dies with the
 * agent. */
#pragma once

#include "base/error.h"

/* Start with CHILD_NONE. */
struct child {
    int pid; /* 0 once it has been waited for */
    int errors_fd;
    int status; /* as waitpid() gave it */
};

#define CHILD_NONE ((struct child){.errors_fd = -1})

/* `arguments` ends with NULL. No file that it writes may pass `size_limit`. */
struct error *child_start(struct child *child, const char *const *arguments, int output_fd, int64_t size_limit)
    MUST_CHECK;

/* Kills it, if it still runs. */
void child_deinit(struct child *child);

/* Whether it has ended, or does within `timeout_ns`. */
bool child_wait(struct child *child, int64_t timeout_ns);

/* NULL if it ended with status 0. Else what it wrote to stderr, or failing that how `name` ended. */
struct error *child_result(const struct child *child, const char *name) MUST_CHECK;

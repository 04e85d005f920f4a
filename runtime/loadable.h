/* Whether a program can load a library of ours. The recorder asks before it starts a command, and the library before
 * each exec. Async-signal-safe. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

enum load_obstacle {
    OBSTACLE_NONE, /* or none that can be seen */

    /* LD_PRELOAD has no effect on these. */
    OBSTACLE_SET_ID,
    OBSTACLE_CAPABILITIES,
    OBSTACLE_STATIC,

    /* The loader would complain, or refuse to start the program. */
    OBSTACLE_32_BITS,
    OBSTACLE_FOREIGN_LOADER, /* neither glibc's nor musl's */
    FIRST_HARMFUL_OBSTACLE = OBSTACLE_32_BITS,
};

/* A script stands for its interpreter. */
enum load_obstacle loadable_check(const char *path);

/* The same, and leaves the file that would run open in `*fd`, which is negative if it cannot be read. */
enum load_obstacle loadable_open(const char *path, long *fd, struct stat *status);

/* A regular file that we may run. */
bool loadable_is_program(const char *path);

/* The file that execvp() would run for `name`, written to `room` if it has to be searched for; or NULL. `room` must
 * have loadable_search_room() bytes. */
size_t loadable_search_room(const char *name);
const char *loadable_search(const char *name, char *room);

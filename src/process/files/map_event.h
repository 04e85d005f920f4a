/* A mapping, as perf events and /proc report one. */
#pragma once

#include "base/slice.h"

/* Executable memory, which replaces whatever lay in its range. */
struct map_event {
    uint64_t start, size, file_offset;
    struct slice path; /* as the kernel gives it: perhaps empty, "//anon", "[vdso]", or ending " (deleted)" */

    /* What tells the file from another at the same path. Give what is known. */
    struct slice build_id; /* raw bytes */
    uint64_t device, inode, inode_generation;
};

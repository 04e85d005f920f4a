/* Finding the files that belong to a binary: itself, and its separate debug information. A file with another build ID
 * is never used; without a build ID, the CRC of .gnu_debuglink decides. */
#pragma once

#include "base/vector.h"
#include "binary/elf/elf_image.h"

/* Where to look, beyond the binary's own folder and /usr/lib/debug. All zeros is the default. */
struct debug_search {
    string_vector folders; /* --debug-dir */
    bool debuginfod;       /* ask the servers of DEBUGINFOD_URLS. It waits for the network */
};

/* For `root_fd`: paths mean what they mean to us. */
enum { OWN_ROOT = -1 };

/* Opens a regular file for reading, with `path` and its links resolved below `root_fd`, such as /proc/PID/root. Never
 * blocks on a FIFO or opens a device. Returns the descriptor, or -1 with errno set. */
int open_regular_file(int root_fd, const char *path);

/* The binary that a profile lists: the file at `path`, else one that `search` (which may be NULL) finds, which may hold
 * only debug information. With a `build_id` of "", the file at `path` is taken on trust. "[vdso]" is this kernel's.
 * The error says what was missing or different. */
struct error *debug_search_find_binary(const struct debug_search *search, const char *path, const char *build_id,
                                       struct elf_image **image) MUST_CHECK;

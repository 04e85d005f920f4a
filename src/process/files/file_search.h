/* Finding the very file that a process mapped. Another file at the same path is never taken for it. */
#pragma once

#include "binary/search/debug_search.h"
#include "process/files/map_event.h"

struct file_identity {
    const char *path;     /* without " (deleted)" */
    const char *build_id; /* in hex, or "" */
    uint64_t inode, inode_generation;
};

/* For a process that is running, or has just been: it reaches deleted files and other namespaces where /proc allows. */
struct error *file_search_live(const struct file_identity *wanted, uint32_t pid, int64_t time_ns,
                               const struct map_event *event, int root_fd, struct elf_image **image) MUST_CHECK;

/* Whether the file has been overwritten in place since `image` was opened from it. */
bool file_was_overwritten(const struct file_identity *identity, int root_fd, const struct elf_image *image);

/* For an earlier recording: at its path, through `search`, or in perf's cache of build IDs. */
struct error *file_search_recorded(const struct file_identity *wanted, const struct debug_search *search,
                                   struct elf_image **image) MUST_CHECK;

/* The path of the file called `name` that perf has cached for a build ID. NULL if there can be none. */
char *perf_cache_path(const char *build_id, const char *name);

/* Starts the name of a memfd that this process keeps open for as long as a target may map it. file_search_live() finds
 * it there, which needs no privileges. */
#define OWN_MEMORY_FILE_PREFIX "sear/"

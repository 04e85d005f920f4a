/* Trying one file after another, for debug_files.c and debug_search.c. */
#pragma once

#include "binary/search/debug_files.h"

struct debug_candidates {
    struct debug_context *context;
    const char *build_id; /* that is wanted, or "" */
    struct slice link;    /* the name in .gnu_debuglink, or empty */
    uint32_t link_crc;
    bool takes_any; /* else only files with debug information or symbols count */

    struct elf_image *best; /* which the caller releases */
    bool done;              /* no better one can come */
};

/* Each does nothing once `done` is set. A file that is there, but is another build's, is reported. */
void candidates_try(struct debug_candidates *candidates, int root_fd, const char *format, ...) PRINTF_LIKE(3, 4);
void candidates_try_build_id(struct debug_candidates *candidates, int root_fd, const char *folder);
void candidates_try_user_folders(struct debug_candidates *candidates, const char *path);
void candidates_try_debuginfod(struct debug_candidates *candidates);

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* What comes before the last '/'; "." if there is none. */
struct slice path_folder(const char *path);

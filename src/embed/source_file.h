/* Reads source files whose paths come from a target's debug information, and so cannot be trusted. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/string_table.h"

/* On whose behalf files are read. All zeros is this process itself. */
struct source_access {
    bool is_foreign; /* the next four are set */
    uid_t user;
    gid_t group;
    VECTOR(gid_t) groups;
    int root_fd; /* the target's root folder, or -1 */

    struct string_table *only_paths; /* where it is set, no other file is read */
};

/* Takes the credentials and the root folder of a process that is still running. If they cannot be read, those of an
 * unprivileged user hold. */
void source_access_init(struct source_access *access, pid_t pid);
void source_access_deinit(struct source_access *access);

/* For the paths in one binary. Whoever owns a binary chose them, so root reads them as that owner. The result borrows
 * from `target`, and needs no deinit. */
struct source_access source_access_for_binary(const struct source_access *target, uid_t owner, gid_t group);

/* Appends a regular text file of at most 8 MiB to `content`, and gives its modification time on the wall clock. */
struct error *source_file_read(const struct source_access *access, const char *path, struct buffer *content,
                               int64_t *modified_unix_ns) MUST_CHECK;

/* The user who started sear through sudo, and whom else sear trusts. Native builds only. */
#pragma once

#include <sys/types.h>

#include "base/vector.h"

typedef VECTOR(gid_t) group_list;

struct caller {
    uid_t uid;
    gid_t gid;
    group_list groups;
    char *name, *home; /* NULL for a user without an account */
};

/* NULL unless this process is root's, and SUDO_UID and SUDO_GID name another user. Lasts as long as the process. */
const struct caller *sudo_caller(void);

/* This process's user, root, and the caller. */
bool user_is_trusted(uid_t user);

/* While it is active, the kernel judges this thread's use of files by the caller's rights, and gives the caller what
 * the thread creates. All zeros is inactive. */
struct as_caller {
    bool is_active;
    group_list own_groups;
    int dumpable, parent_death_signal;
};

/* There must be a caller. False, with errno set, if root may not take that identity, as in some containers. */
bool as_caller_begin(struct as_caller *scope) MUST_CHECK;

/* A scope guard. Keeps errno. */
void as_caller_end(struct as_caller *scope);

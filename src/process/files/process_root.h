/* The root folder of a process in another mount namespace or a chroot. It stays open after the process has gone, so
 * that debug files and perf maps can still be read there. NULL stands for our own root throughout. */
#pragma once

#include "base/vector.h"
#include "binary/search/debug_search.h"

struct process_root {
    int fd;
    uint64_t identity;
    size_t references;
    struct process_root *next, **link;
};

/* Points `*root` at the process's root, and shares it with others in `*list`. No change if the process is gone. */
void process_root_update(struct process_root **root, struct process_root **list, uint32_t pid);

struct process_root *process_root_retain(struct process_root *root);
void process_root_release(struct process_root *root);

static inline int process_root_fd(const struct process_root *root)
{
    return root ? root->fd : OWN_ROOT;
}

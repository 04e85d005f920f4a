#include "process/files/process_root.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/hash.h"

/* 0 if the process is gone, or not ours to look at. */
static uint64_t identify(const char *process)
{
    AUTO_FREE char *root_path = string_printf("%s/root", process);
    AUTO_FREE char *namespace_path = string_printf("%s/ns/mnt", process);
    struct stat root, namespace;
    if (stat(root_path, &root) != 0 || stat(namespace_path, &namespace) != 0)
        return 0;
    return hash_combine(hash_combine(hash_u64(root.st_dev), root.st_ino), namespace.st_ino) | 1;
}

static struct process_root *open_root(struct process_root **list, const char *process, uint64_t identity)
{
    for (struct process_root *root = *list; root; root = root->next)
        if (root->identity == identity)
            return process_root_retain(root);

    AUTO_FREE char *path = string_printf("%s/root", process);
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct process_root *root = memory_new(struct process_root);
    *root = (struct process_root){fd, identity, 1, *list, list};
    if (root->next)
        root->next->link = &root->next;
    return *list = root;
}

void process_root_update(struct process_root **root, struct process_root **list, uint32_t pid)
{
    AUTO_FREE char *process = string_printf("/proc/%u", pid);
    uint64_t identity = identify(process);
    if (!identity)
        return;
    struct process_root *found = identity == identify("/proc/self") ? NULL : open_root(list, process, identity);
    process_root_release(*root);
    *root = found;
}

struct process_root *process_root_retain(struct process_root *root)
{
    if (root)
        root->references++;
    return root;
}

void process_root_release(struct process_root *root)
{
    if (!root || --root->references)
        return;
    *root->link = root->next;
    if (root->next)
        root->next->link = root->link;
    fd_close(&root->fd);
    memory_free(root);
}

#include "linux/procfs/task_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void forget(struct task_file *file)
{
    if (file->tid)
        close(file->fd);
    file->tid = 0;
}

void task_files_deinit(struct task_files *files)
{
    for (size_t i = 0; i < TASK_FILE_COUNT; i++)
        forget(&files->each[i]);
}

ssize_t task_files_read(struct task_files *files, const char *name, uint32_t pid, uint32_t tid, char *text, size_t size)
{
    /* A descriptor fails once its thread is gone, even if another has the same id by then. */
    struct task_file *file = &files->each[tid % TASK_FILE_COUNT];
    ssize_t count = file->tid == tid ? pread(file->fd, text, size, 0) : -1;
    if (count >= 0)
        return count;
    forget(file);

    char path[64];
    snprintf(path, sizeof path, "/proc/%u/task/%u/%s", pid, tid, name);
    file->fd = open(path, O_RDONLY | O_CLOEXEC);
    if (file->fd < 0)
        return -1;
    file->tid = tid;
    return read(file->fd, text, size);
}

/* One small file of /proc/PID/task/TID, read again and again for several threads. Opening it costs several times what
 * reading it does, so it stays open for the latest of them. */
#pragma once

#include <sys/types.h>

#include "base/macros.h"

enum { TASK_FILE_COUNT = 16 };

/* All zeros is ready for use. Always give it the same `name`. */
struct task_files {
    struct task_file {
        uint32_t tid; /* 0 if there is no descriptor */
        int fd;
    } each[TASK_FILE_COUNT];
};

void task_files_deinit(struct task_files *files);

/* As read() does, from the file's start. */
ssize_t task_files_read(struct task_files *files, const char *name, uint32_t pid, uint32_t tid, char *text,
                        size_t size);

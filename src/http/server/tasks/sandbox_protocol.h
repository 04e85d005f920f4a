/* What the two sides of the sandbox share. */
#pragma once

#include <sys/socket.h>

#include "http/server/tasks/sandbox.h"

/* The nursery gets a task_main pointer, with the task's socket attached. */
union descriptor_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

enum frame_type { FRAME_MESSAGE, FRAME_ERROR, FRAME_OUT_OF_MEMORY, FRAME_OUT_OF_TIME };

/* Goes before each message. An error's is its text, a NUL and its advice. */
struct frame_header {
    uint32_t type, error_kind;
    uint64_t size;
};

/* Forks a child for each request on `fd`, until that closes. */
__attribute__((noreturn)) void nursery_serve(int fd, struct sandbox_limits limits);

/* The server never reads a profile itself. Each task runs in a child process of its own, which has limits on time and
 * memory and can open no file or socket, so a profile that names a path learns nothing of this machine.
 *
 * A task and the server exchange messages. The server sends all of its own before it receives any. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct sandbox_limits {
    int64_t time_ns, memory_bytes;
};

struct sandbox {
    struct sandbox_limits limits;
    int fd, pid;
};

/* Call it while the process has one thread. Whether or not it fails, call sandbox_deinit(). */
struct error *sandbox_init(struct sandbox *sandbox, struct sandbox_limits limits) MUST_CHECK;
void sandbox_deinit(struct sandbox *sandbox);

/* Runs in the child, which then ends, so it need free nothing. The server gets its error, or else `answer`. */
typedef struct error *task_main(struct buffer *answer);

/* For a task: the next message in place of `message`'s content, or false after the last; and a message that
 * goes back ahead of the answer. */
bool task_next_input(struct buffer *message);
void task_output(struct slice message);

/* A message that must come: without it the server has gone, and the task ends. As a string it is NULL if empty. */
void task_input(struct buffer *message);
char *task_input_text(void);

/* The server's end of a task. Start with TASK_NONE. */
struct sandbox_task {
    const struct sandbox *sandbox;
    int fd;
    int64_t deadline_ns;
};

#define TASK_NONE ((struct sandbox_task){.fd = -1})

struct error *task_start(const struct sandbox *sandbox, task_main *run, struct sandbox_task *task) MUST_CHECK;
void task_deinit(struct sandbox_task *task);

/* False if the task has ended; task_receive() then says why. */
bool task_send(struct sandbox_task *task, struct slice message);

/* Appends the next message. A task that passes a limit gives ERROR_BAD_INPUT. */
struct error *task_receive(struct sandbox_task *task, struct buffer *message) MUST_CHECK;

bool task_error_is_limit(const struct error *error);

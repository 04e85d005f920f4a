#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number_format.h"
#include "http/server/sql/database.h"
#include "http/server/tasks/sandbox_protocol.h"

/* A child ends itself on time. The server waits this much longer, to hear that. */
#define GRACE_NS (2 * NS_PER_SECOND)

struct error *sandbox_init(struct sandbox *sandbox, struct sandbox_limits limits)
{
    *sandbox = (struct sandbox){limits, .fd = -1};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_from_system(errno, "cannot start the process that reads profiles");
    sandbox->fd = ends[0];
    sandbox->pid = fork();
    if (!sandbox->pid) {
        close(ends[0]);
        nursery_serve(ends[1], limits);
    }
    int code = errno;
    close(ends[1]);
    return sandbox->pid < 0 ? error_from_system(code, "cannot start the process that reads profiles") : NULL;
}

void sandbox_deinit(struct sandbox *sandbox)
{
    fd_close(&sandbox->fd);
    if (sandbox->pid > 0)
        waitpid(sandbox->pid, NULL, 0);
}

struct error *task_start(const struct sandbox *sandbox, task_main *run, struct sandbox_task *task)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return store_unavailable("cannot start a process to read the profile: %s", strerror(errno));
    *task = (struct sandbox_task){sandbox, ends[0], clock_now_ns() + sandbox->limits.time_ns + GRACE_NS};
    CLEANUP(fd_close) int theirs = ends[1];
    union descriptor_space space = {.bytes = {0}};
    space.header =
        (struct cmsghdr){.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&space.header), &theirs, sizeof theirs);
    struct msghdr request = {.msg_iov = &(struct iovec){&run, sizeof run},
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = sizeof space};
    if (sendmsg(sandbox->fd, &request, MSG_NOSIGNAL) < 0)
        return store_unavailable("cannot start a process to read the profile: %s", strerror(errno));
    return NULL;
}

void task_deinit(struct sandbox_task *task)
{
    fd_close(&task->fd);
}

static bool transfer(struct sandbox_task *task, void *data, size_t size, bool sends)
{
    for (char *at = data; size;) {
        ssize_t moved =
            sends ? send(task->fd, at, size, MSG_DONTWAIT | MSG_NOSIGNAL) : recv(task->fd, at, size, MSG_DONTWAIT);
        if (moved > 0) {
            at += moved;
            size -= (size_t)moved;
            continue;
        }
        bool may_wait = moved < 0 && (errno == EAGAIN || errno == EINTR);
        int64_t left_ms = (task->deadline_ns - clock_now_ns()) / NS_PER_MS + 1;
        if (!may_wait || left_ms <= 0)
            return false;
        poll(&(struct pollfd){task->fd, sends ? POLLOUT : POLLIN}, 1, (int)MIN(left_ms, INT32_MAX));
    }
    return true;
}

bool task_send(struct sandbox_task *task, struct slice message)
{
    struct frame_header header = {FRAME_MESSAGE, .size = message.size};
    return transfer(task, &header, sizeof header, true) && transfer(task, (void *)message.data, message.size, true);
}

static struct error *reported_error(const struct frame_header *header, struct buffer *text)
{
    const char *message = buffer_string(text);
    /* A task fails for what it was given, such as a metric that the profile lacks, unless the system failed it. */
    enum error_kind kind = header->error_kind == ERROR_FAILED ? ERROR_BAD_INPUT : header->error_kind;
    struct error *error = error_create(MIN(kind, ERROR_UNSUPPORTED), "%s", message);
    size_t size = strlen(message) + 1;
    return size < text->size ? error_advise(error, "%s", message + size) : error;
}

static struct error *as_limit(struct error *error)
{
    error->system_code = E2BIG;
    return error;
}

bool task_error_is_limit(const struct error *error)
{
    return error->system_code == E2BIG;
}

struct error *task_receive(struct sandbox_task *task, struct buffer *message)
{
    const struct sandbox_limits *limits = &task->sandbox->limits;
    shutdown(task->fd, SHUT_WR);
    struct frame_header header = {0};
    CLEANUP(buffer_deinit) struct buffer report = {0};
    bool is_whole = transfer(task, &header, sizeof header, false) && header.size <= (uint64_t)limits->memory_bytes;
    struct buffer *into = header.type == FRAME_MESSAGE ? message : &report;
    is_whole = is_whole && transfer(task, buffer_reserve(into, header.size), header.size, false);
    into->size += is_whole ? header.size : 0;

    if (header.type == FRAME_OUT_OF_MEMORY)
        return as_limit(error_create(ERROR_BAD_INPUT, "the work needs more memory than the limit of %s (--task-memory)",
                                     format_bytes(limits->memory_bytes).text));
    if (header.type == FRAME_OUT_OF_TIME || (!is_whole && clock_now_ns() > task->deadline_ns))
        return as_limit(error_create(ERROR_BAD_INPUT, "the work takes longer than the limit of %s (--task-time)",
                                     format_duration(limits->time_ns).text));
    if (!is_whole)
        return error_create(ERROR_FAILED, "the process that reads the profile ended without an answer");
    return header.type == FRAME_MESSAGE ? NULL : reported_error(&header, &report);
}

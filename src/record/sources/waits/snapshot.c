#include "record/sources/waits/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/proc_status.h"
#include "linux/procfs/procfs.h"
#include "record/sources/waits/calls.h"

enum {
    FIRST_READ_SIZE = 16 << 10,
    FIBER_STACK_LIMIT = 64 << 10,
    STACK_LIMIT = 8 << 20,
    MUTEX_OWNER_WORD = 2,
};

void thread_snapshot_deinit(struct thread_snapshot *snapshot)
{
    buffer_deinit(&snapshot->stack);
    buffer_deinit(&snapshot->path);
    task_files_deinit(&snapshot->call_files);
}

/* Returns how much there was before the first page that cannot be read. */
static size_t read_memory(uint32_t tid, uint64_t address, void *to, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)address, size};
    ssize_t count = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

#if defined(__aarch64__)
enum { CONTROL_BLOCK_ALIGNMENT = 16 };

/* Within it is the head of the list of robust mutexes: its own address while it is empty, and then a fixed offset. */
static bool marks_control_block(const uint64_t words[3], uint64_t address)
{
    return words[0] == address && words[1] == (uint64_t)-32;
}
#else
enum { CONTROL_BLOCK_ALIGNMENT = 64 };

/* It starts with its own address. An empty list's head points at itself too, but twice in a row. */
static bool marks_control_block(const uint64_t words[3], uint64_t address)
{
    return words[0] == address && words[2] == address && words[1] != address;
}
#endif

/* Above a thread's stack lies its control block. 0 if the copy has none. */
static uint64_t find_control_block(const struct thread_snapshot *snapshot, size_t from)
{
    for (size_t at = from + -(snapshot->sp + from) % CONTROL_BLOCK_ALIGNMENT;
         at + 3 * sizeof(uint64_t) <= snapshot->stack.size; at += CONTROL_BLOCK_ALIGNMENT) {
        uint64_t words[3];
        memcpy(words, snapshot->stack.data + at, sizeof words);
        if (marks_control_block(words, snapshot->sp + at))
            return words[0];
    }
    return 0;
}

static void copy_stack(struct thread_snapshot *snapshot, uint32_t tid, bool is_first_thread, struct stack_hint *hint)
{
    struct buffer *stack = &snapshot->stack;
    stack->size = 0;
    if (hint->top - snapshot->sp <= STACK_LIMIT) {
        size_t size = hint->top - snapshot->sp;
        stack->size = read_memory(tid, snapshot->sp, buffer_reserve(stack, size), size);
        return;
    }
    size_t limit = hint->is_endless ? FIBER_STACK_LIMIT : STACK_LIMIT;
    while (stack->size < limit) {
        size_t before = stack->size, size = MAX(before, (size_t)FIRST_READ_SIZE);
        stack->size += read_memory(tid, snapshot->sp + before, buffer_reserve(stack, size), size);
        uint64_t top =
            is_first_thread ? 0 : find_control_block(snapshot, before - MIN(before, CONTROL_BLOCK_ALIGNMENT));
        if (top || stack->size < before + size) {
            hint->top = top ? top : snapshot->sp + stack->size;
            stack->size = hint->top - snapshot->sp;
            return;
        }
    }
    hint->is_endless = true;
}

/* "NUMBER ARGUMENTS... SP PC", with no arguments outside a system call. */
static bool parse_call(struct thread_snapshot *snapshot, struct slice text)
{
    uint64_t number = 0, words[SYSCALL_ARGUMENTS + 2] = {0};
    struct slice word;
    if (!slice_split(&text, ' ', &word) || !(slice_is(word, "-1") || slice_to_u64(word, 10, &number)))
        return false;
    bool is_call = !slice_is(word, "-1");
    for (size_t i = is_call ? 0 : SYSCALL_ARGUMENTS; i < ARRAY_COUNT(words); i++)
        if (!slice_split(&text, ' ', &word) || !slice_to_u64(slice_skip(word, strlen("0x")), 16, &words[i]))
            return false;
    snapshot->call = (struct blocked_call){.number = is_call ? (int32_t)number : SYSCALL_FAULT};
    memcpy(snapshot->call.arguments, words, sizeof snapshot->call.arguments);
    snapshot->sp = words[SYSCALL_ARGUMENTS];
    snapshot->pc = words[SYSCALL_ARGUMENTS + 1];
    return snapshot->sp;
}

void thread_snapshot_check_stop(struct thread_snapshot *snapshot, uint32_t pid, uint32_t tid)
{
    struct task_status status;
    if (procfs_task_status(pid, tid, &status) && (status.state == 'T' || status.state == 't'))
        snapshot->call = (struct blocked_call){SYSCALL_STOPPED};
}

enum snapshot_outcome thread_snapshot_take(struct thread_snapshot *snapshot, uint32_t pid, uint32_t tid,
                                           struct stack_hint *hint)
{
    char text[256];
    ssize_t size = task_files_read(&snapshot->call_files, "syscall", pid, tid, text, sizeof text);
    if (size < 0)
        return errno == EACCES || errno == EPERM ? SNAPSHOT_DENIED : SNAPSHOT_FAILED;
    if (slice_starts_with((struct slice){text, (size_t)size}, "running"))
        return SNAPSHOT_RUNNING;
    if (!parse_call(snapshot, slice_trim((struct slice){text, (size_t)size})))
        return SNAPSHOT_FAILED;

    copy_stack(snapshot, tid, pid == tid, hint);
    if (snapshot->call.number == SYSCALL_FAULT)
        thread_snapshot_check_stop(snapshot, pid, tid);
    snapshot->path.size = 0;
    if (waiting_call_of(&snapshot->call).has_fd)
        snapshot->call.file_kind = read_file_kind(tid, (int)snapshot->call.arguments[0], &snapshot->path, NULL);
    return SNAPSHOT_BLOCKED;
}

static enum file_kind socket_kind(const char *link)
{
    char name[32];
    ssize_t size = getxattr(link, "system.sockprotoname", name, sizeof name);
    struct slice protocol = {name, (size_t)MAX(size, 0)};
    return slice_starts_with(protocol, "TCP")    ? FILE_KIND_TCP
           : slice_starts_with(protocol, "UDP")  ? FILE_KIND_UDP
           : slice_starts_with(protocol, "UNIX") ? FILE_KIND_UNIX
                                                 : FILE_KIND_SOCKET;
}

enum file_kind read_file_kind(uint32_t tid, int fd, struct buffer *path, uint64_t *inode)
{
    char link[64];
    snprintf(link, sizeof link, "/proc/%u/fd/%d", tid, fd);
    path->size = 0;

    /* The thread may be waiting for a file server that has gone, and we must not ask it anything. */
    struct statx status;
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) != 0)
        return FILE_KIND_NONE;
    if (inode)
        *inode = status.stx_ino;
    if (S_ISSOCK(status.stx_mode))
        return socket_kind(link);

    ssize_t size = readlink(link, buffer_reserve(path, PATH_MAX), PATH_MAX);
    struct slice name = {path->data, (size_t)MAX(size, 0)};
    if (slice_starts_with(name, "anon_inode:"))
        return FILE_KIND_EVENT;
    path->size = slice_starts_with(name, "/") ? name.size : 0;
    if (S_ISFIFO(status.stx_mode))
        return FILE_KIND_PIPE;
    if (slice_starts_with(name, "/dev/pts/") || slice_starts_with(name, "/dev/tty") || slice_is(name, "/dev/console"))
        return FILE_KIND_TERMINAL;
    return S_ISCHR(status.stx_mode) || S_ISBLK(status.stx_mode) ? FILE_KIND_DEVICE : FILE_KIND_FILE;
}

uint32_t read_mutex_owner(uint32_t tid, uint64_t address, bool owner_is_in_word)
{
    uint32_t words[MUTEX_OWNER_WORD + 1];
    if (read_memory(tid, address, words, sizeof words) != sizeof words)
        return 0;
    return owner_is_in_word ? words[0] & FUTEX_TID_MASK : words[MUTEX_OWNER_WORD];
}

uint32_t read_inner_tid(uint32_t tid)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    return proc_status_last_id(proc_status_read(tid, &storage), "NSpid", tid);
}

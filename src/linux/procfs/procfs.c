#include "linux/procfs/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc_status.h"

enum { SMALL_FILE_LIMIT = 1 << 20 };

struct slice procfs_read(struct buffer *storage, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    storage->size = 0;
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fd_read_all(fd, SMALL_FILE_LIMIT, storage) != 0)
        return SLICE("");
    return slice_trim(buffer_slice(storage));
}

static bool list_numbers(const char *path, u32_vector *numbers)
{
    DIR *folder = opendir(path);
    if (!folder)
        return false;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t number;
        if (slice_to_u64(slice_from_string(entry->d_name), 10, &number))
            vector_push(numbers, (uint32_t)number);
    }
    closedir(folder);
    return true;
}

bool procfs_list_processes(u32_vector *pids)
{
    return list_numbers("/proc", pids);
}

bool procfs_list_threads(uint32_t pid, u32_vector *tids)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/task", pid);
    return list_numbers(path, tids);
}

/* Skips some words, and takes the next. */
static bool take_number(struct slice *rest, int skipped, uint64_t *value)
{
    struct slice word;
    for (; skipped >= 0; skipped--)
        if (!slice_split(rest, ' ', &word))
            return false;
    return slice_to_u64(word, 10, value);
}

bool procfs_status_number(uint32_t pid, const char *key, uint64_t *value)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice field = proc_status_field(proc_status_read(pid, &storage), key);
    return proc_status_take(&field, 10, value);
}

struct error *procfs_own_pid_namespace(uint32_t *inode)
{
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return error_from_system(errno, "cannot read /proc/self/ns/pid");
    *inode = (uint32_t) namespace.st_ino;
    return NULL;
}

bool procfs_task_status(uint32_t pid, uint32_t tid, struct task_status *status)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice text =
        tid ? procfs_read(&storage, "/proc/%u/task/%u/stat", pid, tid) : procfs_read(&storage, "/proc/%u/stat", pid);

    /* The name before the fields may hold spaces and brackets. */
    const char *name_end = slice_find_last(text, ')');
    if (!name_end)
        return false;
    struct slice rest = slice_skip(slice_between(name_end, text.data + text.size), 2);
    if (!rest.size)
        return false;
    status->state = rest.data[0];

    /* Fields 4, 10, 12, 14, 15 and 22 of proc(5). */
    uint64_t parent_pid, user_ticks, system_ticks, start_ticks;
    if (!take_number(&rest, 1, &parent_pid) || !take_number(&rest, 5, &status->minor_faults) ||
        !take_number(&rest, 1, &status->major_faults) || !take_number(&rest, 1, &user_ticks) ||
        !take_number(&rest, 0, &system_ticks) || !take_number(&rest, 6, &start_ticks))
        return false;
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    status->user_ns = (int64_t)user_ticks * tick_ns;
    status->system_ns = (int64_t)system_ticks * tick_ns;
    status->parent_pid = (uint32_t)parent_pid;
    status->start_ns = (int64_t)start_ticks * tick_ns;
    return true;
}

/* The first thread stays as a zombie while the others run. Its own status is cheap, and the whole process's is not. */
bool procfs_process_has_ended(uint32_t pid)
{
    struct task_status status;
    uint64_t threads;
    if (!procfs_task_status(pid, pid, &status))
        return true;
    return (status.state == 'Z' || status.state == 'X') &&
           (!procfs_status_number(pid, "Threads", &threads) || threads <= 1);
}

bool procfs_thread_is_asleep(uint32_t pid, uint32_t tid)
{
    struct task_status status;
    return procfs_task_status(pid, tid, &status) && status.state != 'R' && status.state != 'Z';
}

bool procfs_thread_cpu_time(uint32_t pid, uint32_t tid, int64_t *cpu_ns, uint64_t *runs)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice text = procfs_read(&storage, "/proc/%u/task/%u/schedstat", pid, tid);
    uint64_t exact_ns;
    if (take_number(&text, 0, &exact_ns) && exact_ns) {
        *cpu_ns = (int64_t)exact_ns;
        take_number(&text, 1, runs);
        return true;
    }

    /* A kernel without CONFIG_SCHED_INFO. */
    struct task_status status;
    if (!procfs_task_status(pid, tid, &status))
        return false;
    *cpu_ns = status.user_ns + status.system_ns;
    return true;
}

bool procfs_process_cpu_time(uint32_t pid, int64_t *cpu_ns)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid((pid_t)pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return false;
    *cpu_ns = time.tv_sec * NS_PER_SECOND + time.tv_nsec;
    return true;
}

bool kernel_is_at_least(const char *release)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, release) >= 0;
}

/* What /proc and /sys say about running processes and the machine. Any process may be gone by the time it is asked
 * about, so a missing answer is a normal result. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/vector.h"

/* The content of a small file, without white space at its ends. It lies in `storage`, whose earlier content is dropped.
 * Empty if the file cannot be read. */
struct slice procfs_read(struct buffer *storage, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* Both append, and return false with errno set if the folder cannot be read. */
bool procfs_list_processes(u32_vector *pids);
bool procfs_list_threads(uint32_t pid, u32_vector *tids);

/* The first number on a line of /proc/PID/status, such as "Tgid" or "Uid". */
bool procfs_status_number(uint32_t pid, const char *key, uint64_t *value);

/* The inode that stands for our pid namespace. */
struct error *procfs_own_pid_namespace(uint32_t *inode) MUST_CHECK;

struct task_status {
    char state;                 /* R, S, D, Z and so on */
    int64_t user_ns, system_ns; /* to the nearest 10 ms */
    uint32_t parent_pid;
    uint64_t minor_faults, major_faults;
    int64_t start_ns; /* by CLOCK_BOOTTIME, up to 10 ms early */
};

/* Of one thread; of the whole process if `tid` is 0. */
bool procfs_task_status(uint32_t pid, uint32_t tid, struct task_status *status);

/* Whether all of its threads have exited. */
bool procfs_process_has_ended(uint32_t pid);

/* Whether it lives, and is neither running nor ready to. */
bool procfs_thread_is_asleep(uint32_t pid, uint32_t tid);

/* A thread's time on the CPU: exact if it is not running, and else up to one tick old. `runs` is how often it was
 * given a CPU, and stays as it is if the kernel does not count that. */
bool procfs_thread_cpu_time(uint32_t pid, uint32_t tid, int64_t *cpu_ns, uint64_t *runs);

/* That of a whole process, with its threads that have ended. */
bool procfs_process_cpu_time(uint32_t pid, int64_t *cpu_ns);

/* Whether the running kernel is of that release, such as "6.10", or a later one. */
bool kernel_is_at_least(const char *release);

#include "linux/perf_event/descendants.h"

#include "base/clock.h"
#include "linux/procfs/procfs.h"

void descendants_deinit(struct descendants *descendants)
{
    u64_map_deinit(&descendants->pids);
}

void descendants_add(struct descendants *descendants, uint32_t pid, int64_t time_ns)
{
    struct u64_entry *process = u64_map_insert(&descendants->pids, pid);
    process->value = MAX(process->value, (uint64_t)time_ns);
}

static void note_fork(struct descendants *descendants, uint32_t pid, uint32_t parent_pid, int64_t time_ns)
{
    const struct u64_entry *known = u64_map_find(&descendants->pids, pid);
    if (descendants_include(descendants, parent_pid))
        descendants_add(descendants, pid, time_ns);
    else if (known && (int64_t)known->value < time_ns)
        u64_map_remove(&descendants->pids, pid);
}

bool descendants_follow(struct descendants *descendants, uint32_t record_type, struct task_moment at,
                        uint32_t parent_pid)
{
    if (record_type == PERF_RECORD_FORK)
        note_fork(descendants, at.pid, parent_pid, at.time_ns);
    return descendants_include(descendants, at.pid);
}

struct listed_process {
    uint32_t pid, parent_pid;
    int64_t start_ns;
};

typedef VECTOR(struct listed_process) process_list;

static void list_processes(process_list *processes)
{
    int64_t suspended_ns = clock_read_ns(CLOCK_BOOTTIME) - clock_now_ns();
    CLEANUP(vector_deinit) u32_vector pids = {0};
    procfs_list_processes(&pids);
    struct task_status status;
    vector_for_each (pid, &pids)
        if (procfs_task_status(*pid, *pid, &status))
            vector_push(processes, (struct listed_process){*pid, status.parent_pid, status.start_ns - suspended_ns});
}

static void add_threads(task_moments *threads, uint32_t pid, int64_t time_ns)
{
    CLEANUP(vector_deinit) u32_vector tids = {0};
    procfs_list_threads(pid, &tids);
    vector_for_each (tid, &tids)
        vector_push(threads, (struct task_moment){pid, *tid, time_ns});
}

void descendants_recover(struct descendants *descendants, task_moments *threads)
{
    int64_t now_ns = descendants->recovered_ns = clock_now_ns();
    CLEANUP(vector_deinit) process_list processes = {0};
    list_processes(&processes);

    /* A pid may have gone to a stranger meanwhile, who is then younger than our last record of it. */
    vector_for_each (process, &processes) {
        const struct u64_entry *known = u64_map_find(&descendants->pids, process->pid);
        if (known && process->start_ns > (int64_t)known->value)
            u64_map_remove(&descendants->pids, process->pid);
    }
    for (size_t count = 0; count != descendants->pids.count;) {
        count = descendants->pids.count;
        vector_for_each (process, &processes)
            if (process->start_ns >= descendants->start_ns && descendants_include(descendants, process->parent_pid))
                descendants_add(descendants, process->pid, MAX(now_ns, process->start_ns));
    }
    vector_for_each (process, &processes)
        if (threads && descendants_include(descendants, process->pid))
            add_threads(threads, process->pid, now_ns);
}

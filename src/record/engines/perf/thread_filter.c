#include "record/engines/perf/thread_filter.h"

#include "base/clock.h"
#include "linux/procfs/procfs.h"

#define SWEEP_INTERVAL_NS NS_PER_SECOND

static int64_t last_seen_ns(const struct u64_entry *thread)
{
    return (int64_t)(thread->value / 2);
}

static bool has_exited(const struct u64_entry *thread)
{
    return thread->value % 2;
}

void thread_filter_deinit(struct thread_filter *filter)
{
    u64_map_deinit(&filter->threads);
}

void thread_filter_note(struct thread_filter *filter, struct task_moment at, bool is_exit)
{
    struct u64_entry *thread = u64_map_insert(&filter->threads, pack_ids(at.pid, at.tid));
    thread->value = MAX(thread->value, 2 * (uint64_t)at.time_ns + is_exit);
}

bool thread_filter_accepts(const struct thread_filter *filter, struct task_moment at)
{
    const struct u64_entry *thread = u64_map_find(&filter->threads, pack_ids(at.pid, at.tid));
    return thread && (!has_exited(thread) || at.time_ns <= last_seen_ns(thread));
}

void thread_filter_sweep(struct thread_filter *filter, int64_t time_ns)
{
    if (time_ns - filter->swept_ns < SWEEP_INTERVAL_NS)
        return;
    CLEANUP(vector_deinit) u64_vector ended = {0};
    u64_map_for_each (thread, &filter->threads)
        if (has_exited(thread) && last_seen_ns(thread) < filter->swept_ns)
            vector_push(&ended, thread->key);
    vector_for_each (key, &ended)
        u64_map_remove(&filter->threads, *key);
    filter->swept_ns = time_ns;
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

/* A pid may have gone to a stranger meanwhile, who is then younger than our last record of it. */
static void find_survivors(const struct thread_filter *filter, const process_list *processes, struct u64_map *found)
{
    CLEANUP(u64_map_deinit) struct u64_map seen_ns = {0};
    u64_map_for_each (thread, &filter->threads) {
        struct u64_entry *process = u64_map_insert(&seen_ns, thread->key >> 32);
        if (!has_exited(thread))
            process->value = MAX(process->value, (uint64_t)last_seen_ns(thread));
    }
    vector_for_each (process, processes) {
        const struct u64_entry *seen = u64_map_find(&seen_ns, process->pid);
        if (seen && seen->value && process->start_ns <= (int64_t)seen->value)
            u64_map_insert(found, process->pid);
    }
}

void thread_filter_recover(struct thread_filter *filter)
{
    int64_t now_ns = clock_now_ns();
    CLEANUP(vector_deinit) process_list processes = {0};
    CLEANUP(u64_map_deinit) struct u64_map found = {0};
    list_processes(&processes);
    find_survivors(filter, &processes, &found);
    for (size_t count = 0; count != found.count;) {
        count = found.count;
        vector_for_each (process, &processes)
            if (process->start_ns >= filter->start_ns && u64_map_find(&found, process->parent_pid))
                u64_map_insert(&found, process->pid);
    }

    /* Of the others, we can vouch for no sample after their last record. */
    u64_map_for_each (thread, &filter->threads)
        thread->value |= 1;
    CLEANUP(vector_deinit) u32_vector tids = {0};
    u64_map_for_each (process, &found) {
        tids.count = 0;
        procfs_list_threads((uint32_t)process->key, &tids);
        vector_for_each (tid, &tids)
            thread_filter_note(filter, (struct task_moment){(uint32_t)process->key, *tid, now_ns}, false);
    }
}

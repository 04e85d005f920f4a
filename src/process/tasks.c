#include "process/tasks.h"

#include "binary/jit/jit_symbols.h"
#include "process/proc_maps.h"
#include "profile/builder.h"

#define KEPT_AFTER_EXIT_NS NS_PER_SECOND

struct tracked_task *task_table_find(const struct task_table *table, uint32_t pid, uint32_t tid)
{
    const struct u64_entry *entry = u64_map_find(&table->tasks, pack_ids(pid, tid));
    return entry ? entry->pointer : NULL;
}

struct tracked_process *task_table_find_process(const struct task_table *table, uint32_t pid)
{
    const struct u64_entry *entry = u64_map_find(&table->processes, pid);
    return entry ? entry->pointer : NULL;
}

static void task_destroy(struct tracked_task *task)
{
    vector_deinit(&task->last_frames);
    memory_free(task);
}

static void process_destroy(struct task_table *table, struct tracked_process *process)
{
    jit_locations_destroy(process->jit);
    address_space_deinit(&process->space, table->files);
    process_root_release(process->root);
    memory_free(process);
}

void task_table_deinit(struct task_table *table)
{
    u64_map_for_each (entry, &table->tasks)
        task_destroy(entry->pointer);
    u64_map_for_each (entry, &table->processes)
        process_destroy(table, entry->pointer);
    u64_map_deinit(&table->tasks);
    u64_map_deinit(&table->processes);
    vector_deinit(&table->exits);
}

void task_publish(struct task_table *table, struct tracked_task *task)
{
    struct thread thread = task->thread ? table->profile->threads.items[task->thread] : (struct thread){0};
    thread.pid = task->process->pid;
    thread.tid = task->tid;
    thread.name = task->name;
    thread.process_name = task->process->name;
    thread.labels = thread.labels ? thread.labels : task->process->labels;
    thread.start_ns = task->start_ns;
    thread.end_ns = task->end_ns;
    if (task->thread)
        profile_update_thread(table->profile, task->thread, thread);
    else
        task->thread = profile_add_thread(table->profile, thread);
}

static void mark_exited(struct task_table *table, struct tracked_task *task, int64_t time_ns)
{
    if (task->exited)
        return;
    task->exited = true;
    task->end_ns = time_ns;
    if (task->thread)
        task_publish(table, task);
}

/* Leaves its process in place, even if empty. */
static void remove_task(struct task_table *table, struct tracked_task *task, int64_t time_ns)
{
    mark_exited(table, task, time_ns);
    u64_map_remove(&table->tasks, pack_ids(task->process->pid, task->tid));
    *task->link = task->next;
    if (task->next)
        task->next->link = task->link;
    task_destroy(task);
}

struct tracked_task *task_table_add(struct task_table *table, struct task_moment at)
{
    struct tracked_task *task = task_table_find(table, at.pid, at.tid);
    if (task)
        remove_task(table, task, at.time_ns);
    struct tracked_process *process = task_table_find_process(table, at.pid);
    if (!process) {
        process = u64_map_insert(&table->processes, at.pid)->pointer = memory_new(struct tracked_process);
        process->pid = at.pid;
    }

    task = u64_map_insert(&table->tasks, pack_ids(at.pid, at.tid))->pointer = memory_new(struct tracked_task);
    *task = (struct tracked_task){process, process->tasks, &process->tasks, at.tid, process->name};
    if (task->next)
        task->next->link = &task->next;
    return process->tasks = task;
}

void task_table_remove_process(struct task_table *table, uint32_t pid, int64_t time_ns)
{
    struct tracked_process *process = task_table_find_process(table, pid);
    if (!process)
        return;
    while (process->tasks)
        remove_task(table, process->tasks, time_ns);
    if (process->jit)
        jit_locations_name_late(process->jit);
    u64_map_remove(&table->processes, pid);
    process_destroy(table, process);
}

void task_table_exit(struct task_table *table, struct tracked_task *task, int64_t time_ns)
{
    mark_exited(table, task, time_ns);
    vector_push(&table->exits, (struct task_exit){pack_ids(task->process->pid, task->tid), time_ns});
}

void task_table_expire(struct task_table *table, int64_t now_ns)
{
    for (; table->exits_done < table->exits.count; table->exits_done++) {
        struct task_exit ended = table->exits.items[table->exits_done];
        if (now_ns < ended.time_ns || (uint64_t)now_ns - (uint64_t)ended.time_ns < KEPT_AFTER_EXIT_NS)
            break;
        struct tracked_task *task = task_table_find(table, (uint32_t)(ended.key >> 32), (uint32_t)ended.key);
        if (!task || !task->exited || task->end_ns != ended.time_ns)
            continue; /* its ids have been reused */
        if (task->process->tasks == task && !task->next)
            task_table_remove_process(table, task->process->pid, now_ns);
        else
            remove_task(table, task, now_ns);
    }
    if (table->exits_done > table->exits.count / 2) {
        vector_remove(&table->exits, 0, table->exits_done);
        table->exits_done = 0;
    }
}

struct jit_locations *tracked_process_jit(struct tracked_process *process, struct file_table *files)
{
    if (!process->jit) {
        if (files->live)
            process_root_update(&process->root, &files->roots, process->pid);
        process->jit = jit_locations_create(files->profile, process->pid, files->live, process->root);
    }
    return process->jit;
}

static bool is_anonymous(struct slice path)
{
    static const char *const prefixes[] = {"//anon",    "[anon",          "[heap]", "[stack",
                                           "/dev/zero", "/anon_hugepage", "/SYSV"};
    for (size_t i = 0; i < ARRAY_COUNT(prefixes); i++)
        if (slice_starts_with(path, prefixes[i]))
            return true;
    return !path.size;
}

void tracked_process_map(struct tracked_process *process, struct file_table *files, int64_t time_ns,
                         const struct map_event *event)
{
    process->has_run_user_code = true;
    if (jit_dump_path_matches(event->path)) {
        jit_locations_add_dump(tracked_process_jit(process, files), event->path);
        return;
    }
    struct tracked_file *file = NULL;
    if (is_anonymous(event->path) || slice_starts_with(event->path, "/memfd:"))
        tracked_process_jit(process, files);
    if (!is_anonymous(event->path))
        file = file_table_open(files, process->pid, time_ns, event, &process->root);
    address_space_add(&process->space, files, event, file);
    file_table_trim(files);
}

/* The listing is as of now. Files are left out, since an earlier sample would take names from the wrong one. */
bool tracked_process_find_generated_code(struct tracked_process *process, struct file_table *files)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    error_destroy(proc_maps_read(process->pid, process->pid, &maps));
    uint64_t version = process->space.version;
    struct map_event event;
    for (struct slice listing = buffer_slice(&maps); proc_maps_next_executable(&listing, &event);)
        if (!event.path.size && address_space_has_gap(&process->space, event.start, event.start + event.size))
            tracked_process_map(process, files, 0, &event);
    return process->space.version != version;
}

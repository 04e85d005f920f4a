#include "base/buffer.h"
#include "base/clock.h"
#include "binary/jit/jit_symbols.h"
#include "process/mpi_rank.h"
#include "process/tracker_state.h"
#include "profile/builder.h"

#define LATE_NAMES_INTERVAL_NS NS_PER_SECOND

/* An exec is reported before the new environment is in place, so it may take several events until that can be read. */
enum { RANK_LOOKS = 16 };

struct tracker *tracker_create(struct profile *profile, const struct tracker_options *options)
{
    struct tracker *tracker = memory_new(struct tracker);
    *tracker = (struct tracker){
        .profile = profile,
        .live = options->live,
        .labels_ranks = options->labels_ranks,
        .files = {profile, *options},
        .tasks = {profile, &tracker->files},
        .namer = namer_create(profile),
        .kernel_namer = namer_create(profile),
        .kernel_names.interner.profile = profile,
    };
    if (options->live) {
        tracker_use_kernel_symbols(tracker, NULL, 0);
        kernel_symbols_use_lookup(tracker->kernel_names.kernel, options->kernel_lookup);
    }
    return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
    if (!tracker)
        return;
    namer_destroy(tracker->namer);
    namer_destroy(tracker->kernel_namer);
    task_table_deinit(&tracker->tasks);
    address_space_deinit(&tracker->kernel_space, &tracker->files);
    file_table_deinit(&tracker->files);
    name_source_deinit(&tracker->kernel_names);
    u64_map_deinit(&tracker->variables);
    arena_deinit(&tracker->variable_storage);
    vector_deinit(&tracker->frames);
    memory_free(tracker);
}

void tracker_use_kernel_symbols(struct tracker *tracker, const char *path, int64_t shift)
{
    if (!tracker->kernel_names.kernel) {
        tracker->kernel_names.kernel = kernel_symbols_create(path);
        tracker->kernel_shift = shift;
    }
}

static void set_name(struct tracker *tracker, struct task *task, string_id name)
{
    struct process *process = task->process;
    bool names_process = (task->tid == process->pid || !process->name) && process->name != name;
    if (task->name == name && !names_process)
        return;
    task->name = name;
    if (task->thread)
        task_publish(&tracker->tasks, task);
    if (!names_process)
        return;
    process->name = name;
    for (struct task *other = process->tasks; other; other = other->next)
        if (other->thread && other != task)
            task_publish(&tracker->tasks, other);
}

static void look_for_rank(struct tracker *tracker, struct process *process)
{
    uint64_t rank;
    enum rank_answer answer = mpi_rank_of_process(process->pid, &rank);
    process->rank_looks_left = answer == RANK_UNREADABLE ? process->rank_looks_left - 1 : 0;
    if (answer != RANK_FOUND)
        return;
    AUTO_FREE char *digits = string_printf("%llu", (unsigned long long)rank);
    process->labels = profile_intern_text_label(tracker->profile, 0, SLICE("rank"), slice_from_string(digits));
    for (struct task *task = process->tasks; task; task = task->next)
        if (task->thread)
            task_publish(&tracker->tasks, task);
}

struct task *tracker_task(struct tracker *tracker, struct task_moment at)
{
    struct task *task = task_table_find(&tracker->tasks, at.pid, at.tid);
    if (UNLIKELY(task && task->process->rank_looks_left))
        look_for_rank(tracker, task->process);
    if (LIKELY(task))
        return task;
    task = task_table_add(&tracker->tasks, at);
    string_id name = !at.pid         ? profile_intern_string(tracker->profile, "swapper")
                     : tracker->live ? tracker_read_name(tracker, at.pid, at.tid)
                                     : 0;
    if (name)
        set_name(tracker, task, name);
    if (at.tid == UINT32_MAX) /* the kernel has taken its id away, so no exit will follow */
        task_table_exit(&tracker->tasks, task, at.time_ns);
    return task;
}

thread_id tracker_thread(struct tracker *tracker, struct task_moment at)
{
    struct task *task = tracker_task(tracker, at);
    if (!task->thread)
        task_publish(&tracker->tasks, task);
    return task->thread;
}

void tracker_fork(struct tracker *tracker, struct task_moment child, uint32_t parent_pid, uint32_t parent_tid)
{
    /* Attaching can find a thread in /proc before its fork is read. */
    struct task *known = task_table_find(&tracker->tasks, child.pid, child.tid);
    if (known && !known->exited && !known->start_ns) {
        known->start_ns = child.time_ns;
        return;
    }
    bool is_process = child.pid != parent_pid && child.tid == child.pid;
    if (is_process)
        task_table_remove_process(&tracker->tasks, child.pid, child.time_ns);
    struct task *task = task_table_add(&tracker->tasks, child);
    task->start_ns = child.time_ns;

    const struct process *parent = task_table_find_process(&tracker->tasks, parent_pid);
    const struct task *creator = task_table_find(&tracker->tasks, parent_pid, parent_tid);
    if (parent)
        set_name(tracker, task, creator ? creator->name : parent->name);
    if (parent && is_process) {
        address_space_copy(&task->process->space, &parent->space, &tracker->files);
        task->process->root = process_root_retain(parent->root);
        task->process->has_run_user_code = parent->has_run_user_code;
        task->process->labels = parent->labels;
    }
}

void tracker_exec(struct tracker *tracker, struct task_moment at, struct slice name)
{
    const struct process *old = task_table_find_process(&tracker->tasks, at.pid);
    struct process_root *root = old ? process_root_retain(old->root) : NULL;
    task_table_remove_process(&tracker->tasks, at.pid, at.time_ns);

    struct task *task = task_table_add(&tracker->tasks, at);
    task->start_ns = at.time_ns;
    task->process->root = root;
    task->process->rank_looks_left = tracker->labels_ranks ? RANK_LOOKS : 0;
    task->process->has_run_user_code = task->process->is_starting = true;
    set_name(tracker, task, profile_intern(tracker->profile, name));
}

void tracker_rename(struct tracker *tracker, struct task_moment at, struct slice name)
{
    struct task *task = task_table_find(&tracker->tasks, at.pid, at.tid);
    set_name(tracker, task ? task : task_table_add(&tracker->tasks, at), profile_intern(tracker->profile, name));
}

void tracker_exit(struct tracker *tracker, struct task_moment at)
{
    struct task *task = task_table_find(&tracker->tasks, at.pid, at.tid);
    if (task && !task->exited)
        task_table_exit(&tracker->tasks, task, at.time_ns);
    task_table_expire(&tracker->tasks, at.time_ns);
    file_table_trim(&tracker->files);
}

struct jit_locations *tracker_jit_locations(struct tracker *tracker, struct process *process)
{
    if (!process->jit) {
        if (tracker->live)
            process_root_update(&process->root, &tracker->files.roots, process->pid);
        process->jit = jit_locations_create(tracker->profile, process->pid, tracker->live, process->root);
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

void tracker_map(struct tracker *tracker, struct task_moment at, const struct map_event *event)
{
    if (!event->size || event->start == UINT64_MAX)
        return;
    if (at.pid == KERNEL_PID) {
        /* perf gives the address of the symbol that ends the path as the offset. */
        if (slice_starts_with(event->path, "[kernel.") && !tracker->kernel_base)
            tracker->kernel_base = event->file_offset ?: event->start;
        address_space_add(&tracker->kernel_space, &tracker->files, event,
                          file_table_open(&tracker->files, at, event, NULL));
        return;
    }
    struct process *process = task_table_find_process(&tracker->tasks, at.pid);
    process = process ? process : tracker_task(tracker, at)->process;
    process->has_run_user_code = true;
    if (jit_dump_path_matches(event->path)) {
        jit_locations_add_dump(tracker_jit_locations(tracker, process), event->path);
        return;
    }
    struct code_file *file = NULL;
    if (is_anonymous(event->path) || slice_starts_with(event->path, "/memfd:"))
        tracker_jit_locations(tracker, process);
    if (!is_anonymous(event->path))
        file = file_table_open(&tracker->files, at, event, &process->root);
    address_space_add(&process->space, &tracker->files, event, file);
    file_table_trim(&tracker->files);
}

static void name_late_code(struct tracker *tracker)
{
    u64_map_for_each (entry, &tracker->tasks.processes) {
        struct process *process = entry->pointer;
        if (process->jit)
            jit_locations_name_late(process->jit);
    }
    tracker->late_names_due_ns = clock_now_ns() + LATE_NAMES_INTERVAL_NS;
}

void tracker_collect_names(struct tracker *tracker)
{
    namer_exchange(tracker->namer, false);
    namer_exchange(tracker->kernel_namer, false);
    if (tracker->live && clock_now_ns() >= tracker->late_names_due_ns)
        name_late_code(tracker);
}

void tracker_finish_names(struct tracker *tracker)
{
    namer_exchange(tracker->kernel_namer, false);
    namer_exchange(tracker->namer, true);
    namer_exchange(tracker->kernel_namer, true);
    name_late_code(tracker);
}

bool tracker_module_binary(void *context, module_id module, struct module_binary *binary)
{
    struct tracker *tracker = context;
    vector_for_each (file, &tracker->files.files) {
        if ((*file)->module == module && (*file)->names.symbolizer && !elf_image_changed((*file)->image)) {
            *binary = (struct module_binary){(*file)->image, (*file)->names.symbolizer};
            return true;
        }
    }
    return false;
}

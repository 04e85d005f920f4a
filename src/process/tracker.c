#include "process/tracker.h"

#include <dirent.h>
#include <errno.h>

#include "base/clock.h"
#include "base/file.h"
#include "process/mpi_rank.h"
#include "process/proc_maps.h"
#include "process/stack_builder.h"
#include "profile/builder.h"

#define LATE_NAMES_INTERVAL_NS NS_PER_SECOND

/* An exec is reported before the new environment is in place, so it may take several events until that can be read. */
enum { RANK_READS = 16 };

enum { MAX_NAME_BYTES = 4096 };

struct tracker {
    struct profile *profile;
    bool labels_ranks;
    struct file_table files;
    struct task_table tasks;
    struct kernel_locations kernel;
    struct stack_builder stacks;
    int64_t late_names_due_ns;
};

struct tracker *tracker_create(struct profile *profile, const struct tracker_options *options)
{
    struct tracker *tracker = memory_new(struct tracker);
    *tracker = (struct tracker){
        .profile = profile,
        .labels_ranks = options->labels_ranks,
        .files = {profile, options->live, options->debug_search, options->cpu ?: NATIVE_CPU, namer_create(profile)},
        .tasks = {profile, &tracker->files},
        .stacks = {profile, &tracker->files, &tracker->kernel},
    };
    kernel_locations_init(&tracker->kernel, &tracker->files);
    if (options->live) {
        kernel_locations_use_symbols(&tracker->kernel, NULL, 0);
        kernel_symbols_use_lookup(tracker->kernel.names.kernel, options->kernel_lookup);
    }
    return tracker;
}

void tracker_destroy(struct tracker *tracker)
{
    if (!tracker)
        return;
    namer_destroy(tracker->files.namer);
    stack_builder_deinit(&tracker->stacks);
    kernel_locations_deinit(&tracker->kernel);
    task_table_deinit(&tracker->tasks);
    file_table_deinit(&tracker->files);
    memory_free(tracker);
}

void tracker_use_kernel_symbols(struct tracker *tracker, const char *path, int64_t shift)
{
    kernel_locations_use_symbols(&tracker->kernel, path, shift);
}

void tracker_add_frame_provider(struct tracker *tracker, const struct frame_provider *provider)
{
    vector_push(&tracker->stacks.providers, *provider);
}

/* From /proc; 0 if the thread is gone. */
static string_id read_name(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *path = string_printf("/proc/%u/task/%u/comm", pid, tid);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    error_destroy(file_read(path, MAX_NAME_BYTES, &text));
    return text.size ? profile_intern(tracker->profile, slice_take(buffer_slice(&text), text.size - 1)) : 0;
}

static void update_threads(struct tracker *tracker, const struct tracked_process *process)
{
    for (struct tracked_task *task = process->tasks; task; task = task->next)
        if (task->thread)
            task_publish(&tracker->tasks, task);
}

static void set_name(struct tracker *tracker, struct tracked_task *task, string_id name)
{
    struct tracked_process *process = task->process;
    bool is_new = task->name != name;
    task->name = name;
    if ((task->tid == process->pid || !process->name) && process->name != name) {
        process->name = name;
        update_threads(tracker, process);
    } else if (is_new && task->thread) {
        task_publish(&tracker->tasks, task);
    }
}

static void read_rank(struct tracker *tracker, struct tracked_process *process)
{
    uint64_t rank;
    enum rank_answer answer = mpi_rank_of_process(process->pid, &rank);
    process->rank_reads_left = answer == RANK_UNREADABLE ? process->rank_reads_left - 1 : 0;
    if (answer != RANK_FOUND)
        return;
    AUTO_FREE char *digits = string_printf("%llu", (unsigned long long)rank);
    process->labels = profile_intern_text_label(tracker->profile, 0, SLICE("rank"), slice_from_string(digits));
    update_threads(tracker, process);
}

/* Makes the thread up if it is unknown. */
static struct tracked_task *find_task(struct tracker *tracker, struct task_moment at)
{
    struct tracked_task *task = task_table_find(&tracker->tasks, at.pid, at.tid);
    if (UNLIKELY(task && task->process->rank_reads_left))
        read_rank(tracker, task->process);
    if (LIKELY(task))
        return task;
    task = task_table_add(&tracker->tasks, at);
    string_id name = !at.pid               ? profile_intern_string(tracker->profile, "swapper")
                     : tracker->files.live ? read_name(tracker, at.pid, at.tid)
                                           : 0;
    if (name)
        set_name(tracker, task, name);
    if (at.tid == UINT32_MAX) /* the kernel has taken its id away, so no exit will follow */
        task_table_exit(&tracker->tasks, task, at.time_ns);
    return task;
}

static struct tracked_task *published_task(struct tracker *tracker, struct task_moment at)
{
    struct tracked_task *task = find_task(tracker, at);
    if (!task->thread)
        task_publish(&tracker->tasks, task);
    return task;
}

thread_id tracker_thread(struct tracker *tracker, struct task_moment at)
{
    return published_task(tracker, at)->thread;
}

void tracker_fork(struct tracker *tracker, struct task_moment child, uint32_t parent_pid, uint32_t parent_tid)
{
    /* Attaching can find a thread in /proc before its fork is read. */
    struct tracked_task *known = task_table_find(&tracker->tasks, child.pid, child.tid);
    if (known && !known->exited && !known->start_ns) {
        known->start_ns = child.time_ns;
        return;
    }
    bool is_process = child.pid != parent_pid && child.tid == child.pid;
    if (is_process)
        task_table_remove_process(&tracker->tasks, child.pid, child.time_ns);
    struct tracked_task *task = task_table_add(&tracker->tasks, child);
    task->start_ns = child.time_ns;

    const struct tracked_process *parent = task_table_find_process(&tracker->tasks, parent_pid);
    const struct tracked_task *creator = task_table_find(&tracker->tasks, parent_pid, parent_tid);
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
    const struct tracked_process *old = task_table_find_process(&tracker->tasks, at.pid);
    struct process_root *root = old ? process_root_retain(old->root) : NULL;
    task_table_remove_process(&tracker->tasks, at.pid, at.time_ns);

    struct tracked_task *task = task_table_add(&tracker->tasks, at);
    task->start_ns = at.time_ns;
    task->process->root = root;
    task->process->rank_reads_left = tracker->labels_ranks ? RANK_READS : 0;
    task->process->has_run_user_code = task->process->is_starting = true;
    set_name(tracker, task, profile_intern(tracker->profile, name));
}

void tracker_rename(struct tracker *tracker, struct task_moment at, struct slice name)
{
    struct tracked_task *task = task_table_find(&tracker->tasks, at.pid, at.tid);
    set_name(tracker, task ? task : task_table_add(&tracker->tasks, at), profile_intern(tracker->profile, name));
}

void tracker_exit(struct tracker *tracker, struct task_moment at)
{
    struct tracked_task *task = task_table_find(&tracker->tasks, at.pid, at.tid);
    if (task && !task->exited)
        task_table_exit(&tracker->tasks, task, at.time_ns);
    task_table_expire(&tracker->tasks, at.time_ns);
    file_table_trim(&tracker->files);
}

void tracker_map(struct tracker *tracker, struct task_moment at, const struct map_event *event)
{
    if (!event->size || event->start == UINT64_MAX)
        return;
    if (at.pid == KERNEL_PID) {
        kernel_locations_map(&tracker->kernel, event);
        return;
    }
    struct tracked_process *process = task_table_find_process(&tracker->tasks, at.pid);
    tracked_process_map(process ? process : find_task(tracker, at)->process, &tracker->files, at.time_ns, event);
}

void tracker_map_listing(struct tracker *tracker, struct task_moment at, struct slice listing)
{
    for (struct map_event event; proc_maps_next_executable(&listing, &event);)
        tracker_map(tracker, (struct task_moment){at.pid, at.pid, at.time_ns}, &event);
}

void tracker_read_mappings(struct tracker *tracker, struct task_moment at)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    error_destroy(proc_maps_read(at.pid, at.tid, &maps));
    tracker_map_listing(tracker, at, buffer_slice(&maps));
}

struct error *tracker_read_process(struct tracker *tracker, uint32_t pid, int64_t time_ns)
{
    AUTO_FREE char *folder_path = string_printf("/proc/%u/task", pid);
    DIR *folder = opendir(folder_path);
    if (!folder)
        return error_from_system(errno, "cannot read %s", folder_path);

    CLEANUP(buffer_deinit) struct buffer maps = {0};
    struct error *error = NULL;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t tid;
        if (!slice_to_u64(slice_from_string(entry->d_name), 10, &tid))
            continue;
        string_id name = read_name(tracker, pid, (uint32_t)tid);
        if (name)
            tracker_rename(tracker, (struct task_moment){pid, tid, time_ns}, profile_slice(tracker->profile, name));
        if (!maps.size) {
            error_destroy(error);
            error = proc_maps_read(pid, (uint32_t)tid, &maps);
        }
    }
    closedir(folder);

    /* These mappings are as of now, whatever time the events have reached. */
    tracker_map_listing(tracker, (struct task_moment){pid, pid}, buffer_slice(&maps));
    return error;
}

struct tracked_stack tracker_stack(struct tracker *tracker, struct task_moment at, const struct sample *sample)
{
    return stack_builder_add(&tracker->stacks, published_task(tracker, at), at, sample);
}

void tracker_count(struct tracker *tracker, struct tracked_stack result)
{
    struct quality *quality = &tracker->profile->quality;
    quality->complete += result.complete;
    quality->inferred += result.inferred;
    quality->truncated[result.reason] += result.truncated;
}

struct tracked_stack tracker_sample(struct tracker *tracker, struct task_moment at, const struct sample *sample)
{
    struct tracked_stack result = tracker_stack(tracker, at, sample);
    tracker_count(tracker, result);
    return result;
}

const struct tracked_variable *tracker_variable(struct tracker *tracker, uint32_t pid, uint64_t address)
{
    struct tracked_process *process = task_table_find_process(&tracker->tasks, pid);
    struct mapping *mapping = process ? address_space_find_file_before(&process->space, address) : NULL;
    if (mapping && !mapping->prepared)
        mapping_prepare(mapping, &tracker->files);
    if (!mapping || !mapping->region.cfi)
        return NULL;
    return file_table_variable(&tracker->files, mapping->file, address - mapping->region.bias);
}

static void name_late_code(struct tracker *tracker)
{
    u64_map_for_each (entry, &tracker->tasks.processes) {
        struct tracked_process *process = entry->pointer;
        if (process->jit)
            jit_locations_name_late(process->jit);
    }
    tracker->late_names_due_ns = clock_now_ns() + LATE_NAMES_INTERVAL_NS;
}

void tracker_collect_names(struct tracker *tracker)
{
    namer_exchange(tracker->files.namer, false);
    namer_exchange(tracker->kernel.namer, false);
    if (tracker->files.live && clock_now_ns() >= tracker->late_names_due_ns)
        name_late_code(tracker);
}

void tracker_finish_names(struct tracker *tracker)
{
    namer_exchange(tracker->kernel.namer, false);
    namer_exchange(tracker->files.namer, true);
    namer_exchange(tracker->kernel.namer, true);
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

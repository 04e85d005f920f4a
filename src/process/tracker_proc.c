/* What /proc tells of a running process. */
#include <dirent.h>
#include <errno.h>

#include "base/file.h"
#include "process/proc_maps.h"
#include "process/tracker_state.h"
#include "profile/builder.h"

enum { MAX_NAME_BYTES = 4096 };

string_id tracker_read_name(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *path = string_printf("/proc/%u/task/%u/comm", pid, tid);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    error_destroy(file_read(path, MAX_NAME_BYTES, &text));
    return text.size ? profile_intern(tracker->profile, slice_take(buffer_slice(&text), text.size - 1)) : 0;
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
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

/* The listing is as of now. Files are left out, since an earlier sample would take names from the wrong one. */
bool tracker_find_generated_code(struct tracker *tracker, struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    error_destroy(proc_maps_read(process->pid, process->pid, &maps));
    uint64_t version = process->space.version;
    struct map_event event;
    for (struct slice listing = buffer_slice(&maps); proc_maps_next_executable(&listing, &event);)
        if (!event.path.size && address_space_has_gap(&process->space, event.start, event.start + event.size))
            tracker_map(tracker, (struct task_moment){process->pid, process->pid}, &event);
    return process->space.version != version;
}

struct error *tracker_read_process(struct tracker *tracker, uint32_t pid, int64_t time_ns)
{
    AUTO_FREE char *folder_path = string_printf("/proc/%u/task", pid);
    CLEANUP(close_folder) DIR *folder = opendir(folder_path);
    if (!folder)
        return error_from_system(errno, "cannot read %s", folder_path);

    CLEANUP(buffer_deinit) struct buffer maps = {0};
    struct error *error = NULL;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        uint64_t tid;
        if (!slice_to_u64(slice_from_string(entry->d_name), 10, &tid))
            continue;
        string_id name = tracker_read_name(tracker, pid, (uint32_t)tid);
        if (name)
            tracker_rename(tracker, (struct task_moment){pid, tid, time_ns}, profile_slice(tracker->profile, name));
        if (!maps.size) {
            error_destroy(error);
            error = proc_maps_read(pid, (uint32_t)tid, &maps);
        }
    }

    /* These mappings are as of now, whatever time the events have reached. */
    tracker_map_listing(tracker, (struct task_moment){pid, pid}, buffer_slice(&maps));
    return error;
}

/* What /proc tells of a running process. */
#include <dirent.h>
#include <errno.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "process/tracker_state.h"
#include "profile/builder.h"

enum { MAX_NAME_BYTES = 4096, MAX_MAPS_BYTES = 1 << 30 };

string_id tracker_read_name(struct tracker *tracker, uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *path = string_printf("/proc/%u/task/%u/comm", pid, tid);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    error_destroy(file_read(path, MAX_NAME_BYTES, &text));
    return text.size ? profile_intern(tracker->profile, slice_take(buffer_slice(&text), text.size - 1)) : 0;
}

static bool take_number(struct slice *rest, char separator, unsigned base, uint64_t *number)
{
    struct slice digits;
    return slice_split(rest, separator, &digits) && slice_to_u64(digits, base, number);
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE   PATH". False for memory that is not executable. */
static bool parse_mapping(struct slice line, struct map_event *event)
{
    uint64_t end, major, minor;
    struct slice permissions;
    *event = (struct map_event){0};
    if (!take_number(&line, '-', 16, &event->start) || !take_number(&line, ' ', 16, &end) ||
        !slice_split(&line, ' ', &permissions) || !slice_find(permissions, "x") ||
        !take_number(&line, ' ', 16, &event->file_offset) || !take_number(&line, ':', 16, &major) ||
        !take_number(&line, ' ', 16, &minor) || !take_number(&line, ' ', 10, &event->inode))
        return false;
    while (slice_starts_with(line, " "))
        line = slice_skip(line, 1);
    event->size = end - event->start;
    event->device = makedev(major, minor);
    event->path = line;
    return true;
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

void tracker_map_listing(struct tracker *tracker, struct task_moment at, struct slice listing)
{
    struct map_event event;
    for (struct slice line; slice_split(&listing, '\n', &line);)
        if (parse_mapping(line, &event))
            tracker_map(tracker, (struct task_moment){at.pid, at.pid, at.time_ns}, &event);
}

/* The listing is as of now. Files are left out, since an earlier sample would take names from the wrong one. */
bool tracker_find_generated_code(struct tracker *tracker, struct process *process)
{
    AUTO_FREE char *path = string_printf("/proc/%u/maps", process->pid);
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    error_destroy(file_read(path, MAX_MAPS_BYTES, &maps));
    uint64_t version = process->space.version;
    struct map_event event;
    for (struct slice listing = buffer_slice(&maps), line; slice_split(&listing, '\n', &line);)
        if (parse_mapping(line, &event) && !event.path.size &&
            address_space_has_gap(&process->space, event.start, event.start + event.size))
            tracker_map(tracker, (struct task_moment){process->pid, process->pid}, &event);
    return process->space.version != version;
}

struct error *tracker_read_process(struct tracker *tracker, uint32_t pid, int64_t time_ns)
{
    AUTO_FREE char *folder_path = string_printf("/proc/%u/task", pid);
    CLEANUP(close_folder) DIR *folder = opendir(folder_path);
    if (!folder)
        return error_from_system(errno, "cannot read %s", folder_path);

    /* Once the first thread has exited, its maps are empty, and another's must serve. */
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
            AUTO_FREE char *path = string_printf("%s/%s/maps", folder_path, entry->d_name);
            error_destroy(error);
            error = file_read(path, MAX_MAPS_BYTES, &maps);
        }
    }

    /* These mappings are as of now, whatever time the events have reached. */
    tracker_map_listing(tracker, (struct task_moment){pid, pid}, buffer_slice(&maps));
    return error;
}

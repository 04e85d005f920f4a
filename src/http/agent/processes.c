#include "http/agent/processes.h"

#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { FILE_LIMIT = 1 << 16, START_FIELD = 19 /* of stat, after the name */ };

struct proc_entry {
    uint32_t pid, parent, owner;
    int64_t start_ticks;
    char name[64];
    struct buffer arguments;
};

static void process_deinit(struct proc_entry *process)
{
    buffer_deinit(&process->arguments);
}

static void read_entry(uint32_t pid, const char *name, struct buffer *content)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    error_destroy(file_read(path, FILE_LIMIT, content));
}

/* False if it is gone, a zombie or a kernel thread. */
static bool process_read(uint32_t pid, struct proc_entry *process)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};
    read_entry(pid, "stat", &status);
    const char *open = strchr(buffer_string(&status), '('), *close = strrchr(status.data, ')');
    char path[32];
    snprintf(path, sizeof path, "/proc/%u", pid);
    struct stat folder;
    if (!open || !close || !close[1] || stat(path, &folder) != 0)
        return false;
    snprintf(process->name, sizeof process->name, "%.*s", (int)(close - open - 1), open + 1);
    struct slice rest = slice_from_string(close + 2), field;
    uint64_t number = 0;
    for (int index = 0; index <= START_FIELD && slice_split(&rest, ' ', &field); index++)
        if (slice_to_u64(field, 10, &number) && index == 1)
            process->parent = (uint32_t)number;
    process->pid = pid;
    process->owner = folder.st_uid;
    process->start_ticks = (int64_t)number;
    process->arguments.size = 0;
    read_entry(pid, "cmdline", &process->arguments);
    return process->arguments.size;
}

/* The agent and its children are never a target. */
static bool process_next(DIR *folder, struct proc_entry *process)
{
    uint64_t pid;
    for (struct dirent *entry; folder && (entry = readdir(folder));)
        if (slice_to_u64(slice_from_string(entry->d_name), 10, &pid) && pid != (uint64_t)getpid() &&
            process_read((uint32_t)pid, process) && process->parent != (uint32_t)getpid())
            return true;
    return false;
}

static void close_folder(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

static struct id this_boot(void)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    error_destroy(file_read("/proc/sys/kernel/random/boot_id", FILE_LIMIT, &text));
    return id_derive(SLICE("boot"), buffer_slice(&text));
}

static struct process_identity process_identity_of(const struct proc_entry *process, struct id boot)
{
    char path[32], executable[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%u/exe", process->pid);
    ssize_t size = readlink(path, executable, sizeof executable);
    struct slice file = size > 0 ? (struct slice){executable, (size_t)size} : buffer_slice(&process->arguments);
    file.size -= slice_ends_with(file, " (deleted)") ? strlen(" (deleted)") : 0;
    CLEANUP(buffer_deinit) struct buffer program = {0};
    buffer_append_slice(&program, file);
    read_entry(process->pid, "cgroup", &program);

    struct slice owner = {(const char *)&process->owner, sizeof process->owner};
    int64_t now_ticks = clock_read_ns(CLOCK_BOOTTIME) / (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    return (struct process_identity){process->pid,
                                     process->start_ticks,
                                     now_ticks,
                                     boot,
                                     id_derive(owner, buffer_slice(&process->arguments)),
                                     id_derive(owner, buffer_slice(&program))};
}

static bool is_same(struct id a, struct id b)
{
    return strcmp(a.text, b.text) == 0;
}

static struct error *find_successor(struct process_identity *identity, struct id boot)
{
    CLEANUP(close_folder) DIR *folder = opendir("/proc");
    CLEANUP(process_deinit) struct proc_entry process = {0};
    struct process_identity same_command = {0}, same_program = {0};
    size_t same_program_count = 0;
    bool has_rebooted = !is_same(boot, identity->boot);
    while (process_next(folder, &process)) {
        if (!has_rebooted && process.start_ticks < identity->start_ticks)
            continue;
        struct process_identity found = process_identity_of(&process, boot);
        if (is_same(found.command, identity->command) &&
            (!same_command.pid || found.start_ticks < same_command.start_ticks))
            same_command = found;
        if (is_same(found.program, identity->program) && (has_rebooted || found.start_ticks >= identity->seen_ticks)) {
            same_program = found;
            same_program_count++;
        }
    }
    if (!same_command.pid && same_program_count != 1)
        return error_create(ERROR_FAILED, "process %" PRId64 " is gone, and %s", identity->pid,
                            same_program_count ? "several with its program but other arguments have started since"
                                               : "no other with its program has started since");
    *identity = same_command.pid ? same_command : same_program;
    return NULL;
}

struct error *process_identity_follow(struct process_identity *identity, uint32_t first_pid)
{
    struct id boot = this_boot();
    CLEANUP(process_deinit) struct proc_entry process = {0};
    bool is_there = process_read(identity->pid ? (uint32_t)identity->pid : first_pid, &process);
    if (!is_there && !identity->pid)
        return error_create(ERROR_FAILED, "there is no process %u; inside a container, pids differ from the host's",
                            first_pid);
    if (identity->pid && (!is_there || process.start_ticks != identity->start_ticks || !is_same(boot, identity->boot)))
        return find_successor(identity, boot);
    *identity = process_identity_of(&process, boot);
    return NULL;
}

struct error *processes_match(const char *glob, u32_vector *pids)
{
    CLEANUP(close_folder) DIR *folder = opendir("/proc");
    CLEANUP(process_deinit) struct proc_entry process = {0};
    while (process_next(folder, &process)) {
        struct slice program = slice_basename(slice_from_string(buffer_string(&process.arguments)));
        if (fnmatch(glob, process.name, 0) == 0 || fnmatch(glob, program.data, 0) == 0)
            vector_push(pids, process.pid);
    }
    return pids->count ? NULL : error_create(ERROR_FAILED, "no process is called '%s'", glob);
}

#include "record/core/target.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "linux/permissions/permissions.h"
#include "linux/procfs/procfs.h"

static struct error *check_access(uint32_t pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%u/maps", pid);
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0)
        return NULL;
    int failure = errno;
    uint64_t owner;
    if (geteuid() != 0 && procfs_status_number(pid, "Uid", &owner) && owner != geteuid())
        return error_advise(error_create(ERROR_FAILED,
                                         "cannot attach to process %u: it belongs to another user (uid %u)", pid,
                                         (unsigned)owner),
                            "Run sear as that user, or with sudo.");
    return permission_advise(error_advise(error_from_system(failure, "cannot attach to process %u", pid),
                                          "A process that has changed its user, or is not dumpable, takes root."),
                             PERMISSION_ATTACH);
}

/* The id of any thread stands for its process. */
static struct error *add_process(struct target *target, uint32_t id)
{
    uint64_t pid;
    if (!procfs_status_number(id, "Tgid", &pid))
        return error_advise(error_create(ERROR_FAILED, "cannot attach to process %u: there is no such process", id),
                            "Find the pid with pgrep NAME. Inside a container, pids differ from the host's.");
    if (procfs_process_has_ended((uint32_t)pid))
        return error_create(ERROR_FAILED, "cannot attach to process %u: it has exited", id);
    TRY(check_access((uint32_t)pid));
    vector_for_each (known, &target->pids)
        if (*known == pid)
            return NULL;
    vector_push(&target->pids, (uint32_t)pid);
    return NULL;
}

/* `name` is a folder, or a path below the root of the hierarchy, as /proc/PID/cgroup gives it. */
static struct error *open_cgroup(struct target *target, const char *name)
{
    static const char *const roots[] = {"/sys/fs/cgroup/perf_event/", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/", ""};
    for (size_t i = 0; i < ARRAY_COUNT(roots); i++) {
        AUTO_FREE char *path = string_printf("%s%s", roots[i], name);
        target->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        struct statfs system;
        if (target->cgroup_fd >= 0 && fstatfs(target->cgroup_fd, &system) == 0 &&
            (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC))
            return NULL;
        fd_close(&target->cgroup_fd);
    }
    return error_advise(error_create(ERROR_FAILED, "cannot record the cgroup %s: there is no such cgroup", name),
                        "Give a folder below /sys/fs/cgroup, or a path from /proc/PID/cgroup.");
}

struct error *target_init(struct target *target, const struct record_options *options)
{
    *target = (struct target){.kind = TARGET_COMMAND, .cgroup_fd = -1};
    if (options->cgroup) {
        target->kind = TARGET_CGROUP;
        return open_cgroup(target, options->cgroup);
    }
    if (options->whole_machine)
        target->kind = TARGET_MACHINE;
    else if (options->pids.count)
        target->kind = TARGET_PROCESSES;
    vector_for_each (pid, &options->pids)
        TRY(add_process(target, *pid));
    return NULL;
}

void target_deinit(struct target *target)
{
    vector_deinit(&target->pids);
    if (target->kind == TARGET_CGROUP)
        fd_close(&target->cgroup_fd);
}

bool target_has_ended(const struct target *target)
{
    if (target->kind == TARGET_CGROUP)
        return faccessat(target->cgroup_fd, "cgroup.procs", F_OK, 0) != 0 && errno == ENOENT;
    if (target->kind != TARGET_PROCESSES)
        return false;
    vector_for_each (pid, &target->pids)
        if (!procfs_process_has_ended(*pid))
            return false;
    return true;
}

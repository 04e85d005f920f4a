#include "embed/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/proc_status.h"
#include "binary/search/debug_search.h"

enum { MAX_SOURCE_SIZE = 8 << 20, UNPRIVILEGED_ID = 65534 };

void source_access_init(struct source_access *access, pid_t pid)
{
    *access = (struct source_access){.is_foreign = true};
    AUTO_FREE char *root = string_printf("/proc/%d/root", pid);
    access->root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice status = proc_status_read((uint32_t)pid, &storage), groups = proc_status_field(status, "Groups");
    access->user = proc_status_last_id(status, "Uid", UNPRIVILEGED_ID);
    access->group = proc_status_last_id(status, "Gid", UNPRIVILEGED_ID);
    for (uint64_t id; proc_status_take(&groups, 10, &id);)
        vector_push(&access->groups, (uint32_t)id);
}

void source_access_deinit(struct source_access *access)
{
    if (access->is_foreign)
        fd_close(&access->root_fd);
    vector_deinit(&access->groups);
}

struct source_access source_access_for_binary(const struct source_access *target, uid_t owner, gid_t group)
{
    if ((target->is_foreign ? target->user : geteuid()) != 0 || owner == 0)
        return *target;
    return (struct source_access){.is_foreign = true,
                                  .user = owner,
                                  .group = group,
                                  .root_fd = target->is_foreign ? target->root_fd : OWN_ROOT,
                                  .only_paths = target->only_paths};
}

/* These calls change this thread alone; libc's setgroups() would change all. */
static bool take_credentials(const struct source_access *access)
{
    if (syscall(SYS_setgroups, access->groups.count, access->groups.items) != 0)
        return false;
    setfsgid(access->group);
    setfsuid(access->user);
    return (gid_t)setfsgid((gid_t)-1) == access->group && (uid_t)setfsuid((uid_t)-1) == access->user;
}

static int open_as_another_user(const struct source_access *access, const char *path)
{
    struct source_access own = {.user = geteuid(), .group = getegid()};
    int group_count = getgroups(0, NULL), dumpable = prctl(PR_GET_DUMPABLE);
    vector_resize(&own.groups, (size_t)MAX(group_count, 0));
    int fd = -1, failure = EACCES;
    if (getgroups(group_count, own.groups.items) == group_count) {
        if (take_credentials(access)) {
            fd = open_regular_file(access->root_fd, path);
            failure = errno;
        }
        take_credentials(&own);
        prctl(PR_SET_DUMPABLE, dumpable);
    }
    vector_deinit(&own.groups);
    errno = failure;
    return fd;
}

struct error *source_file_read(const struct source_access *access, const char *path, struct buffer *content,
                               int64_t *modified_unix_ns)
{
    if (access->only_paths && !string_table_find(access->only_paths, slice_from_string(path), &(string_id){0}))
        return error_create(ERROR_FAILED, "will not read %s: no debug file on this machine names it", path);
    CLEANUP(fd_close)
    int fd = access->is_foreign && access->user != geteuid()
                 ? open_as_another_user(access, path)
                 : open_regular_file(access->is_foreign ? access->root_fd : OWN_ROOT, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_from_system(errno, "cannot read %s", path);
    /* The files of /proc claim to be empty. They are no source, and reading some of them blocks. */
    if (status.st_size == 0 || status.st_size > MAX_SOURCE_SIZE)
        return error_create(ERROR_BAD_INPUT, "cannot use %s as source: it is %s", path,
                            status.st_size ? "larger than 8 MiB" : "empty");
    size_t start = content->size;
    int failure = fd_read_all(fd, MAX_SOURCE_SIZE, content);
    if (failure)
        return error_from_system(failure, "cannot read %s", path);
    if (memchr(buffer_slice(content).data + start, 0, content->size - start))
        return error_create(ERROR_BAD_INPUT, "cannot use %s as source: it is not text", path);
    *modified_unix_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
    return NULL;
}

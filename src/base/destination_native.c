#include "base/destination.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"

enum { MAX_LINKS = 40 }; /* as the kernel has it */

struct walk {
    struct destination *place;
    struct buffer rest;   /* of the path, with each link's text in place of its name */
    struct buffer folder; /* the part before that */
    unsigned links;
    struct as_caller scope;
};

static void walk_deinit(struct walk *walk)
{
    as_caller_end(&walk->scope);
    buffer_deinit(&walk->rest);
    buffer_deinit(&walk->folder);
}

struct error *destination_error(const struct destination *place, int system_code)
{
    bool is_callers_limit = place->is_past_callers_link && (system_code == EACCES || system_code == EPERM);
    struct error *error =
        is_callers_limit ? error_advise(error_create(ERROR_SYSTEM,
                                                     "a link of yours leads to %s, where you cannot write without sudo",
                                                     place->path),
                                        "If you mean that place, name it instead of the link.")
                         : error_create(ERROR_SYSTEM, "%s", strerror(system_code));
    error->system_code = system_code;
    return error;
}

static const char *kind_of(mode_t mode)
{
    return S_ISLNK(mode) ? "link" : S_ISFIFO(mode) ? "FIFO" : S_ISDIR(mode) ? "folder" : "file";
}

struct error *destination_check_owner(const struct destination *place)
{
    const struct stat *status = &place->status;
    struct stat folder;
    if (fstat(place->folder_fd, &folder) != 0)
        return destination_error(place, errno);
    bool is_shared = !user_is_trusted(folder.st_uid) || (folder.st_mode & (S_IWGRP | S_IWOTH));
    struct error *error = NULL;
    if (!user_is_trusted(status->st_uid))
        error = error_create(ERROR_FAILED, "the %s %s belongs to another user (uid %u)", kind_of(status->st_mode),
                             place->path, status->st_uid);
    else if (is_shared && status->st_nlink > 1 && !S_ISDIR(status->st_mode))
        error = error_create(ERROR_FAILED, "the %s %s is a hard link, which another user may have made",
                             kind_of(status->st_mode), place->path);
    return error_advise(error, "Remove it, or name another path.");
}

/* In a user namespace, the system's own links seem to belong to a stranger. */
static bool is_system_folder(int fd)
{
    static const char *const paths[] = {"/", "/dev", "/proc"};
    struct stat folder, other;
    if (fstat(fd, &folder) != 0 || (folder.st_mode & S_IWOTH))
        return false;
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++)
        if (stat(paths[i], &other) == 0 && other.st_dev == folder.st_dev && other.st_ino == folder.st_ino)
            return true;
    return false;
}

static struct error *admit_link(struct walk *walk)
{
    struct destination *place = walk->place;
    if (++walk->links > MAX_LINKS)
        return destination_error(place, ELOOP);
    if (!is_system_folder(place->folder_fd))
        TRY(destination_check_owner(place));
    place->is_past_callers_link |= sudo_caller() && place->status.st_uid == sudo_caller()->uid;
    return place->is_past_callers_link && !as_caller_begin(&walk->scope) ? destination_error(place, errno) : NULL;
}

static struct error *enter(struct walk *walk, int fd, const char *path)
{
    if (fd < 0)
        return destination_error(walk->place, errno);
    fd_close(&walk->place->folder_fd);
    walk->place->folder_fd = fd;
    walk->folder.size = 0;
    buffer_printf(&walk->folder, "%s/", path);
    return NULL;
}

/* Puts `text` before the rest of the path. */
static struct error *turn_to(struct walk *walk, struct slice text)
{
    struct buffer rest = {0};
    buffer_append_slice(&rest, text);
    buffer_append_slice(&rest, buffer_slice(&walk->rest));
    buffer_deinit(&walk->rest);
    walk->rest = rest;
    return slice_starts_with(text, "/") ? enter(walk, open("/", O_PATH | O_CLOEXEC), "") : NULL;
}

static void take_name(struct walk *walk)
{
    struct destination *place = walk->place;
    buffer_consume(&walk->rest, strspn(buffer_string(&walk->rest), "/"));
    size_t size = strcspn(buffer_string(&walk->rest), "/");
    memory_free(place->name);
    memory_free(place->path);
    place->name = size ? memory_copy_text(walk->rest.data, size) : memory_copy_string(".");
    place->path = string_printf("%s%s", buffer_string(&walk->folder), place->name);
    place->status = (struct stat){0};
    buffer_consume(&walk->rest, size);
}

/* The link that is judged is the very one that is read, as both go through one descriptor. */
static struct error *step(struct walk *walk, bool *has_arrived)
{
    struct destination *place = walk->place;
    take_name(walk);
    *has_arrived = !walk->rest.size;
    /* O_DIRECTORY sets off an automount. */
    int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
    int folder_fd = *has_arrived ? -1 : openat(place->folder_fd, place->name, flags | O_DIRECTORY);
    if (folder_fd >= 0)
        return enter(walk, folder_fd, place->path);
    CLEANUP(fd_close) int fd = openat(place->folder_fd, place->name, flags);
    if (fd < 0 || fstat(fd, &place->status) != 0)
        return errno == ENOENT && *has_arrived ? NULL : destination_error(place, errno);
    /* Another thread has just made it. */
    if (S_ISDIR(place->status.st_mode) && !*has_arrived)
        return enter(walk, fcntl(fd, F_DUPFD_CLOEXEC, 0), place->path);
    if (!S_ISLNK(place->status.st_mode))
        return *has_arrived ? NULL : destination_error(place, ENOTDIR);

    TRY(admit_link(walk));
    struct statfs system;
    if (fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
        place->is_descriptor = *has_arrived;
        return *has_arrived
                   ? NULL
                   : enter(walk, openat(place->folder_fd, place->name, O_PATH | O_DIRECTORY | O_CLOEXEC), place->path);
    }
    *has_arrived = false;
    char text[PATH_MAX];
    ssize_t size = readlinkat(fd, "", text, sizeof text);
    return size < 0 ? destination_error(place, errno) : turn_to(walk, (struct slice){text, (size_t)size});
}

struct error *destination_find(struct destination *place, const char *path)
{
    *place = (struct destination){AT_FDCWD, memory_copy_string("")};
    if (!*path || (*path != '/' && (place->folder_fd = open(".", O_PATH | O_CLOEXEC)) < 0))
        return destination_error(place, *path ? errno : ENOENT);
    CLEANUP(walk_deinit) struct walk walk = {place};
    TRY(turn_to(&walk, slice_from_string(path)));
    for (bool has_arrived = false; !has_arrived;)
        TRY(step(&walk, &has_arrived));
    return NULL;
}

void destination_deinit(struct destination *place)
{
    if (place->name)
        fd_close(&place->folder_fd);
    memory_free(place->name);
    memory_free(place->path);
    *place = (struct destination){0};
}

struct error *destination_copy(struct destination *copy, const struct destination *place)
{
    *copy = *place;
    copy->name = memory_copy_string(place->name);
    copy->path = memory_copy_string(place->path);
    copy->folder_fd = fcntl(place->folder_fd, F_DUPFD_CLOEXEC, 0);
    return copy->folder_fd < 0 ? destination_error(place, errno) : NULL;
}

struct error *destination_make_folder(const struct destination *place, mode_t mode, bool is_for_caller)
{
    if (place->status.st_mode ||
        DESTINATION_CALL(place, is_for_caller, mkdirat(place->folder_fd, place->name, mode)) == 0)
        return NULL;
    return errno == EEXIST ? NULL : destination_error(place, errno);
}

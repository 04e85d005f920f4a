#include "http/common/durable_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

/* A process that was just killed may hold its lock for a moment more. */
enum { LOCK_ATTEMPTS = 100, LOCK_PAUSE_US = 20000 };

static struct error *sync_folder(const struct destination *place)
{
    CLEANUP(fd_close) int fd = openat(place->folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd < 0 || fsync(fd) == 0 || errno == EINVAL ? NULL : destination_error(place, errno);
}

static char *partial_name(const struct destination *place)
{
    return string_printf("%s" DURABLE_PARTIAL_ENDING, place->name);
}

static void remove_partial(const struct destination *place)
{
    AUTO_FREE char *partial = partial_name(place);
    DESTINATION_CALL(place, false, unlinkat(place->folder_fd, partial, 0));
}

static struct error *create_partial(const struct destination *place, int *fd)
{
    AUTO_FREE char *partial = partial_name(place);
    remove_partial(place);
    *fd = DESTINATION_CALL(place, false,
                           openat(place->folder_fd, partial, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
    return *fd < 0 ? destination_error(place, errno) : NULL;
}

static struct error *rename_partial(const struct destination *place, int fd)
{
    AUTO_FREE char *partial = partial_name(place);
    if (fdatasync(fd) != 0 ||
        DESTINATION_CALL(place, false, renameat(place->folder_fd, partial, place->folder_fd, place->name)) != 0)
        return destination_error(place, errno);
    return sync_folder(place);
}

struct error *durable_begin(const char *path, int *fd)
{
    CLEANUP(destination_deinit) struct destination place = {0};
    return destination_find(&place, path) ?: create_partial(&place, fd);
}

struct error *durable_commit(const char *path, int fd)
{
    CLEANUP(destination_deinit) struct destination place = {0};
    return destination_find(&place, path) ?: rename_partial(&place, fd);
}

static struct error *find_in_new_folder(struct destination *place, const char *path)
{
    struct error *error = destination_find(place, path);
    if (!error || error->system_code != ENOENT)
        return error;
    error_destroy(error);
    destination_deinit(place);
    AUTO_FREE char *folder = memory_copy_text(path, strlen(path) - slice_basename(slice_from_string(path)).size);
    return durable_make_folder(folder) ?: destination_find(place, path);
}

struct error *durable_write(const char *path, struct slice content)
{
    CLEANUP(destination_deinit) struct destination place = {0};
    CLEANUP(fd_close) int fd = -1;
    TRY(find_in_new_folder(&place, path) ?: create_partial(&place, &fd));
    int code = fd_write_all(fd, content.data, content.size);
    struct error *error = code ? destination_error(&place, code) : rename_partial(&place, fd);
    if (error)
        remove_partial(&place);
    return error;
}

struct error *durable_remove(const char *path)
{
    CLEANUP(destination_deinit) struct destination place = {0};
    struct error *error = destination_find(&place, path);
    if (!error) {
        remove_partial(&place);
        if (DESTINATION_CALL(&place, false, unlinkat(place.folder_fd, place.name, 0)) != 0)
            error = destination_error(&place, errno);
    }
    if (error && error->system_code != ENOENT)
        return error;
    error_destroy(error);
    return NULL;
}

struct error *durable_make_folder(const char *path)
{
    size_t size = strlen(path);
    for (size_t end = 1; end <= size; end++) {
        if (end < size && path[end] != '/')
            continue;
        AUTO_FREE char *part = memory_copy_text(path, end);
        CLEANUP(destination_deinit) struct destination place = {0};
        TRY(destination_find(&place, part));
        if (!place.status.st_mode)
            TRY(destination_make_folder(&place, 0700, false) ?: sync_folder(&place));
    }
    return NULL;
}

static struct error *check_owner(const char *folder, const char *name)
{
    AUTO_FREE char *path = string_printf("%s%s%s", folder, *name ? "/" : "", name);
    CLEANUP(destination_deinit) struct destination place = {0};
    return destination_find(&place, path) ?: destination_check_owner(&place);
}

struct error *folder_claim(const char *path, const char *const *names)
{
    struct error *error = durable_make_folder(path) ?: check_owner(path, "");
    for (; *names && !error; names++)
        error = check_owner(path, *names);
    return error_wrap(error, "cannot use %s", path);
}

struct error *folder_lock(const char *path, const char *user, int *fd)
{
    TRY(error_wrap(durable_make_folder(path), "cannot create %s", path));
    *fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*fd < 0)
        return error_from_system(errno, "cannot open %s", path);
    for (int attempt = 0; flock(*fd, LOCK_EX | LOCK_NB) != 0; attempt++) {
        if (errno != EWOULDBLOCK)
            return error_from_system(errno, "cannot lock %s", path);
        if (attempt == LOCK_ATTEMPTS)
            return error_create(ERROR_FAILED, "cannot use %s: another %s is using it", path, user);
        usleep(LOCK_PAUSE_US);
    }
    return NULL;
}

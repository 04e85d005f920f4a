#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

enum { PRIVATE_MODE = 0600, PUBLIC_MODE = 0666 };

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int fd_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int fd_read_all(int fd, size_t limit, struct buffer *content)
{
    for (size_t start = content->size; content->size - start <= limit;) {
        char *room = buffer_reserve(content, 4096);
        ssize_t got = read(fd, room, content->capacity - content->size - 1);
        if (got == 0)
            return 0;
        if (got > 0)
            content->size += (size_t)got;
        else if (errno != EINTR)
            return errno;
    }
    return EFBIG;
}

struct error *file_read(const char *path, size_t limit, struct buffer *content)
{
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    int code = fd < 0 ? errno : fd_read_all(fd, limit, content);
    return code ? error_from_system(code, "cannot read %s", path) : NULL;
}

bool file_read_integer(const char *path, int64_t *value)
{
    CLEANUP(buffer_deinit) struct buffer content = {0};
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fd_read_all(fd, 4096, &content))
        return false;
    const char *text = buffer_string(&content);
    char *end;
    *value = strtoll(text, &end, 10);
    return end != text;
}

static struct error *wrap(const struct output_file *file, struct error *error)
{
    return error_wrap(error, "cannot write %s", file->name);
}

static struct error *write_error(const struct output_file *file, int code)
{
    return code ? wrap(file, destination_error(&file->place, code)) : NULL;
}

/* Only root can make a device, and a terminal is often another user's. */
static struct error *open_in_place(struct output_file *file)
{
    const struct destination *place = &file->place;
    if (S_ISFIFO(place->status.st_mode))
        TRY(destination_check_owner(place));
    int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC | (place->is_descriptor ? 0 : O_NOFOLLOW);
    file->fd = DESTINATION_CALL(place, false, openat(place->folder_fd, place->name, flags));
    struct stat opened;
    if (file->fd < 0 || fstat(file->fd, &opened) != 0)
        return destination_error(place, errno);
    bool is_same = opened.st_dev == place->status.st_dev && opened.st_ino == place->status.st_ino &&
                   opened.st_uid == place->status.st_uid && opened.st_mode == place->status.st_mode;
    return is_same || place->is_descriptor ? NULL : error_create(ERROR_FAILED, "it was replaced while being opened");
}

/* In a folder with the sticky bit, such as /tmp, a name is its owner's. */
static bool is_kept_from(const struct destination *place, uid_t user)
{
    struct stat folder;
    return user != 0 && place->status.st_mode && place->status.st_uid != user &&
           fstat(place->folder_fd, &folder) == 0 && (folder.st_mode & S_ISVTX) && folder.st_uid != user;
}

/* An earlier file is never opened, so neither its owner nor its other names get anything. */
static struct error *create_temporary(struct output_file *file, mode_t mode)
{
    const struct destination *place = &file->place;
    AUTO_FREE char *name = string_printf(".sear-%d-%llx.tmp", getpid(), (long long)clock_now_ns());
    file->fd = DESTINATION_CALL(place, file->is_for_caller,
                                openat(place->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (file->fd < 0)
        return destination_error(place, errno);
    file->temporary_name = memory_copy_string(name);
    file->replaces = true;

    /* Root may have had to make it. A file system that has no owners, or squashes root, leaves it as it is. */
    bool is_kept = sudo_caller() && fchown(file->fd, sudo_caller()->uid, sudo_caller()->gid) != 0;
    return is_kept && errno != EPERM && errno != EINVAL ? destination_error(place, errno) : NULL;
}

static struct error *open_at_place(struct output_file *file, mode_t mode)
{
    const struct destination *place = &file->place;
    const struct stat *earlier = &place->status;
    if (earlier->st_mode && !S_ISREG(earlier->st_mode))
        return open_in_place(file);
    if (is_kept_from(place, geteuid()))
        return destination_check_owner(place) ?: destination_error(place, EPERM);
    if (earlier->st_mode &&
        DESTINATION_CALL(place, false, faccessat(place->folder_fd, place->name, W_OK, AT_EACCESS)) != 0)
        return destination_error(place, errno);
    file->is_for_caller = sudo_caller() && !is_kept_from(place, sudo_caller()->uid);
    TRY(create_temporary(file, mode));
    if (mode == PUBLIC_MODE && earlier->st_mode && user_is_trusted(earlier->st_uid))
        fchmod(file->fd, earlier->st_mode & 0777);
    return NULL;
}

static struct error *open_with_mode(struct output_file *file, const char *path, mode_t mode)
{
    bool is_stdout = strcmp(path, "-") == 0;
    *file = (struct output_file){.fd = -1, .name = memory_copy_string(is_stdout ? "standard output" : path)};
    if (!is_stdout)
        return wrap(file, destination_find(&file->place, path) ?: open_at_place(file, mode));
    file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    return write_error(file, file->fd < 0 ? errno : 0);
}

struct error *output_file_open(struct output_file *file, const char *path)
{
    return open_with_mode(file, path, PRIVATE_MODE);
}

struct error *output_file_open_next(struct output_file *file, const struct output_file *earlier)
{
    *file = (struct output_file){-1, memory_copy_string(earlier->name), .is_for_caller = earlier->is_for_caller};
    return wrap(file, destination_copy(&file->place, &earlier->place) ?: create_temporary(file, PRIVATE_MODE));
}

struct error *output_file_write(struct output_file *file, struct slice bytes)
{
    return write_error(file, fd_write_all(file->fd, bytes.data, bytes.size));
}

static int rename_beside(const struct output_file *file, const char *from, const char *to)
{
    int folder_fd = file->place.folder_fd;
    return DESTINATION_CALL(&file->place, file->is_for_caller, renameat(folder_fd, from, folder_fd, to)) == 0 ? 0
                                                                                                              : errno;
}

static void make_private(const struct destination *place, const char *name)
{
    CLEANUP(fd_close) int fd = openat(place->folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
        user_is_trusted(status.st_uid))
        DESTINATION_CALL(place, false, fchmod(fd, status.st_mode & PRIVATE_MODE));
}

struct error *output_file_keep_earlier(struct output_file *file)
{
    if (!file->replaces)
        return NULL;
    AUTO_FREE char *old_name = string_printf("%s.old", file->place.name);
    int code = rename_beside(file, file->place.name, old_name);
    if (!code)
        make_private(&file->place, old_name);
    if (!code || code == ENOENT)
        return NULL;
    return error_wrap(destination_error(&file->place, code), "cannot keep the earlier profile as %s.old",
                      file->place.path);
}

struct error *output_file_publish(struct output_file *file)
{
    if (file->temporary_name)
        TRY(write_error(file, rename_beside(file, file->temporary_name, file->place.name)));
    memory_free(file->temporary_name);
    file->temporary_name = NULL;
    return NULL;
}

struct error *output_file_commit(struct output_file *file)
{
    int closed = close(file->fd);
    file->fd = -1;
    return closed != 0 ? write_error(file, errno) : output_file_publish(file);
}

void output_file_deinit(struct output_file *file)
{
    if (file->name)
        fd_close(&file->fd);
    if (file->temporary_name)
        DESTINATION_CALL(&file->place, file->is_for_caller, unlinkat(file->place.folder_fd, file->temporary_name, 0));
    destination_deinit(&file->place);
    memory_free(file->name);
    memory_free(file->temporary_name);
    *file = (struct output_file){0};
}

static struct error *write_with_mode(const char *path, struct slice content, mode_t mode)
{
    CLEANUP(output_file_deinit) struct output_file file = {0};
    TRY(open_with_mode(&file, path, mode));
    TRY(output_file_write(&file, content));
    return output_file_commit(&file);
}

struct error *file_write(const char *path, struct slice content)
{
    return write_with_mode(path, content, PRIVATE_MODE);
}

struct error *file_write_public(const char *path, struct slice content)
{
    return write_with_mode(path, content, PUBLIC_MODE);
}

struct error *output_folder_make(const char *path)
{
    struct slice folder = slice_from_string(path);
    while (folder.size > 1 && slice_ends_with(folder, "/"))
        folder.size--;
    AUTO_FREE char *bare_path = memory_copy_text(folder.data, folder.size);
    CLEANUP(destination_deinit) struct destination place = {0};
    return error_wrap(destination_find(&place, bare_path) ?: destination_make_folder(&place, 0777, true),
                      "cannot make the folder %s", path);
}

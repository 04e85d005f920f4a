#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "http/common/durable_file.h"
#include "http/server/blobs/blobs.h"

/* Blobs leave a twentieth of the disk free, up to this much, so that the catalog can still record deletions. */
enum { RESERVE_BYTES = 64 << 20 };

struct blob_folder {
    struct blob_store store;
    char *path;
};

static char *blob_path(const struct blob_store *store, const char *key)
{
    return string_printf("%s/%s", ((const struct blob_folder *)store)->path, key);
}

static bool has_room(const struct blob_folder *folder, size_t size)
{
    struct statvfs disk;
    if (statvfs(folder->path, &disk) != 0 || !disk.f_blocks)
        return true;
    return disk.f_bavail * disk.f_frsize >= size + MIN(disk.f_blocks * disk.f_frsize / 20, RESERVE_BYTES);
}

static struct error *put(struct blob_store *store, const char *key, struct slice content)
{
    AUTO_FREE char *path = blob_path(store, key);
    if (!has_room((struct blob_folder *)store, content.size))
        return error_from_system(ENOSPC, "cannot store the profile");
    return error_wrap(durable_write(path, content), "cannot store the profile");
}

static struct error *get(struct blob_store *store, const char *key, struct buffer *content)
{
    AUTO_FREE char *path = blob_path(store, key);
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        buffer_reserve(content, (size_t)status.st_size + 4096);
    int code = fd < 0 ? errno : fd_read_all(fd, SIZE_MAX / 2, content);
    return code ? error_from_system(code, "cannot read the blob %s", key) : NULL;
}

static struct error *remove_blob(struct blob_store *store, const char *key)
{
    AUTO_FREE char *path = blob_path(store, key);
    return error_wrap(durable_remove(path), "cannot remove the blob %s", key);
}

static struct error *list(struct blob_store *store, const char *folder, blob_list *blobs)
{
    AUTO_FREE char *path = blob_path(store, folder);
    DIR *entries = opendir(path);
    if (!entries)
        return errno == ENOENT ? NULL : error_from_system(errno, "cannot list %s", path);
    struct error *error = NULL;
    for (const struct dirent *entry; !error && (entry = readdir(entries));) {
        struct stat status;
        if (entry->d_name[0] == '.' || slice_ends_with(slice_from_string(entry->d_name), DURABLE_PARTIAL_ENDING) ||
            fstatat(dirfd(entries), entry->d_name, &status, 0) != 0)
            continue;
        AUTO_FREE char *key = string_printf("%s/%s", folder, entry->d_name);
        if (S_ISDIR(status.st_mode))
            error = list(store, key, blobs);
        else
            vector_push(blobs, {arena_copy(&blobs->text, slice_from_string(key)), status.st_size});
    }
    closedir(entries);
    return error;
}

static void destroy(struct blob_store *store)
{
    memory_free(((struct blob_folder *)store)->path);
    memory_free(store);
}

struct error *blob_store_open_folder(const char *path, struct blob_store **store)
{
    TRY(error_wrap(durable_make_folder(path), "cannot create %s", path));
    struct blob_folder *folder = memory_new(struct blob_folder);
    *folder = (struct blob_folder){{put, get, remove_blob, list, destroy}, memory_copy_string(path)};
    *store = &folder->store;
    return NULL;
}

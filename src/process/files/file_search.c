#include "process/files/file_search.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"

enum { MAX_MOUNTS_BYTES = 64 << 20 };

/* The device is not compared: btrfs and overlayfs give stat() another than they give a mapping. An inode's number is
 * soon reused, which its generation or its time of change reveals. */
static bool is_same_inode(int fd, const struct file_identity *wanted, int64_t mapped_unix_ns)
{
    struct stat status;
    long generation = 0;
    if (fstat(fd, &status) != 0 || (wanted->inode && status.st_ino != wanted->inode))
        return false;
    if (wanted->inode_generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
        (uint32_t)generation != (uint32_t)wanted->inode_generation)
        return false;

    /* A time in the future is from a file server's clock, and says nothing. */
    __int128 changed_ns = (__int128)status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
    return changed_ns <= mapped_unix_ns || changed_ns > clock_read_ns(CLOCK_REALTIME);
}

static struct error *open_if_same(int root_fd, const char *path, const struct file_identity *wanted,
                                  int64_t mapped_unix_ns, struct elf_image **image)
{
    CLEANUP(fd_close) int fd = open_regular_file(root_fd, path);
    if (fd < 0)
        return error_from_system(errno, "%s", wanted->path);
    if (wanted->build_id[0] || is_same_inode(fd, wanted, mapped_unix_ns)) {
        TRY(elf_image_open_fd(fd, wanted->path, image));
        if (!wanted->build_id[0] || strcmp(elf_image_facts(*image)->build_id, wanted->build_id) == 0)
            return NULL;
        elf_image_release(*image);
        *image = NULL;
    }
    return error_create(ERROR_FAILED, "%s is no longer the file that ran", wanted->path);
}

static bool succeeds(struct error *error)
{
    bool success = !error;
    error_destroy(error);
    return success;
}

/* Whether a device's files have their times from another machine's clock. If that is ahead, a new file seems younger
 * than its mapping. statfs() would not tell: over 9P it gives the type of the server's own disk. */
static bool is_file_server(uint32_t pid, uint64_t device)
{
    static const char *const types[] = {" - nfs",     " - 9p ",   " - cifs ",   " - smb3 ",     " - ceph ",
                                        " - lustre ", " - gpfs ", " - beegfs ", " - virtiofs ", " - fuse."};
    AUTO_FREE char *path = string_printf("/proc/%u/mountinfo", pid);
    AUTO_FREE char *number = string_printf(" %u:%u /", major(device), minor(device));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    error_destroy(file_read(path, MAX_MOUNTS_BYTES, &text));
    for (struct slice rest = buffer_slice(&text), line; slice_split(&rest, '\n', &line);)
        for (size_t i = 0; i < ARRAY_COUNT(types); i++)
            if (slice_find(line, number) && slice_find(line, types[i]))
                return true;
    return false;
}

static bool open_own_memory_file(const struct file_identity *wanted, struct elf_image **image)
{
    AUTO_FREE char *link = string_printf("%s (deleted)", wanted->path);
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && !*image && (entry = readdir(folder));) {
        char target[NAME_MAX + 1] = {0};
        AUTO_FREE char *path = string_printf("/proc/self/fd/%s", entry->d_name);
        if (readlink(path, target, sizeof target - 1) > 0 && strcmp(target, link) == 0)
            error_destroy(open_if_same(OWN_ROOT, path, wanted, INT64_MAX, image));
    }
    if (folder)
        closedir(folder);
    return *image;
}

struct error *file_search_live(const struct file_identity *wanted, uint32_t pid, int64_t time_ns,
                               const struct map_event *event, int root_fd, struct elf_image **image)
{
    if (strcmp(wanted->path, "[vdso]") == 0) {
        if (event->start <= UINT32_MAX)
            return error_create(ERROR_UNSUPPORTED, "the vDSO of a 32-bit process is not read");
        return elf_image_open_vdso(image);
    }
    if (slice_starts_with(slice_from_string(wanted->path), "/memfd:" OWN_MEMORY_FILE_PREFIX) &&
        open_own_memory_file(wanted, image))
        return NULL;
    int64_t mapped_unix_ns = clock_read_ns(CLOCK_REALTIME) - (time_ns ? clock_now_ns() - time_ns : 0);
    struct error *error = open_if_same(root_fd, wanted->path, wanted, mapped_unix_ns, image);
    if (!error || (!wanted->inode && !wanted->build_id[0]))
        return error;

    /* These outlive the file's name; the first needs privileges. */
    AUTO_FREE char *mapping =
        string_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, event->start, event->start + event->size);
    AUTO_FREE char *program = string_printf("/proc/%u/exe", pid);
    if (!succeeds(open_if_same(OWN_ROOT, mapping, wanted, mapped_unix_ns, image)))
        error_destroy(open_if_same(OWN_ROOT, program, wanted, mapped_unix_ns, image));

    /* /proc/PID/maps gives a chroot's paths from our root. */
    if (!*image && root_fd != OWN_ROOT)
        error_destroy(open_if_same(OWN_ROOT, wanted->path, wanted, mapped_unix_ns, image));

    /* Where the file's time proves nothing, it has to be enough that the mapping is still there. */
    struct stat link;
    if (!*image && lstat(mapping, &link) == 0 && is_file_server(pid, event->device))
        error_destroy(open_if_same(root_fd, wanted->path, wanted, INT64_MAX, image));
    if (!*image)
        return error;
    error_destroy(error);
    return NULL;
}

bool file_was_overwritten(const struct file_identity *identity, int root_fd, const struct elf_image *image)
{
    /* Without a build ID, two builds can have the very same headers. */
    const struct elf_facts *facts = elf_image_facts(image);
    CLEANUP(fd_close) int fd = facts->build_id[0] ? -1 : open_regular_file(root_fd, identity->path);
    return elf_image_changed(image) ||
           (fd >= 0 && is_same_inode(fd, identity, INT64_MAX) && !is_same_inode(fd, identity, facts->modified_unix_ns));
}

char *perf_cache_path(const char *build_id, const char *name)
{
    const char *home = getenv("HOME");
    if (!home || strlen(build_id) < 4)
        return NULL;
    return string_printf("%s/.debug/.build-id/%.2s/%s/%s", home, build_id, build_id + 2, name);
}

struct error *file_search_recorded(const struct file_identity *wanted, const struct debug_search *search,
                                   struct elf_image **image)
{
    bool is_vdso = strcmp(wanted->path, "[vdso]") == 0;
    if (!wanted->build_id[0]) {
        if (!wanted->inode)
            return error_create(ERROR_FAILED, "the recording has no build ID for %s", wanted->path);
        return open_if_same(OWN_ROOT, wanted->path, wanted, INT64_MAX, image);
    }
    if (!is_vdso && succeeds(open_if_same(OWN_ROOT, wanted->path, wanted, INT64_MAX, image)))
        return NULL;
    AUTO_FREE char *cached = perf_cache_path(wanted->build_id, is_vdso ? "vdso" : "elf");
    if (cached && succeeds(open_if_same(OWN_ROOT, cached, wanted, INT64_MAX, image)))
        return NULL;
    return debug_search_find_binary(search, wanted->path, wanted->build_id, image);
}

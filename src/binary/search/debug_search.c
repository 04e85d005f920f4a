#include "binary/search/debug_search.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "binary/search/debug_candidates.h"

static int open_below(int root_fd, const char *path, int flags)
{
    if (root_fd == OWN_ROOT)
        return open(path, flags);
    struct open_how how = {.flags = (uint64_t)flags, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof how);
    /* Before Linux 5.6, and under older seccomp filters, a link in one of the path's folders can leave the root. */
    if (fd < 0 && (errno == ENOSYS || errno == EPERM))
        fd = openat(root_fd, path + strspn(path, "/"), flags | O_NOFOLLOW);
    return fd;
}

static bool is_regular(int fd)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return false;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    return S_ISREG(status.st_mode);
}

int open_regular_file(int root_fd, const char *path)
{
    /* Merely opening some devices has an effect, so look first. */
    int fd = open_below(root_fd, path, O_PATH | O_CLOEXEC);
    if (is_regular(fd)) {
        close(fd);
        fd = open_below(root_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (is_regular(fd))
            return fd;
    }
    int cause = errno;
    fd_close(&fd);
    errno = cause;
    return -1;
}

static struct error *open_at_path(const char *path, const char *build_id, struct elf_image **image)
{
    if (strcmp(path, "[vdso]") == 0) {
        TRY(elf_image_open_vdso(image));
    } else {
        CLEANUP(fd_close) int fd = open_regular_file(OWN_ROOT, path);
        if (fd < 0)
            return error_from_system(errno, "cannot open %s", path);
        TRY(elf_image_open_fd(fd, path, image));
    }
    const char *found = elf_image_facts(*image)->build_id;
    /* perf pads a short ID with zeros. */
    size_t size = strlen(found);
    if (!build_id[0] || (size && strncmp(found, build_id, size) == 0 && !build_id[size + strspn(build_id + size, "0")]))
        return NULL;
    struct error *error = error_create(ERROR_FAILED, "%s is from another build: its build ID is %s, not %s", path,
                                       size ? found : "missing", build_id);
    elf_image_release_at(image);
    return error;
}

struct error *debug_search_find_binary(const struct debug_search *search, const char *path, const char *build_id,
                                       struct elf_image **image)
{
    *image = NULL;
    struct error *error = open_at_path(path, build_id, image);
    if (!error || !build_id[0] || build_id[strspn(build_id, "0123456789abcdef")])
        return error;

    CLEANUP(debug_context_deinit)
    struct debug_context context = {search ? search : &(struct debug_search){.debuginfod = false}, OWN_ROOT, path};
    struct debug_candidates candidates = {.context = &context, .build_id = build_id, .takes_any = true};
    candidates_try_user_folders(&candidates, path);
    candidates_try_build_id(&candidates, OWN_ROOT, SYSTEM_DEBUG_FOLDER);
    candidates_try_debuginfod(&candidates);
    if (candidates.best) {
        error_destroy(error);
        *image = candidates.best;
        return NULL;
    }
    vector_for_each (problem, &context.problems)
        error_advise(error, "%s", (*problem)->message);
    return error;
}

#include "record/runtime/library_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/file.h"
#include "base/own_folder.h"
#include "process/files/file_search.h"

#ifdef SEAR_PORTABLE

extern const char embedded_runtime_library[], embedded_heap_library[];
extern const size_t embedded_runtime_library_size, embedded_heap_library_size;

/* A file in memory needs no folder that is writable, allows code and is safe from other users, and leaves nothing
 * behind. It is sealed, since processes of several users may hold it. */
struct error *library_file_find(const char *name, char **path, int *fd)
{
    struct slice bytes = strcmp(name, "libsear-heap.so") == 0
                             ? (struct slice){embedded_heap_library, embedded_heap_library_size}
                             : (struct slice){embedded_runtime_library, embedded_runtime_library_size};
    AUTO_FREE char *label = string_printf(OWN_MEMORY_FILE_PREFIX "%s", name);
    *path = NULL;
    *fd = memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    int code = *fd < 0 ? errno : fd_write_all(*fd, bytes.data, bytes.size);
    if (!code && fcntl(*fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        code = errno;
    if (!code)
        return NULL;
    fd_close(fd);
    return error_from_system(code, "cannot unpack %s into memory", name);
}

#else

/* Beside the program in a build folder, and in ../lib/sear once installed. `*path` stays NULL if it is in neither. */
static struct error *find_installed(const char *name, char **path)
{
    static const char *const folders[] = {"", "../lib/sear/"};
    for (size_t i = 0; i < ARRAY_COUNT(folders) && !*path; i++) {
        AUTO_FREE char *relative = string_printf("%s%s", folders[i], name);
        AUTO_FREE char *candidate = NULL;
        TRY(own_folder_path(relative, &candidate));
        *path = realpath(candidate, NULL);
    }
    return NULL;
}

struct error *library_file_find(const char *name, char **path, int *fd)
{
    *fd = -1;
    *path = NULL;
    TRY(find_installed(name, path));
    if (!*path)
        return error_advise(error_create(ERROR_FAILED, "cannot find %s", name),
                            "Keep it beside sear, or in ../lib/sear from there.");
    /* LD_PRELOAD has no way to quote these. */
    if (!strpbrk(*path, " :$"))
        return NULL;
    AUTO_FREE char *unfit = *path;
    *path = NULL;
    *fd = open(unfit, O_RDONLY | O_CLOEXEC);
    return *fd < 0 ? error_from_system(errno, "cannot read %s", unfit) : NULL;
}

#endif

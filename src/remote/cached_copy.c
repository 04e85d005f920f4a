#include "remote/cached_copy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "remote/portable_file.h"

/* A transfer that has written nothing for this long was killed before it could tidy up. */
enum { ABANDONED_AFTER_SECONDS = 3600 };

/* A home that several machines share keeps one for each CPU. */
static void remove_others(DIR *folder, const char *name)
{
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *other = entry->d_name;
        struct stat status;
        if (!slice_starts_with(slice_from_string(other), "sear-" PORTABLE_OWN_CPU "-") || strcmp(other, name) == 0 ||
            fstatat(dirfd(folder), other, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (!strchr(other, '.') || time(NULL) - status.st_mtime > ABANDONED_AFTER_SECONDS)
            unlinkat(dirfd(folder), other, 0);
    }
}

static struct error *check_content(const char *name)
{
    CLEANUP(portable_file_deinit) struct portable_file self;
    CLEANUP(buffer_deinit) struct buffer true_name = {0};
    portable_file_open(&self, "/proc/self/exe", PORTABLE_OWN_CPU);
    if (self.path)
        portable_file_append_name(&self, PORTABLE_OWN_CPU, &true_name);
    return slice_is(buffer_slice(&true_name), name) ? NULL : error_create(ERROR_BAD_INPUT, "this is not %s", name);
}

struct error *cached_copy_adopt(const char *name)
{
    TRY(check_content(name));
    const char *path = (const char *)getauxval(AT_EXECFN), *own_name = slice_basename(slice_from_string(path)).data;
    if (strcmp(own_name, name) == 0)
        return NULL;
    if (!slice_starts_with(slice_from_string(own_name), name))
        return error_create(ERROR_USAGE, "%s is not a copy that sear has sent", path);
    AUTO_FREE char *folder_path = memory_copy_text(path, (size_t)(own_name - path));
    DIR *folder = opendir(folder_path);
    int code = folder && renameat(dirfd(folder), own_name, dirfd(folder), name) == 0 ? 0 : errno;
    if (folder && !code)
        remove_others(folder, name);
    if (folder)
        closedir(folder);
    return code ? error_from_system(code, "cannot rename %s", path) : NULL;
}

#include "runtime/preload/own_descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "runtime/calls.h"
#include "runtime/preload/libraries.h"
#include "runtime/preload/process.h"
#include "runtime/shared_file.h"

int own_descriptor = -1;

static bool is_given_up; /* atomic */
static struct stat library;
static struct shared_file recorders; /* only its path */

static long describe(long fd, struct stat *status)
{
    return CALL(CALL_STAT, fd, (long)"", (long)status, AT_EMPTY_PATH);
}

void own_descriptor_note(void)
{
    enum { MOST_DIGITS = 9 };
    const size_t folder_length = strlen(LIBRARY_DESCRIPTOR_FOLDER);
    if (strncmp(libraries_own_path, LIBRARY_DESCRIPTOR_FOLDER, folder_length) != 0 ||
        strlen(libraries_own_path) > folder_length + MOST_DIGITS)
        return;
    const char *digits = libraries_own_path + folder_length;
    own_descriptor = (int)shared_file_read_number(digits);
    describe(own_descriptor, &library);
    if (shared_file_find(&recorders, HEAP_VARIABLE, 0) || shared_file_find(&recorders, TIMER_VARIABLE, 0))
        stpcpy(strrchr(recorders.path, '/') + 1, digits);
}

/* Once the recorder has ended, its pid may be another user's. */
static bool is_library(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_dev == library.st_dev && status->st_ino == library.st_ino &&
           status->st_uid == library.st_uid;
}

static void open_again(void)
{
    struct stat status;
    if (CALL(CALL_STAT, AT_FDCWD, (long)recorders.path, (long)&status) != 0 || !is_library(&status))
        return;
    long fd = CALL(CALL_OPEN, 0, (long)recorders.path);
    if (fd < 0 || fd == own_descriptor)
        return;
    long copy =
        describe(fd, &status) == 0 && is_library(&status) ? CALL(CALL_COPY_DESCRIPTOR, fd, 0, own_descriptor) : -1;
    CALL(CALL_CLOSE, fd);
    if (copy >= 0 && copy != own_descriptor)
        CALL(CALL_CLOSE, copy);
}

bool own_descriptor_keep(void)
{
    if (process_is_optional() &&
        (__atomic_load_n(&is_given_up, __ATOMIC_RELAXED) || CALL(CALL_CLOSES_AT_EXEC, own_descriptor) != 0))
        return false;
    struct stat status;
    if (describe(own_descriptor, &status) == -EBADF && calls_are_allowed(CALL_BIT(CALL_CLOSE)))
        open_again();
    return describe(own_descriptor, &status) == 0 && is_library(&status) &&
           CALL(CALL_KEEP_AT_EXEC, own_descriptor) == 0;
}

bool own_descriptor_defend(void)
{
    __atomic_store_n(&is_given_up, process_is_optional(), __ATOMIC_RELAXED);
    return own_descriptor_keep();
}

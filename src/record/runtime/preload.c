#include "record/runtime/preload.h"

#include <errno.h>

#include "base/file.h"
#include "record/runtime/library_file.h"
#include "record/runtime/memory.h"
#include "runtime/loadable.h"
#include "runtime/preload/layout.h"

static const char *const obstacles[] = {
    [OBSTACLE_SET_ID] = "is setuid or setgid",
    [OBSTACLE_CAPABILITIES] = "has file capabilities",
    [OBSTACLE_STATIC] = "is statically linked",
    [OBSTACLE_32_BITS] = "is a 32-bit program",
    [OBSTACLE_FOREIGN_LOADER] = "has a C library that sear does not know",
};

struct error *preload_check(const struct recording *recording, const char *purpose)
{
    if (recording->target.kind != TARGET_COMMAND)
        return error_advise(error_create(ERROR_UNSUPPORTED, "%s works only on a command that sear starts", purpose),
                            "Start the program under sear: sear -- COMMAND");
    AUTO_FREE char *path = launch_find_program(recording->options->command[0]);
    const char *obstacle = path ? obstacles[loadable_check(path)] : NULL;
    if (!obstacle)
        return NULL;
    return error_advise(
        error_create(ERROR_UNSUPPORTED, "%s cannot load its library into %s, which %s", purpose, path, obstacle),
        "It needs an ordinary program that is dynamically linked with glibc or musl.");
}

/* To the value that sear itself was given. */
static void prepend_to_variable(struct launch *launch, const char *name, const char *value)
{
    const char *earlier = getenv(name);
    AUTO_FREE char *joined = string_printf("%s%s%s", value, earlier && *earlier ? ":" : "", earlier ? earlier : "");
    launch_set_variable(launch, name, joined);
}

struct error *preload_library(struct launch *launch, const char *name, int *library_fd)
{
    AUTO_FREE char *path = NULL;
    TRY(library_file_find(name, &path, library_fd));
    if (!path) {
        CLEANUP(fd_close) int low_fd = *library_fd;
        if ((*library_fd = runtime_copy_descriptor(low_fd)) < 0)
            return error_from_system(errno, "cannot hand %s to the command", name);
        launch_inherit_fd(launch, *library_fd);
        path = string_printf(LIBRARY_DESCRIPTOR_FOLDER "%d", *library_fd);
    }
    prepend_to_variable(launch, "LD_PRELOAD", path);
    /* AddressSanitizer would abort on finding a library before its own. Ours passes every call on. */
    prepend_to_variable(launch, "ASAN_OPTIONS", "verify_asan_link_order=0");
    if (!getenv(SANDBOX_VARIABLE))
        launch_set_variable(launch, SANDBOX_VARIABLE, SANDBOX_NONE);
    return NULL;
}

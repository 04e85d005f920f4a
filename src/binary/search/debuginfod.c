#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "binary/search/debug_files.h"

/* Loaded on demand: it brings in libcurl and a TLS stack, which would slow every start of sear. */
#define LIBRARY "libdebuginfod.so.1"

struct error *debuginfod_fetch(const char *build_id, struct elf_image **image)
{
    *image = NULL;
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[0])
        return error_advise(error_create(ERROR_FAILED, "cannot ask debuginfod: DEBUGINFOD_URLS names no server"),
                            "Set it to the URL of your distribution's server, or of your own.");

    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
    void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
    int (*find)(void *, const char *, int, char **) = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
    void (*end)(void *) = library ? dlsym(library, "debuginfod_end") : NULL;
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return error_advise(error_create(ERROR_UNSUPPORTED, "cannot ask debuginfod: cannot load " LIBRARY),
                            "On Debian and Ubuntu: apt-get install libdebuginfod1");

    /* A length of 0 says that the ID is in hex. */
    char *path = NULL;
    CLEANUP(fd_close) int fd = find(client, build_id, 0, &path);
    end(client);
    struct error *error = NULL;
    if (fd >= 0)
        error = elf_image_open_fd(fd, path, image);
    else if (fd == -ENOENT)
        error = error_create(ERROR_FAILED, "debuginfod has nothing for build ID %s", build_id);
    else
        error = error_from_system(-fd, "cannot ask debuginfod at %s", servers);
    free(path);
    return error;
}

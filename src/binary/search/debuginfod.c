#include "binary/search/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/file.h"
#include "base/subprocess.h"

#ifdef SEAR_PORTABLE

/* A static program cannot load the machine's library. */
#define CLIENT "debuginfod-find"

static void exec_client(const void *build_id)
{
    execlp(CLIENT, CLIENT, "debuginfo", (const char *)build_id, (char *)NULL);
}

/* The client prints the file's path, or else a line that says why not. */
static struct error *ask(const char *servers, const char *build_id, struct elf_image **image)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_system(errno, "cannot ask debuginfod");
    CLEANUP(fd_close) int output_fd = ends[0];
    pid_t pid;
    int code = subprocess_start((struct subprocess_request){ends[1], ends[1], exec_client, build_id}, &pid);
    close(ends[1]);
    if (code)
        return error_advise(error_from_system(code, "cannot ask debuginfod: cannot run " CLIENT),
                            "The portable sear needs that program. On Debian and Ubuntu: apt-get install debuginfod");
    CLEANUP(buffer_deinit) struct buffer output = {0};
    code = fd_read_all(output_fd, 1 << 20, &output);
    fd_close(&output_fd);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    if (code)
        return error_from_system(code, "cannot ask debuginfod at %s", servers);

    struct slice last = {0};
    for (struct slice rest = buffer_slice(&output), line; slice_split(&rest, '\n', &line);)
        last = line.size ? line : last;
    AUTO_FREE char *answer = memory_copy_text(last.data, last.size);
    CLEANUP(fd_close) int fd = strstr(answer, build_id) ? open(answer, O_RDONLY | O_CLOEXEC) : -1;
    if (fd >= 0)
        return elf_image_open_fd(fd, answer, image);
    return error_create(ERROR_FAILED, "debuginfod gave nothing for build ID %s: %s", build_id, answer);
}

#else

/* Loaded on demand: it brings in libcurl and a TLS stack, which would slow every start of sear. */
#define DEBUGINFOD_LIBRARY "libdebuginfod.so.1"

static struct error *ask(const char *servers, const char *build_id, struct elf_image **image)
{
    void *library = dlopen(DEBUGINFOD_LIBRARY, RTLD_NOW | RTLD_NODELETE);
    void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
    int (*find)(void *, const char *, int, char **) = library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
    void (*end)(void *) = library ? dlsym(library, "debuginfod_end") : NULL;
    void *client = begin && find && end ? begin() : NULL;
    if (!client)
        return error_advise(error_create(ERROR_UNSUPPORTED, "cannot ask debuginfod: cannot load " DEBUGINFOD_LIBRARY),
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

#endif

struct error *debuginfod_fetch(const char *build_id, struct elf_image **image)
{
    const char *servers = environment_get("DEBUGINFOD_URLS");
    if (!servers)
        return error_advise(error_create(ERROR_FAILED, "cannot ask debuginfod: DEBUGINFOD_URLS names no server"),
                            "Set it to the URL of your distribution's server, or of your own.");
    return ask(servers, build_id, image);
}

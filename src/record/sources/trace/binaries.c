#include "record/sources/trace/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "linux/procfs/procfs.h"
#include "process/proc_maps.h"
#include "profile/module_kind.h"

enum { MAX_LISTING_BYTES = 1 << 26 };

/* `source` is where we can open what the target calls `path`. */
static struct error *add_binary(binary_list *binaries, const char *source, const char *path,
                                const struct debug_search *search, struct traced_binary **added)
{
    CLEANUP(fd_close) int fd = open_regular_file(OWN_ROOT, source);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_from_system(errno, "cannot read %s", path);
    vector_for_each (known, binaries) {
        *added = *known;
        if ((*known)->device == status.st_dev && (*known)->inode == status.st_ino)
            return NULL;
    }
    struct elf_image *image;
    TRY(elf_image_open_fd(fd, path, &image));
    *added = memory_new(struct traced_binary);
    **added = (struct traced_binary){memory_copy_string(path),
                                     fd,
                                     status.st_dev,
                                     status.st_ino,
                                     image,
                                     symbolizer_create(image, search, OWN_ROOT),
                                     module_kind_from_path(slice_from_string(path)) == MODULE_SYSTEM};
    fd = -1;
    vector_push(binaries, *added);
    return NULL;
}

static struct error *add_path(binary_list *binaries, const char *path, const struct debug_search *search,
                              struct traced_binary **added)
{
    char real[PATH_MAX];
    return add_binary(binaries, path, realpath(path, real) ? real : path, search, added);
}

/* The program's own loader knows best where its libraries are, and lists them without running it. */
static void list_libraries(const char *loader, const char *program, struct buffer *listing)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int failure = posix_spawn(&pid, loader, &actions, NULL,
                              (char *const[]){(char *)loader, "--list", (char *)program, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (fd_read_all(ends[0], MAX_LISTING_BYTES, listing) != 0)
        listing->size = 0;
    close(ends[0]);
    if (!failure)
        waitpid(pid, NULL, 0);
}

static void add_command(binary_list *binaries, const char *command, const struct debug_search *search)
{
    AUTO_FREE char *path = launch_find_program(command);
    struct traced_binary *program = NULL, *library;
    error_destroy(path ? add_path(binaries, path, search, &program) : NULL);
    if (!program || !elf_image_facts(program->image)->interpreter)
        return;
    CLEANUP(buffer_deinit) struct buffer listing = {0};
    list_libraries(elf_image_facts(program->image)->interpreter, program->path, &listing);
    /* "NAME => PATH (0xADDRESS)", or "PATH (0xADDRESS)". */
    for (struct slice rest = buffer_slice(&listing), line; slice_split(&rest, '\n', &line);) {
        const char *arrow = slice_find(line, " => "), *end = slice_find_last(line, '(');
        const char *start = arrow ? arrow + strlen(" => ") : line.data;
        if (!end || end < start)
            continue;
        AUTO_FREE char *name = string_printf("%.*s", SLICE_ARGUMENTS(slice_trim(slice_between(start, end))));
        error_destroy(strchr(name, '/') ? add_path(binaries, name, search, &library) : NULL);
    }
}

/* map_files has the very file that runs, even if it has been replaced, but takes more privilege. */
static void add_process(binary_list *binaries, uint32_t pid, const struct debug_search *search)
{
    CLEANUP(buffer_deinit) struct buffer maps = {0};
    error_destroy(proc_maps_read(pid, pid, &maps)); /* one that is gone has no files */
    struct map_event mapping;
    for (struct slice rest = buffer_slice(&maps); proc_maps_next_executable(&rest, &mapping);) {
        if (!slice_starts_with(mapping.path, "/"))
            continue;
        AUTO_FREE char *path = memory_copy_text(mapping.path.data, mapping.path.size);
        AUTO_FREE char *mapped =
            string_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, mapping.start, mapping.start + mapping.size);
        AUTO_FREE char *rooted = string_printf("/proc/%u/root%s", pid, path);
        struct traced_binary *added;
        error_destroy(add_binary(binaries, access(mapped, R_OK) == 0 ? mapped : rooted, path, search, &added));
    }
}

void binaries_add_target(binary_list *binaries, const struct recording *recording, const struct debug_search *search)
{
    const struct target *target = &recording->target;
    if (target->kind == TARGET_COMMAND)
        add_command(binaries, recording->options->command[0], search);
    vector_for_each (pid, &target->pids)
        add_process(binaries, *pid, search);
    if (target->kind != TARGET_CGROUP)
        return;
    CLEANUP(buffer_deinit) struct buffer members = {0};
    uint64_t pid;
    for (struct slice rest = procfs_read(&members, "/proc/self/fd/%d/cgroup.procs", target->cgroup_fd), line;
         slice_split(&rest, '\n', &line);)
        if (slice_to_u64(line, 10, &pid))
            add_process(binaries, (uint32_t)pid, search);
}

struct error *binaries_find(binary_list *binaries, const char *name, const struct debug_search *search,
                            struct traced_binary **found)
{
    vector_for_each (binary, binaries) {
        struct slice base = slice_basename(slice_from_string((*binary)->path));
        *found = *binary;
        if (strcmp((*binary)->path, name) == 0 || slice_is(base, name) ||
            (slice_starts_with(base, name) && base.data[strlen(name)] == '.'))
            return NULL;
    }
    return add_path(binaries, name, search, found);
}

void binaries_deinit(binary_list *binaries)
{
    vector_for_each (binary, binaries) {
        symbolizer_destroy((*binary)->symbolizer);
        elf_image_release((*binary)->image);
        fd_close(&(*binary)->fd);
        memory_free((*binary)->path);
        memory_free(*binary);
    }
    vector_deinit(binaries);
}

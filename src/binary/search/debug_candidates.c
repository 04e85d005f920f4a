#include "binary/search/debug_candidates.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <libdeflate.h>

#include "base/buffer.h"
#include "base/file.h"

/* Bounds the search of a folder whose files are not named as expected. */
enum { MAX_SCANNED_ENTRIES = 2000 };

struct slice path_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slice_between(path, slash) : SLICE(".");
}

static struct error *check_identity(const struct debug_candidates *candidates, const struct elf_facts *facts)
{
    if (candidates->build_id[0] && facts->build_id[0]) {
        if (strcmp(facts->build_id, candidates->build_id) == 0)
            return NULL;
        return error_create(ERROR_FAILED, "%s is from another build: its build ID is %s, not %s", facts->path,
                            facts->build_id, candidates->build_id);
    }
    if (!candidates->link.size)
        return error_create(ERROR_FAILED, "%s may be from another build: there is no build ID to compare", facts->path);
    if (libdeflate_crc32(0, facts->bytes.data, facts->bytes.size) != candidates->link_crc)
        return error_create(ERROR_FAILED, "%s is from another build: its CRC is not the one in .gnu_debuglink",
                            facts->path);
    return NULL;
}

static struct error *consider(struct debug_candidates *candidates, struct elf_image *image)
{
    const struct elf_facts *facts = elf_image_facts(image);
    TRY(check_identity(candidates, facts));
    if (facts->damage && !candidates->takes_any)
        return error_create(ERROR_BAD_INPUT, "%s: %s", facts->path, facts->damage);
    candidates->done = candidates->takes_any || elf_image_has_dwarf(image);
    if (candidates->done || (!candidates->best && elf_image_find_section(image, ".symtab"))) {
        elf_image_release(candidates->best);
        candidates->best = elf_image_retain(image);
    }
    return NULL;
}

static struct error *try_path(struct debug_candidates *candidates, int root_fd, const char *path)
{
    CLEANUP(fd_close) int fd = open_regular_file(root_fd, path);
    if (fd < 0)
        return NULL;
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    TRY(elf_image_open_fd(fd, path, &image));
    return consider(candidates, image);
}

void candidates_try(struct debug_candidates *candidates, int root_fd, const char *format, ...)
{
    if (candidates->done)
        return;
    CLEANUP(buffer_deinit) struct buffer path = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&path, format, arguments);
    va_end(arguments);
    debug_context_report(candidates->context, try_path(candidates, root_fd, buffer_string(&path)));
}

void candidates_try_build_id(struct debug_candidates *candidates, int root_fd, const char *folder)
{
    const char *id = candidates->build_id;
    if (strlen(id) > 2)
        candidates_try(candidates, root_fd, "%s/.build-id/%.2s/%s.debug", folder, id, id + 2);
}

static void try_expected_names(struct debug_candidates *candidates, const char *folder, const char *path)
{
    struct slice name = slice_basename(slice_from_string(path)), link = candidates->link;
    if (candidates->build_id[0]) {
        AUTO_FREE char *unpacked_package = string_printf("%s" SYSTEM_DEBUG_FOLDER, folder);
        candidates_try_build_id(candidates, OWN_ROOT, folder);
        candidates_try_build_id(candidates, OWN_ROOT, unpacked_package);
        candidates_try(candidates, OWN_ROOT, "%s/%s/debuginfo", folder, candidates->build_id);
    }
    if (link.size) {
        candidates_try(candidates, OWN_ROOT, "%s/%.*s", folder, SLICE_ARGUMENTS(link));
        candidates_try(candidates, OWN_ROOT, "%s/%.*s/%.*s", folder, SLICE_ARGUMENTS(path_folder(path)),
                       SLICE_ARGUMENTS(link));
    }
    candidates_try(candidates, OWN_ROOT, "%s/%.*s.debug", folder, SLICE_ARGUMENTS(name));
    candidates_try(candidates, OWN_ROOT, "%s/%.*s", folder, SLICE_ARGUMENTS(name));
    candidates_try(candidates, OWN_ROOT, "%s/%s.debug", folder, path);
    candidates_try(candidates, OWN_ROOT, "%s/%s", folder, path);
}

/* Breadth first. Most of these files belong to other binaries, so a mismatch is no problem. */
static void try_every_file(struct debug_candidates *candidates, const char *top)
{
    CLEANUP(vector_deinit) VECTOR(char *) paths = {0};
    vector_push(&paths, memory_copy_string(top));
    for (size_t i = 0; i < paths.count && !candidates->done; i++) {
        DIR *folder = opendir(paths.items[i]);
        if (!folder) {
            error_destroy(try_path(candidates, OWN_ROOT, paths.items[i]));
            continue;
        }
        for (struct dirent *entry; paths.count < MAX_SCANNED_ENTRIES && (entry = readdir(folder));)
            if (entry->d_name[0] != '.')
                vector_push(&paths, string_printf("%s/%s", paths.items[i], entry->d_name));
        closedir(folder);
    }
    vector_for_each (path, &paths)
        memory_free(*path);
}

void candidates_try_user_folders(struct debug_candidates *candidates, const char *path)
{
    const string_vector *folders = &candidates->context->search->folders;
    vector_for_each (folder, folders)
        try_expected_names(candidates, *folder, path);
    if (candidates->build_id[0])
        vector_for_each (folder, folders)
            try_every_file(candidates, *folder);
}

/* Loaded on demand: it brings in libcurl and a TLS stack, which would slow every start of sear. */
#define DEBUGINFOD_LIBRARY "libdebuginfod.so.1"

/* Asks the servers of DEBUGINFOD_URLS, through libdebuginfod and its cache. */
static struct error *debuginfod_fetch(const char *build_id, struct elf_image **image)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !servers[0])
        return error_advise(error_create(ERROR_FAILED, "cannot ask debuginfod: DEBUGINFOD_URLS names no server"),
                            "Set it to the URL of your distribution's server, or of your own.");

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

void candidates_try_debuginfod(struct debug_candidates *candidates)
{
    if (candidates->done || !candidates->context->search->debuginfod || !candidates->build_id[0])
        return;
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    struct error *error = debuginfod_fetch(candidates->build_id, &image);
    debug_context_report(candidates->context, error ? error : consider(candidates, image));
}

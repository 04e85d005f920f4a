#include "binary/search/debug_search.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/environment.h"
#include "base/file.h"
#include "binary/elf/decompress.h"
#include "binary/search/debuginfod.h"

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

/* The files that are tried, one after another, for one build. */
struct debug_candidates {
    struct debug_context *context;
    const char *build_id; /* that is wanted, or "" */
    struct slice link;    /* the name in .gnu_debuglink, or empty */
    uint32_t link_crc;
    bool takes_any; /* else only files with debug information or symbols count */

    struct elf_image *best; /* which the caller releases */
    bool done;              /* no better one can come */
};

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

/* Bounds the search of a folder whose files are not named as expected. */
enum { MAX_SCANNED_ENTRIES = 2000 };

/* What comes before the last '/'; "." if there is none. */
static struct slice path_folder(const char *path)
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

/* This and the others do nothing once `done` is set. A file that is there, but is another build's, is reported. */
static PRINTF_LIKE(3, 4) void candidates_try(struct debug_candidates *candidates, int root_fd, const char *format, ...)
{
    if (candidates->done)
        return;
    CLEANUP(buffer_deinit) struct buffer path = {0};
    BUFFER_PRINT_ARGUMENTS(&path, format);
    debug_context_report(candidates->context, try_path(candidates, root_fd, buffer_string(&path)));
}

static void candidates_try_build_id(struct debug_candidates *candidates, int root_fd, const char *folder)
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

static void candidates_try_user_folders(struct debug_candidates *candidates, const char *path)
{
    const string_vector *folders = &candidates->context->search->folders;
    vector_for_each (folder, folders)
        try_expected_names(candidates, *folder, path);
    if (candidates->build_id[0])
        vector_for_each (folder, folders)
            try_every_file(candidates, *folder);
}

static void candidates_try_debuginfod(struct debug_candidates *candidates)
{
    if (candidates->done || !candidates->context->search->debuginfod || !candidates->build_id[0])
        return;
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    struct error *error = debuginfod_fetch(candidates->build_id, &image);
    debug_context_report(candidates->context, error ? error : consider(candidates, image));
}

enum { MAX_PROBLEMS = 8 };

void debug_context_deinit(struct debug_context *context)
{
    vector_for_each (problem, &context->problems)
        error_destroy(*problem);
    vector_deinit(&context->problems);
}

void debug_context_report(struct debug_context *context, struct error *problem)
{
    if (!problem)
        return;
    bool keep = context->problems.count < MAX_PROBLEMS;
    vector_for_each (earlier, &context->problems)
        keep &= strcmp((*earlier)->message, problem->message) != 0;
    if (keep)
        vector_push(&context->problems, problem);
    else
        error_destroy(problem);
}

bool elf_image_has_dwarf(const struct elf_image *image)
{
    return elf_image_find_section(image, ".debug_info") || elf_image_find_section(image, ".zdebug_info");
}

static struct cursor section_cursor(const struct elf_image *image, const char *name)
{
    const struct elf_section *section = elf_image_find_section(image, name);
    return section ? cursor_over(section->bytes.data, section->bytes.size) : cursor_over(NULL, 0);
}

static void try_system_places(struct debug_candidates *candidates, int root_fd)
{
    const char *path = candidates->context->binary_path;
    struct slice folder = path_folder(path), link = candidates->link;
    candidates_try_build_id(candidates, root_fd, SYSTEM_DEBUG_FOLDER);
    if (link.size) {
        candidates_try(candidates, root_fd, "%.*s/%.*s", SLICE_ARGUMENTS(folder), SLICE_ARGUMENTS(link));
        candidates_try(candidates, root_fd, "%.*s/.debug/%.*s", SLICE_ARGUMENTS(folder), SLICE_ARGUMENTS(link));
        candidates_try(candidates, root_fd, SYSTEM_DEBUG_FOLDER "%.*s/%.*s", SLICE_ARGUMENTS(folder),
                       SLICE_ARGUMENTS(link));
    }
    if (candidates->build_id[0])
        candidates_try(candidates, root_fd, "%s.debug", path);
}

struct elf_image *debug_files_find(struct debug_context *context, const struct elf_image *binary)
{
    struct debug_candidates candidates = {.context = context, .build_id = elf_image_facts(binary)->build_id};
    struct cursor cursor = section_cursor(binary, ".gnu_debuglink");
    struct slice link = cursor_string(&cursor);
    cursor_skip(&cursor, -cursor_offset(&cursor) % 4);
    candidates.link_crc = cursor_u32(&cursor);
    if (!cursor.failed)
        candidates.link = link;
    if (!candidates.link.size && !candidates.build_id[0])
        return NULL;

    if (context->root_fd != OWN_ROOT)
        try_system_places(&candidates, context->root_fd);
    try_system_places(&candidates, OWN_ROOT);
    candidates_try_user_folders(&candidates, context->binary_path);
    candidates_try_debuginfod(&candidates);
    return candidates.best;
}

static void try_supplement_places(struct debug_candidates *candidates, int root_fd, const char *path,
                                  const char *debug_path)
{
    candidates_try_build_id(candidates, root_fd, SYSTEM_DEBUG_FOLDER);
    if (path[0] == '/') {
        candidates_try(candidates, root_fd, "%s", path);
        return;
    }
    candidates_try(candidates, root_fd, "%.*s/%s", SLICE_ARGUMENTS(path_folder(debug_path)), path);
    /* The path is relative to where the debug file really is, and .build-id may hold only links. */
    char *real_path = root_fd == OWN_ROOT ? realpath(debug_path, NULL) : NULL;
    if (real_path)
        candidates_try(candidates, root_fd, "%.*s/%s", SLICE_ARGUMENTS(path_folder(real_path)), path);
    free(real_path);
}

struct elf_image *debug_files_find_supplement(struct debug_context *context, const struct elf_image *debug)
{
    struct cursor cursor = section_cursor(debug, ".gnu_debugaltlink");
    struct slice name = cursor_string(&cursor), id = cursor_slice(&cursor, cursor_remaining(&cursor));
    if (!id.size)
        return NULL;
    AUTO_FREE char *path = memory_copy_text(name.data, name.size);
    CLEANUP(buffer_deinit) struct buffer hex = {0};
    buffer_append_hex(&hex, id.data, id.size);

    const char *debug_path = elf_image_facts(debug)->path;
    struct debug_candidates candidates = {.context = context, .build_id = buffer_string(&hex), .takes_any = true};
    if (context->root_fd != OWN_ROOT)
        try_supplement_places(&candidates, context->root_fd, path, debug_path);
    try_supplement_places(&candidates, OWN_ROOT, path, debug_path);
    candidates_try_user_folders(&candidates, path);
    candidates_try_debuginfod(&candidates);
    if (!candidates.best)
        debug_context_report(context, error_create(ERROR_FAILED, "%s: cannot find its dwz file, %s", debug_path, path));
    return candidates.best;
}

static bool offer(int root_fd, const char *path, bool (*accept)(struct elf_image *, void *), void *argument)
{
    CLEANUP(fd_close) int fd = open_regular_file(root_fd, path);
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    if (fd >= 0)
        error_destroy(elf_image_open_fd(fd, path, &image));
    return image && accept(image, argument);
}

bool debug_files_offer_split(struct debug_context *context, struct slice compile_folder, struct slice name,
                             bool (*accept)(struct elf_image *image, void *argument), void *argument)
{
    const char *binary = context->binary_path;
    struct slice binary_name = slice_basename(slice_from_string(binary)), short_name = slice_basename(name);
    CLEANUP(vector_deinit) VECTOR(char *) paths = {0};
    if (slice_starts_with(name, "/"))
        vector_push(&paths, memory_copy_text(name.data, name.size));
    else
        vector_push(&paths, string_printf("%.*s/%.*s", SLICE_ARGUMENTS(compile_folder), SLICE_ARGUMENTS(name)));
    vector_push(&paths, string_printf("%.*s/%.*s", SLICE_ARGUMENTS(path_folder(binary)), SLICE_ARGUMENTS(short_name)));
    vector_push(&paths, string_printf("%s.dwp", binary));
    vector_for_each (folder, &context->search->folders) {
        vector_push(&paths, string_printf("%s/%.*s", *folder, SLICE_ARGUMENTS(name)));
        vector_push(&paths, string_printf("%s/%.*s", *folder, SLICE_ARGUMENTS(short_name)));
        vector_push(&paths, string_printf("%s/%.*s.dwp", *folder, SLICE_ARGUMENTS(binary_name)));
    }
    bool found = false;
    vector_for_each (path, &paths) {
        found = found || (context->root_fd != OWN_ROOT && offer(context->root_fd, *path, accept, argument)) ||
                offer(OWN_ROOT, *path, accept, argument);
        memory_free(*path);
    }
    return found;
}

struct elf_image *debug_files_unpack_mini(struct debug_context *context, const struct elf_image *binary)
{
    const struct elf_section *section = elf_image_find_section(binary, ".gnu_debugdata");
    if (!section)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer content = {0};
    struct elf_image *image = NULL;
    struct error *error = error_wrap(elf_section_decompress_xz(section, &content), "%s", context->binary_path);
    if (!error) {
        AUTO_FREE char *name = string_printf("%s (MiniDebugInfo)", context->binary_path);
        error = elf_image_from_memory(buffer_slice(&content), name, &image);
    }
    debug_context_report(context, error);
    return image;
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

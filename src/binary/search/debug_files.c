#include "binary/search/debug_files.h"

#include "base/cursor.h"
#include "base/file.h"
#include "binary/elf/decompress.h"
#include "binary/search/debug_candidates.h"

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

#include "embed/code_loading.h"

#include "binary/disasm/disassembly.h"
#include "binary/symbols/name_profile.h"
#include "embed/code_extraction.h"
#include "embed/source_file.h"
#include "profile/builder.h"
#include "query/trees/costs.h"

enum { MAX_FUNCTION_SIZE = 4 << 20 };

/* One attempt to open a file, so that it is made once and its warning can be given each time. */
struct attempt {
    struct module_binary binary;
    struct error *warning;
};

struct code_loader {
    struct profile *profile;
    const struct code_loading_options *options;
    struct code_extraction extraction;
    struct u64_map binaries; /* attempts by module */
    struct u64_map sources;  /* attempts by path */
};

void code_warnings_deinit(code_warnings *warnings)
{
    vector_for_each (warning, warnings)
        error_destroy(*warning);
    vector_deinit(warnings);
}

static void warn_once(code_warnings *warnings, const struct error *warning)
{
    if (!warning)
        return;
    vector_for_each (earlier, warnings)
        if (strcmp((*earlier)->message, warning->message) == 0)
            return;
    struct error *copy = error_create(warning->kind, "%s", warning->message);
    vector_push(warnings, warning->advice ? error_advise(copy, "%s", warning->advice) : copy);
}

struct code_loader *code_loader_create(struct profile *profile, const struct code_loading_options *options)
{
    struct code_loader *loader = memory_new(struct code_loader);
    *loader = (struct code_loader){.profile = profile, .options = options, .extraction.profile = profile};
    return loader;
}

static void attempts_deinit(struct u64_map *attempts)
{
    u64_map_for_each (entry, attempts) {
        struct attempt *attempt = entry->pointer;
        symbolizer_destroy(attempt->binary.symbolizer);
        elf_image_release(attempt->binary.image);
        error_destroy(attempt->warning);
        memory_free(attempt);
    }
    u64_map_deinit(attempts);
}

void code_loader_destroy(struct code_loader *loader)
{
    if (!loader)
        return;
    attempts_deinit(&loader->binaries);
    attempts_deinit(&loader->sources);
    instruction_decoder_destroy(loader->extraction.decoder);
    code_extraction_deinit(&loader->extraction);
    memory_free(loader);
}

void code_loader_destroy_at(struct code_loader **loader)
{
    code_loader_destroy(*loader);
    *loader = NULL;
}

static bool is_newer_than_run(const struct profile *profile, int64_t modified_unix_ns)
{
    return profile->run.start_unix_ns && modified_unix_ns > profile->run.start_unix_ns;
}

static struct error *open_binary(struct code_loader *loader, module_id id, struct module_binary *binary)
{
    const struct profile *profile = loader->profile;
    const struct module *module = &profile->modules.items[id];
    if (module->kind == MODULE_KERNEL || module->kind == MODULE_JIT || module->kind == MODULE_SYNTHETIC || !id)
        return error_create(ERROR_UNSUPPORTED, "only the code of programs and libraries can be shown");
    const char *path = profile_text(profile, module->path);
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    const struct debug_search *search = &loader->options->search;
    TRY(error_advise(loader->options->only_sources
                         ? module_find_by_build_id(profile, id, search, &image)
                         : debug_search_find_binary(search, path, profile_text(profile, module->build_id), &image),
                     "Put the binary that was recorded in a folder, and name that with --debug-dir."));
    if (!module->build_id && is_newer_than_run(profile, elf_image_facts(image)->modified_unix_ns))
        return error_create(ERROR_FAILED, "%s has changed since the recording", path);
    binary->image = elf_image_retain(image);
    binary->symbolizer = symbolizer_create(image, search, OWN_ROOT);
    return NULL;
}

static const struct attempt *find_binary(struct code_loader *loader, module_id module)
{
    struct u64_entry *entry = u64_map_insert(&loader->binaries, module);
    if (!entry->pointer) {
        struct attempt *attempt = entry->pointer = memory_new(struct attempt);
        attempt->warning = error_wrap(open_binary(loader, module, &attempt->binary), "no machine code");
    }
    return entry->pointer;
}

void code_loader_add_instructions(struct code_loader *loader, const struct query *query,
                                  const struct function_set *functions, code_warnings *warnings)
{
    struct profile *profile = loader->profile;
    struct error *error = NULL;
    if (!loader->extraction.decoder)
        error = instruction_decoder_create(profile_text(profile, profile->run.architecture),
                                           (enum assembly_syntax)loader->options->syntax, &loader->extraction.decoder);
    if (error) {
        vector_push(warnings, error);
        return;
    }
    CLEANUP(vector_deinit) cost_table addresses = {0};
    query_address_costs(query, functions, &addresses);
    vector_for_each (cost, &addresses) {
        if (!cost->address || code_is_embedded(profile, cost->module, cost->address))
            continue;
        const struct attempt *attempt = find_binary(loader, cost->module);
        warn_once(warnings, attempt->warning);
        if (attempt->binary.image)
            code_extract(&loader->extraction, attempt->binary, cost->module, cost->function, cost->address,
                         MAX_FUNCTION_SIZE);
    }
    disassemble_profile_with(profile, loader->extraction.decoder);
}

/* The first map whose OLD is the path or a folder of it holds. The caller frees the result. */
static char *map_path(const string_vector *maps, const char *path)
{
    vector_for_each (map, maps) {
        struct slice new_folder = slice_from_string(*map), old_folder;
        slice_split(&new_folder, '=', &old_folder);
        while (slice_ends_with(old_folder, "/"))
            old_folder.size--;
        if (strncmp(path, old_folder.data, old_folder.size) != 0)
            continue;
        const char *rest = path + old_folder.size;
        if (*rest == '/' || !*rest || !old_folder.size)
            return string_printf("%.*s%s%s", SLICE_ARGUMENTS(new_folder), *rest && *rest != '/' ? "/" : "", rest);
    }
    return memory_copy_string(path);
}

static const struct source *embedded_source(const struct profile *profile, string_id file)
{
    vector_for_each (source, &profile->sources)
        if (source->path == file)
            return source;
    return NULL;
}

/* Adds the file after what the recording holds of it, which annotation prefers. Returns a warning. */
static struct error *read_source(struct code_loader *loader, string_id file)
{
    struct profile *profile = loader->profile;
    const struct source *found = embedded_source(profile, file);
    struct source embedded = found ? *found : (struct source){0};
    AUTO_FREE char *path = map_path(&loader->options->source_maps, profile_text(profile, file));
    CLEANUP(buffer_deinit) struct buffer content = {0};
    int64_t modified_unix_ns = 0;
    struct source_access access = {.only_paths = loader->options->only_sources};
    struct error *error = source_file_read(&access, path, &content, &modified_unix_ns);
    if (error && access.only_paths)
        return error_wrap(error, "no source");
    if (error && !found)
        return error_advise(error_wrap(error, "no source"), "If it has moved, say where: --source-map OLD=NEW");
    uint64_t hash = hash_bytes(content.data, content.size);
    bool is_readable = !error;
    error_destroy(error);
    if (is_readable)
        vector_push(&profile->sources,
                    (struct source){file, profile_intern(profile, buffer_slice(&content)), 1, hash, embedded.outdated});

    if (embedded.outdated)
        return error_create(ERROR_FAILED, "%s was changed after the program was built, so its lines may not match",
                            path);
    if (is_readable && found && hash != embedded.file_hash)
        return error_advise(error_create(ERROR_FAILED, "%s has changed since the recording", path),
                            "Functions whose source was embedded are shown as they were; others may not match.");
    if (!found && is_newer_than_run(profile, modified_unix_ns))
        return error_create(ERROR_FAILED, "%s has changed since the recording, so its lines may not match", path);
    return NULL;
}

void code_loader_add_source(struct code_loader *loader, const struct query *query, const struct function_set *functions,
                            code_warnings *warnings)
{
    CLEANUP(vector_deinit) cost_table lines = {0};
    query_line_costs(query, functions, &lines);
    vector_for_each (cost, &lines) {
        if (!cost->file || !cost->line)
            continue;
        struct u64_entry *entry = u64_map_insert(&loader->sources, cost->file);
        if (!entry->pointer) {
            struct attempt *attempt = entry->pointer = memory_new(struct attempt);
            attempt->warning = read_source(loader, cost->file);
        }
        warn_once(warnings, ((struct attempt *)entry->pointer)->warning);
    }
}

#include "embed/source_embedding.h"

#include "profile/builder.h"
#include "query/annotate/source_lines.h"

enum { SOURCE_BUDGET = 160 << 10, MAX_FILES = 64, MAX_EXCERPTS = 400, LINES_BEFORE = 2 };

/* The lines that one function has in one file. */
struct excerpt {
    uint64_t heat;
    function_id function;
    string_id file;
    module_id module;
    struct line_range lines;
};

struct source_file {
    string_id path;
    struct buffer content;
    struct source_lines text; /* empty if it could not be read */
    bool *wanted;             /* for each line, from 0 */
    bool outdated;
};

struct source_embedding {
    struct profile *profile;
    const struct code_embedding_options *options;
    VECTOR(struct excerpt) excerpts;
    VECTOR(struct source_file) files;
};

static void widen(struct line_range *range, uint32_t line)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the vector has been sized */
    range->first = range->first ? MIN(range->first, line) : line;
    range->last = MAX(range->last, line);
}

static void find_excerpts(struct source_embedding *state, const struct location_heat *heat)
{
    const struct profile *profile = state->profile;
    CLEANUP(u64_map_deinit) struct u64_map indexes = {0};
    AUTO_FREE size_t *excerpt_of = memory_new_array(size_t, profile->symbols.count);
    for (symbol_id id = 1; id < profile->symbols.count; id++) {
        const struct symbol *symbol = &profile->symbols.items[id];
        if (!symbol->file || !symbol->line)
            continue;
        const struct function *function = &profile->functions.items[symbol->function];
        struct u64_entry *index = u64_map_insert(&indexes, pack_ids(symbol->function, symbol->file));
        if (!index->value) {
            vector_push(&state->excerpts, (struct excerpt){0, symbol->function, symbol->file, function->module});
            index->value = state->excerpts.count;
            if (function->file == symbol->file && function->line)
                widen(&vector_last(&state->excerpts)->lines, function->line);
        }
        excerpt_of[id] = index->value;
        widen(&state->excerpts.items[index->value - 1].lines, symbol->line);
    }
    for (location_id id = 1; id < profile->locations.count; id++) {
        symbol_id innermost = profile->locations.items[id].symbol;
        for (symbol_id link = innermost; link; link = profile->symbols.items[link].inlined_into) {
            if (!excerpt_of[link])
                continue;
            struct excerpt *excerpt = &state->excerpts.items[excerpt_of[link] - 1];
            /* The layers of a system header's templates are all hot, and only the innermost is worth reading. */
            if (!slice_starts_with(profile_slice(profile, excerpt->file), "/usr/include/"))
                excerpt->heat += heat[id].self + heat[id].below;
            else if (link == innermost)
                excerpt->heat += heat[id].self;
        }
    }
}

static int compare_heat(const void *left, const void *right)
{
    const struct excerpt *a = left, *b = right;
    return a->heat != b->heat ? COMPARE(b->heat, a->heat) : COMPARE(a->function, b->function);
}

/* NULL once too many are open. */
static struct source_file *open_file(struct source_embedding *state, const struct excerpt *excerpt)
{
    vector_for_each (file, &state->files)
        if (file->path == excerpt->file)
            return file;
    const struct binary_finder *binaries = &state->options->binaries;
    struct module_binary binary;
    const char *path = profile_text(state->profile, excerpt->file);
    if (state->files.count == MAX_FILES || !binaries->find(binaries->context, excerpt->module, &binary))
        return NULL;

    const struct elf_facts *facts = elf_image_facts(binary.image);
    struct source_access access = source_access_for_binary(state->options->source_access, facts->owner, facts->group);
    struct source_file file = {.path = excerpt->file};
    int64_t modified_unix_ns = 0;
    struct error *error = source_file_read(&access, path, &file.content, &modified_unix_ns);
    if (error) {
        error_destroy(error);
        buffer_deinit(&file.content);
        if (path[0] != '/')
            return NULL; /* as in a distribution's debug files; these must not use up MAX_FILES */
    } else {
        source_lines_init(&file.text, buffer_slice(&file.content), 1);
        file.wanted = memory_new_array(bool, file.text.lines.count);
        file.outdated = facts->modified_unix_ns && modified_unix_ns > facts->modified_unix_ns;
    }
    vector_push(&state->files, file);
    return vector_last(&state->files);
}

/* Returns the bytes that this adds. */
static size_t choose_lines(struct source_file *file, struct line_range known, size_t limit)
{
    struct line_range range = source_lines_function(&file->text, known);
    size_t start = range.first - 1 - MIN(range.first - 1, (uint32_t)LINES_BEFORE);
    size_t end = MIN(range.last, file->text.lines.count), size = 0;
    for (size_t index = start; index < end; index++)
        size += file->wanted[index] ? 0 : file->text.lines.items[index].size + 1;
    if (size > limit)
        return 0;
    for (size_t index = start; index < end; index++)
        file->wanted[index] = true;
    return size;
}

static void add_chosen_lines(struct profile *profile, const struct source_file *file)
{
    uint64_t hash = hash_bytes(file->content.data, file->content.size);
    const struct slice *lines = file->text.lines.items;
    for (size_t start = 0, end; start < file->text.lines.count; start = end + 1) {
        for (end = start; end < file->text.lines.count && file->wanted[end];)
            end++;
        if (end == start)
            continue;
        struct slice text = slice_between(lines[start].data, lines[end - 1].data + lines[end - 1].size);
        vector_push(&profile->sources, (struct source){file->path, profile_intern(profile, text), (uint32_t)start + 1,
                                                       hash, file->outdated});
    }
}

void source_embed(struct profile *profile, const struct location_heat *heat,
                  const struct code_embedding_options *options)
{
    struct source_embedding state = {.profile = profile, .options = options};
    find_excerpts(&state, heat);
    vector_sort(&state.excerpts, compare_heat);
    size_t used = 0;
    for (size_t rank = 0; rank < MIN(state.excerpts.count, (size_t)MAX_EXCERPTS); rank++) {
        const struct excerpt *excerpt = &state.excerpts.items[rank];
        struct source_file *file = excerpt->heat ? open_file(&state, excerpt) : NULL;
        if (file && file->wanted)
            used += choose_lines(file, excerpt->lines, SOURCE_BUDGET - used);
    }
    vector_for_each (file, &state.files) {
        if (file->wanted)
            add_chosen_lines(profile, file);
        source_lines_deinit(&file->text);
        buffer_deinit(&file->content);
        memory_free(file->wanted);
    }
    vector_deinit(&state.files);
    vector_deinit(&state.excerpts);
}

#include "embed/code_embedding.h"

#include "profile/builder.h"
#include "query/annotate/source_lines.h"

enum {
    CODE_BUDGET = 144 << 10,      /* before compression, which about halves it */
    ORDINARY_FUNCTION = 12 << 10, /* a larger function needs LARGE_SHARE of the heat */
    LARGE_SHARE = 25,             /* one part in this many */
    SMALLEST_SHARE = 1000,
    CALLER_DISCOUNT = 8, /* the user's own callers count too, by this part of what runs below them */
    MAX_FUNCTIONS = 300,
};

enum { SOURCE_BUDGET = 160 << 10, MAX_FILES = 64, MAX_EXCERPTS = 400, LINES_BEFORE = 2 };

/* In samples: those at a location, and those in what it calls. */
struct location_heat {
    uint64_t self, below;
};

void code_heat_deinit(struct code_heat *heat)
{
    vector_deinit(&heat->samples_by_stack);
    vector_deinit(&heat->seen_rows);
}

void code_heat_observe(struct code_heat *heat, const struct profile *profile)
{
    vector_resize(&heat->samples_by_stack, profile->stacks.count);
    vector_resize(&heat->seen_rows, profile->metrics.count);
    for (size_t index = 0; index < profile->metrics.count; index++) {
        const struct metric *metric = profile->metrics.items[index];
        uint64_t *seen = &heat->seen_rows.items[index];
        for (size_t row = MAX(*seen, metric->dropped_rows) - metric->dropped_rows; row < metric->row_count; row++)
            heat->samples_by_stack.items[metric->stacks[row]] += metric_row_samples(metric, row);
        *seen = metric->dropped_rows + metric->row_count;
    }
}

/* Fills `self` and `below` for each location. Recursion counts more than once, which a ranking can bear. */
static uint64_t heat_by_location(const struct profile *profile, const struct code_heat *heat,
                                 struct location_heat *locations)
{
    size_t count = MIN(heat->samples_by_stack.count, profile->stacks.count);
    AUTO_FREE uint64_t *below = memory_new_array(uint64_t, count + 1);
    for (size_t id = count; id-- > 1;) {
        const struct stack *stack = &profile->stacks.items[id];
        locations[stack->location].self += heat->samples_by_stack.items[id];
        locations[stack->location].below += below[id];
        below[stack->parent] += below[id] + heat->samples_by_stack.items[id];
    }
    return below[0];
}

struct hot_function {
    uint64_t heat;
    function_id function;
    location_id location; /* any one in it */
};

static int compare_functions(const void *left, const void *right)
{
    const struct hot_function *a = left, *b = right;
    return a->heat != b->heat ? COMPARE(b->heat, a->heat) : COMPARE(a->function, b->function);
}

typedef VECTOR(struct hot_function) hot_function_vector;

/* The functions that own machine code, hottest first. */
static void rank_functions(const struct profile *profile, const struct location_heat *heat, hot_function_vector *ranked)
{
    vector_resize(ranked, profile->functions.count);
    for (location_id id = 1; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        uint32_t kind = profile->modules.items[location->module].kind;
        if (!location->symbol || !location->address || (kind != MODULE_USER && kind != MODULE_SYSTEM))
            continue;
        const struct symbol *symbol = &profile->symbols.items[location->symbol];
        while (symbol->inlined_into)
            symbol = &profile->symbols.items[symbol->inlined_into];
        struct hot_function *entry = &ranked->items[symbol->function];
        entry->heat += heat[id].self * CALLER_DISCOUNT + (kind == MODULE_USER ? heat[id].below : 0);
        entry->function = symbol->function;
        entry->location = id;
    }
    size_t kept = 0;
    vector_for_each (entry, ranked)
        if (entry->heat)
            ranked->items[kept++] = *entry;
    ranked->count = kept;
    vector_sort(ranked, compare_functions);
}

static void embed_machine_code(struct profile *profile, const struct location_heat *heat, uint64_t samples,
                               struct binary_finder binaries)
{
    CLEANUP(vector_deinit) hot_function_vector ranked = {0};
    rank_functions(profile, heat, &ranked);
    CLEANUP(instruction_decoder_destroy_at) struct instruction_decoder *decoder = NULL;
    if (ranked.count)
        error_destroy(
            instruction_decoder_create(profile_text(profile, profile->run.architecture), SYNTAX_NONE, &decoder));
    CLEANUP(code_extraction_deinit)
    struct code_extraction extraction = {.profile = profile, .decoder = decoder};

    uint64_t whole = samples * CALLER_DISCOUNT;
    size_t used = 0;
    for (size_t rank = 0; rank < MIN(ranked.count, (size_t)MAX_FUNCTIONS) && used < CODE_BUDGET; rank++) {
        struct hot_function hot = ranked.items[rank];
        if (hot.heat < whole / SMALLEST_SHARE)
            break;
        size_t limit = CODE_BUDGET - used;
        if (hot.heat < whole / LARGE_SHARE)
            limit = MIN(limit, (size_t)ORDINARY_FUNCTION);
        struct location location = profile->locations.items[hot.location];
        struct module_binary binary;
        if (binaries.find(binaries.context, location.module, &binary))
            used += code_extract(&extraction, binary, location.module, hot.function, location.address, limit);
    }
}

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

static int compare_excerpts(const void *left, const void *right)
{
    const struct excerpt *a = left, *b = right;
    return a->heat != b->heat ? COMPARE(b->heat, a->heat) : COMPARE(a->function, b->function);
}

/* NULL once too many are open, and for one that is embedded already. */
static struct source_file *open_file(struct source_embedding *state, const struct excerpt *excerpt)
{
    vector_for_each (file, &state->files)
        if (file->path == excerpt->file)
            return file;
    vector_for_each (source, &state->profile->sources)
        if (source->path == excerpt->file)
            return NULL;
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

/* The lines of the hottest functions, not whole files. */
static void embed_source(struct profile *profile, const struct location_heat *heat,
                         const struct code_embedding_options *options)
{
    struct source_embedding state = {.profile = profile, .options = options};
    find_excerpts(&state, heat);
    vector_sort(&state.excerpts, compare_excerpts);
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

void code_embed(struct profile *profile, const struct code_heat *heat, const struct code_embedding_options *options)
{
    AUTO_FREE struct location_heat *locations = memory_new_array(struct location_heat, profile->locations.count);
    uint64_t samples = heat_by_location(profile, heat, locations);
    embed_machine_code(profile, locations, samples, options->binaries);
    if (options->source_access)
        embed_source(profile, locations, options);
}

void code_embed_source(struct profile *profile, const struct code_heat *heat,
                       const struct code_embedding_options *options)
{
    AUTO_FREE struct location_heat *locations = memory_new_array(struct location_heat, profile->locations.count);
    heat_by_location(profile, heat, locations);
    embed_source(profile, locations, options);
}

#include "embed/code_embedding.h"

#include "embed/source_embedding.h"

enum {
    CODE_BUDGET = 144 << 10,      /* before compression, which about halves it */
    ORDINARY_FUNCTION = 12 << 10, /* a larger function needs LARGE_SHARE of the heat */
    LARGE_SHARE = 25,             /* one part in this many */
    SMALLEST_SHARE = 1000,
    CALLER_DISCOUNT = 8, /* the user's own callers count too, by this part of what runs below them */
    MAX_FUNCTIONS = 300,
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

static int compare_heat(const void *left, const void *right)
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
    vector_sort(ranked, compare_heat);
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

void code_embed(struct profile *profile, const struct code_heat *heat, const struct code_embedding_options *options)
{
    AUTO_FREE struct location_heat *locations = memory_new_array(struct location_heat, profile->locations.count);
    uint64_t samples = heat_by_location(profile, heat, locations);
    embed_machine_code(profile, locations, samples, options->binaries);
    if (options->source_access)
        source_embed(profile, locations, options);
}

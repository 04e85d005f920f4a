#include "query/annotate/annotation_state.h"

#include "base/u64_map.h"

/* A site, in the order of the listing. A block is one function's lines in one file. */
struct placed_site {
    uint64_t block_heat;
    function_id function;
    string_id file;
    uint32_t line;
    struct annotation_site *site;
};

static int compare_places(const void *left, const void *right)
{
    const struct placed_site *a = left, *b = right;
    if (a->block_heat != b->block_heat)
        return COMPARE(b->block_heat, a->block_heat);
    if (a->function != b->function || a->file != b->file)
        return COMPARE(pack_ids(a->function, a->file), pack_ids(b->function, b->file));
    return COMPARE(a->line - 1, b->line - 1); /* the unknown line comes last */
}

struct block {
    struct annotation_state *state;
    struct annotation_row heading;
    const struct source_lines *text; /* or NULL */
    struct line_range extent;        /* of the function, within `text` */
    uint32_t last_line;              /* that has a row, or 0 */
};

static uint32_t add_line(struct block *block, uint32_t line)
{
    if (block->last_line && line != block->last_line + 1 && block->text)
        annotation_add_row(block->state, (struct annotation_row){.kind = ANNOTATION_GAP});
    block->last_line = line;
    return annotation_add_row(block->state,
                              (struct annotation_row){
                                  .kind = ANNOTATION_LINE,
                                  .function = block->heading.function,
                                  .file = block->heading.file,
                                  .line = line,
                                  .text = block->text ? source_lines_get(block->text, line) : (struct slice){0},
                              });
}

/* Adds the function's lines that come before `line` and have no row yet; all that are left if `line` is 0. */
static void add_lines_before(struct block *block, uint32_t line)
{
    if (!block->text)
        return;
    uint32_t last = MIN(block->extent.last, line - 1);
    while (block->last_line < last)
        add_line(block, MAX(block->last_line + 1, block->extent.first));
}

static void find_text(struct block *block, const struct placed_site *sites, size_t count)
{
    struct line_range known = {sites[0].line, sites[0].line};
    for (size_t index = 0; index < count; index++)
        known.last = MAX(known.last, sites[index].line);
    const struct source *source = annotation_find_source(block->state, block->heading.file, known, &block->text);
    if (!source)
        return;
    const struct function *function = &block->state->query->profile->functions.items[block->heading.function];
    if (function->file == block->heading.file && function->line && function->line < known.first)
        known.first = function->line;
    known.first = MAX(known.first, block->text->first);
    block->extent = source_lines_function(block->text, known);
    block->heading.outdated = source->outdated;
}

static void add_block(struct annotation_state *state, const struct placed_site *sites, size_t count)
{
    const struct function *function = &state->query->profile->functions.items[sites->function];
    struct block block = {
        .state = state,
        .heading = {.kind = ANNOTATION_HEADING,
                    .function = sites->function,
                    .module = function->module,
                    .file = sites->file,
                    .line = function->file == sites->file ? function->line : 0},
    };
    find_text(&block, sites, count);
    uint32_t heading_row = annotation_add_row(state, block.heading), line_row = 0;
    for (size_t index = 0; index < count; index++) {
        uint32_t line = sites[index].line;
        if (!index || line != sites[index - 1].line) {
            if (!line || line > block.extent.first)
                add_lines_before(&block, line);
            line_row = add_line(&block, line);
        }
        sites[index].site->heading_row = heading_row;
        sites[index].site->line_row = line_row;
    }
    if (block.last_line)
        add_lines_before(&block, 0);
}

void annotation_lay_out_source(struct annotation_state *state)
{
    const struct query *query = state->query;
    CLEANUP(vector_deinit) VECTOR(struct placed_site) placed = {0};
    CLEANUP(u64_map_deinit) struct u64_map block_heat = {0};
    vector_for_each (site, &state->sites) {
        const struct symbol *symbol = engine_frame_symbol(query->engine, site->frame);
        function_id function = query->state->frame_keys[site->frame];
        string_id file = symbol->file ? symbol->file : query->profile->functions.items[function].file;
        vector_push(&placed, (struct placed_site){0, function, file, symbol->line, site});
        u64_map_insert(&block_heat, pack_ids(function, file))->value += site->heat;
    }
    vector_for_each (place, &placed)
        place->block_heat = u64_map_insert(&block_heat, pack_ids(place->function, place->file))->value;
    vector_sort(&placed, compare_places);

    for (size_t start = 0, end = 0; start < placed.count; start = end) {
        const struct placed_site *first = &placed.items[start];
        while (end < placed.count && placed.items[end].function == first->function &&
               placed.items[end].file == first->file)
            end++;
        add_block(state, first, end - start);
    }
}

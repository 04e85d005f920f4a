/* An annotation is made in four steps. The frames of the annotated functions that have a cost become sites. A layout,
 * of source or of assembly, makes the rows and tells each site which of them are its own. The trie's nodes are then
 * summed into those rows, and last the rows far from any cost are left out. */
#include "query/annotate/annotation.h"

#include "base/u64_map.h"
#include "query/annotate/source_lines.h"
#include "query/trees/costs.h"

/* A frame of the annotated functions that has cost. A layout sets the rows that its cost goes to. */
struct annotation_site {
    uint32_t frame;
    uint64_t heat;                                   /* for ordering blocks */
    uint32_t heading_row, line_row, instruction_row; /* the last two are 0 if there is none */
};

struct annotator {
    const struct query *query;
    const struct function_set *functions;
    struct annotation *annotation;
    VECTOR(struct annotation_site) sites;
    struct source_lines *sources; /* for each of the profile's, split when first needed */
};

static uint32_t add_row(struct annotator *annotator, struct annotation_row row)
{
    vector_push(&annotator->annotation->rows, row);
    return (uint32_t)annotator->annotation->rows.count - 1;
}

/* The first of the profile's sources that holds all of `lines`, else the first that holds the last, else NULL. */
static const struct source *find_source(struct annotator *annotator, string_id file, struct line_range lines,
                                        const struct source_lines **text)
{
    const struct profile *profile = annotator->query->profile;
    const struct source *found = NULL;
    for (size_t index = 0; file && index < profile->sources.count; index++) {
        const struct source *source = &profile->sources.items[index];
        struct source_lines *held = &annotator->sources[index];
        if (source->path != file)
            continue;
        if (!held->first)
            source_lines_init(held, profile_slice(profile, source->text), source->first_line);
        bool holds_all = source_lines_get(held, lines.first).data;
        if (!source_lines_get(held, lines.last).data || (found && !holds_all))
            continue;
        found = source;
        *text = held;
        if (holds_all)
            break;
    }
    return found;
}

/* Lists the nodes of the annotated functions, and a site for each of their frames. */
static void find_sites(struct annotator *annotator, u32_vector *nodes)
{
    const struct query *query = annotator->query;
    const struct stack_trie *trie = &query->trie;
    AUTO_FREE uint64_t *heat = memory_new_array(uint64_t, query->frames->count);
    for (uint32_t node = 1; node < trie->count; node++) {
        uint32_t frame = trie->frames[node];
        if (!function_set_has(annotator->functions, query->trie.keys[frame]))
            continue;
        struct weight total = stack_trie_total(trie, node);
        if (weight_is_zero(total) && weight_is_zero(stack_trie_self(trie, node)))
            continue;
        vector_push(nodes, node);
        heat[frame] += MAX((uint64_t)llabs(total.value), 1);
    }
    for (uint32_t frame = 0; frame < query->frames->count; frame++)
        if (heat[frame])
            vector_push(&annotator->sites, (struct annotation_site){frame, heat[frame]});
}

/* The layout of source. */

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
    int order = COMPARE(b->block_heat, a->block_heat) ?: COMPARE(a->function, b->function) ?: COMPARE(a->file, b->file);
    return order ?: COMPARE(a->line - 1, b->line - 1); /* the unknown line comes last */
}

struct source_block {
    struct annotator *annotator;
    struct annotation_row heading;
    const struct source_lines *text; /* or NULL */
    struct line_range extent;        /* of the function, within `text` */
    uint32_t last_line;              /* that has a row, or 0 */
};

static uint32_t add_line(struct source_block *block, uint32_t line)
{
    if (block->last_line && line != block->last_line + 1 && block->text)
        add_row(block->annotator, (struct annotation_row){.kind = ANNOTATION_GAP});
    block->last_line = line;
    return add_row(block->annotator, (struct annotation_row){
                                         .kind = ANNOTATION_LINE,
                                         .function = block->heading.function,
                                         .file = block->heading.file,
                                         .line = line,
                                         .text = block->text ? source_lines_get(block->text, line) : (struct slice){0},
                                     });
}

/* Adds the function's lines that come before `line` and have no row yet; all that are left if `line` is 0. */
static void add_lines_before(struct source_block *block, uint32_t line)
{
    if (!block->text)
        return;
    uint32_t last = MIN(block->extent.last, line - 1);
    while (block->last_line < last)
        add_line(block, MAX(block->last_line + 1, block->extent.first));
}

static void find_text(struct source_block *block, const struct placed_site *sites, size_t count)
{
    struct line_range known = {sites[0].line, sites[0].line};
    for (size_t index = 0; index < count; index++)
        known.last = MAX(known.last, sites[index].line);
    const struct source *source = find_source(block->annotator, block->heading.file, known, &block->text);
    if (!source)
        return;
    const struct function *function = &block->annotator->query->profile->functions.items[block->heading.function];
    if (function->file == block->heading.file && function->line && function->line < known.first)
        known.first = function->line;
    known.first = MAX(known.first, block->text->first);
    block->extent = source_lines_function(block->text, known);
    block->heading.outdated = source->outdated;
}

static void add_block(struct annotator *annotator, const struct placed_site *sites, size_t count)
{
    const struct function *function = &annotator->query->profile->functions.items[sites->function];
    struct source_block block = {
        .annotator = annotator,
        .heading = {.kind = ANNOTATION_HEADING,
                    .function = sites->function,
                    .module = function->module,
                    .file = sites->file,
                    .line = function->file == sites->file ? function->line : 0},
    };
    find_text(&block, sites, count);
    uint32_t heading_row = add_row(annotator, block.heading), line_row = 0;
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

static void lay_out_source(struct annotator *annotator)
{
    const struct query *query = annotator->query;
    CLEANUP(vector_deinit) VECTOR(struct placed_site) placed = {0};
    CLEANUP(u64_map_deinit) struct u64_map block_heat = {0};
    vector_for_each (site, &annotator->sites) {
        const struct symbol *symbol = frame_symbol(query->frames, site->frame);
        function_id function = query->trie.keys[site->frame];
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
        add_block(annotator, first, end - start);
    }
}

/* The layout of assembly. */

enum { MAX_INSTRUCTION_SIZE = 16 };

/* One instruction of the listing, or one sampled address whose code is not at hand. */
struct assembly_item {
    uint64_t block_heat, address;
    module_id module;
    function_id owner; /* with `module`, the block */
    symbol_id symbol;
    const struct instruction *instruction; /* or NULL */
};

struct assembly {
    struct annotator *annotator;
    const struct profile *profile;
    VECTOR(struct assembly_item) items;
    struct u64_map sites;      /* by place: the innermost annotation_site there */
    struct u64_map covered;    /* the places of sites that lie in an instruction */
    struct u64_map owners;     /* by module and an instruction's function: a site in its code */
    struct u64_map block_heat; /* by module and owner */
    struct u64_map rows;       /* by place: the row of an instruction's first byte, or of a site */
};

static uint64_t place_of(module_id module, uint64_t address)
{
    return hash_combine(hash_u64(module), address);
}

static const struct location *site_location(const struct assembly *assembly, const struct annotation_site *site)
{
    return frame_location(assembly->annotator->query->frames, site->frame);
}

static function_id site_owner(const struct assembly *assembly, const struct annotation_site *site)
{
    const struct symbol *symbol = frame_symbol(assembly->annotator->query->frames, site->frame);
    while (symbol->inlined_into)
        symbol = &assembly->profile->symbols.items[symbol->inlined_into];
    return query_function_id(assembly->annotator->query, symbol->function);
}

/* Imported frames may have no address: then each symbol gets a row. */
static uint64_t site_place(const struct assembly *assembly, const struct annotation_site *site)
{
    const struct location *location = site_location(assembly, site);
    return place_of(location->module, location->address ? location->address : ~(uint64_t)location->symbol);
}

/* Loading code may have added functions since the engine was made. Those have no samples. */
static function_id known_function(const struct query *query, function_id function)
{
    return function < query->functions->count ? query_function_id(query, function) : 0;
}

/* The innermost link of a chain that is in the annotated functions, or NULL; `callee` is the call inlined into it. */
static const struct symbol *own_link(const struct assembly *assembly, symbol_id id, function_id *callee)
{
    for (*callee = 0; id; id = assembly->profile->symbols.items[id].inlined_into) {
        function_id function =
            known_function(assembly->annotator->query, assembly->profile->symbols.items[id].function);
        if (function && function_set_has(assembly->annotator->functions, function))
            return &assembly->profile->symbols.items[id];
        *callee = function;
    }
    *callee = 0;
    return NULL;
}

/* A site at any byte of the instruction, since a caller's address is the last. */
static struct annotation_site *cover_sites(struct assembly *assembly, const struct instruction *instruction)
{
    struct annotation_site *site = NULL;
    for (uint32_t offset = 0; offset < MIN(instruction->size, (uint32_t)MAX_INSTRUCTION_SIZE); offset++) {
        uint64_t place = place_of(instruction->module, instruction->address + offset);
        const struct u64_entry *entry = u64_map_find(&assembly->sites, place);
        if (entry) {
            site = entry->pointer;
            u64_map_insert(&assembly->covered, place);
        }
    }
    return site;
}

static void list_instructions(struct assembly *assembly)
{
    const struct profile *profile = assembly->profile;
    vector_for_each (instruction, &profile->instructions) {
        struct annotation_site *site = cover_sites(assembly, instruction);
        if (site)
            u64_map_insert(&assembly->owners, pack_ids(instruction->module, instruction->function))->pointer = site;
    }
    vector_for_each (instruction, &profile->instructions) {
        const struct u64_entry *owned =
            u64_map_find(&assembly->owners, pack_ids(instruction->module, instruction->function));
        if (!owned)
            continue;
        const struct annotation_site *site = cover_sites(assembly, instruction);
        struct assembly_item item = {.address = instruction->address,
                                     .module = instruction->module,
                                     .owner = site_owner(assembly, owned->pointer),
                                     .symbol = site ? site_location(assembly, site)->symbol : instruction->symbol,
                                     .instruction = instruction};
        function_id callee;
        if (site || function_set_has(assembly->annotator->functions, item.owner) ||
            own_link(assembly, item.symbol, &callee))
            vector_push(&assembly->items, item);
    }
}

static int compare_items(const void *left, const void *right)
{
    const struct assembly_item *a = left, *b = right;
    int order = COMPARE(b->block_heat, a->block_heat) ?: COMPARE(a->module, b->module) ?: COMPARE(a->owner, b->owner);
    return order ?: COMPARE(a->address, b->address) ?: COMPARE(a->symbol, b->symbol);
}

static void list_items(struct assembly *assembly)
{
    vector_for_each (site, &assembly->annotator->sites) {
        u64_map_insert(&assembly->sites, site_place(assembly, site))->pointer = site;
        uint64_t block = pack_ids(site_location(assembly, site)->module, site_owner(assembly, site));
        u64_map_insert(&assembly->block_heat, block)->value += site->heat;
    }
    list_instructions(assembly);
    u64_map_for_each (entry, &assembly->sites) {
        const struct location *location = site_location(assembly, entry->pointer);
        if (!u64_map_find(&assembly->covered, entry->key))
            vector_push(&assembly->items,
                        (struct assembly_item){0, location->address, location->module,
                                               site_owner(assembly, entry->pointer), location->symbol});
    }
    vector_for_each (item, &assembly->items)
        item->block_heat = u64_map_insert(&assembly->block_heat, pack_ids(item->module, item->owner))->value;
    vector_sort(&assembly->items, compare_items);
}

static void add_line_row(struct assembly *assembly, const struct symbol *link)
{
    struct annotation_row row = {.kind = ANNOTATION_LINE, .file = link->file, .line = link->line};
    row.function = known_function(assembly->annotator->query, link->function);
    const struct source_lines *text;
    if (find_source(assembly->annotator, row.file, (struct line_range){row.line, row.line}, &text))
        row.text = source_lines_get(text, row.line);
    add_row(assembly->annotator, row);
}

static void add_instruction_row(struct assembly *assembly, const struct assembly_item *item, struct annotation_row row)
{
    const struct instruction *instruction = item->instruction;
    if (instruction) {
        row.text = profile_slice(assembly->profile, instruction->text);
        row.target = instruction->target;
        row.target_name = instruction->target_name;
    }
    uint32_t index = add_row(assembly->annotator, row);
    uint32_t size = instruction ? MIN(instruction->size, (uint32_t)MAX_INSTRUCTION_SIZE) : 1;
    for (uint32_t offset = 0; offset < size; offset++) {
        uint64_t address = item->address ? item->address + offset : ~(uint64_t)item->symbol;
        u64_map_insert(&assembly->rows, place_of(item->module, address))->value = index;
    }
}

static void add_rows(struct assembly *assembly)
{
    struct symbol shown = {0}; /* the line that the last instruction is under */
    const struct assembly_item *previous = NULL;
    vector_for_each (item, &assembly->items) {
        struct annotation_row row = {.kind = ANNOTATION_HEADING, .function = item->owner, .module = item->module};
        if (!previous || previous->module != item->module || previous->owner != item->owner) {
            add_row(assembly->annotator, row);
            shown = (struct symbol){0};
        } else if (previous->instruction && previous->address + previous->instruction->size != item->address) {
            add_row(assembly->annotator, (struct annotation_row){.kind = ANNOTATION_GAP});
        }
        const struct symbol *link = own_link(assembly, item->symbol, &row.callee), no_line = {0};
        if (!link || !link->line)
            link = &no_line;
        if (link->file != shown.file || link->line != shown.line)
            add_line_row(assembly, link);
        shown = *link;
        row.kind = ANNOTATION_INSTRUCTION;
        row.callee_inlined = row.callee;
        row.address = item->address;
        row.file = link->file;
        row.line = link->line;
        add_instruction_row(assembly, item, row);
        previous = item;
    }
}

/* Points jumps at their targets, and sites at their rows. */
static void link_rows(struct assembly *assembly)
{
    struct annotation_row *rows = assembly->annotator->annotation->rows.items;
    size_t count = assembly->annotator->annotation->rows.count;
    AUTO_FREE struct annotation_site *above = memory_new_array(struct annotation_site, count);
    struct annotation_site current = {0};
    for (uint32_t index = 0; index < count; index++) {
        struct annotation_row *row = &rows[index];
        if (row->kind == ANNOTATION_HEADING)
            current = (struct annotation_site){.heading_row = index};
        else if (row->kind == ANNOTATION_LINE)
            current.line_row = index;
        above[index] = current;
        const struct u64_entry *target =
            row->target ? u64_map_find(&assembly->rows, place_of(row->module, row->target)) : NULL;
        if (target && rows[target->value].address == row->target) {
            row->target_row = (uint32_t)target->value;
            rows[row->target_row].is_jump_target = true;
        }
    }
    vector_for_each (site, &assembly->annotator->sites) {
        site->instruction_row = (uint32_t)u64_map_insert(&assembly->rows, site_place(assembly, site))->value;
        site->heading_row = above[site->instruction_row].heading_row;
        site->line_row = above[site->instruction_row].line_row;
    }
}

static void lay_out_assembly(struct annotator *annotator)
{
    struct assembly assembly = {.annotator = annotator, .profile = annotator->query->profile};
    list_items(&assembly);
    add_rows(&assembly);
    link_rows(&assembly);
    vector_deinit(&assembly.items);
    u64_map_deinit(&assembly.sites);
    u64_map_deinit(&assembly.covered);
    u64_map_deinit(&assembly.owners);
    u64_map_deinit(&assembly.block_heat);
    u64_map_deinit(&assembly.rows);
}

/* Leaving rows out. */

/* A gap takes a row itself, so it stands for at least this many. */
enum { SMALLEST_GAP = 3 };

/* Marks what to keep of one block's rows of kind `unit`, which are at `indexes`. */
static void keep_near_costs(const struct annotation_row *rows, const u32_vector *indexes, size_t context, bool *keep)
{
    size_t kept_until = 0;
    for (size_t at = 0; at < indexes->count; at++) {
        const struct annotation_row *row = &rows[indexes->items[at]];
        bool is_declaration = at == 0 && row->kind == ANNOTATION_LINE;
        if (!annotation_row_has_cost(row) && !is_declaration)
            continue;
        size_t reach = annotation_row_has_cost(row) ? context : 0;
        size_t start = at - MIN(at, reach), end = at + 1 + MIN(reach, indexes->count - at - 1);
        if (start < kept_until + SMALLEST_GAP)
            start = kept_until;
        if (indexes->count - end < SMALLEST_GAP)
            end = indexes->count;
        for (kept_until = MAX(kept_until, end); start < end; start++)
            keep[indexes->items[start]] = true;
    }
}

static void choose_rows(const struct annotation *annotation, enum annotation_row_kind unit, size_t context, bool *keep)
{
    const struct annotation_row *rows = annotation->rows.items;
    CLEANUP(vector_deinit) u32_vector indexes = {0};
    for (uint32_t index = 0; index < annotation->rows.count; index++) {
        keep[index] = rows[index].kind == ANNOTATION_HEADING;
        if (rows[index].kind == unit)
            vector_push(&indexes, index);
        if (index + 1 == annotation->rows.count || rows[index + 1].kind == ANNOTATION_HEADING) {
            keep_near_costs(rows, &indexes, context, keep);
            indexes.count = 0;
        }
    }
    uint32_t line_row = 0;
    for (uint32_t index = 0; index < annotation->rows.count; index++) {
        if (rows[index].kind == ANNOTATION_HEADING || rows[index].kind == ANNOTATION_LINE)
            line_row = index;
        keep[line_row] |= keep[index];
    }
}

/* Leaves out the rows of kind `unit` that are more than `context` away from any with a cost. */
static void elide(struct annotation *annotation, enum annotation_row_kind unit, size_t context)
{
    struct annotation_row *rows = annotation->rows.items;
    AUTO_FREE bool *keep = memory_new_array(bool, annotation->rows.count);
    AUTO_FREE uint32_t *new_index = memory_new_array(uint32_t, annotation->rows.count);
    choose_rows(annotation, unit, context, keep);
    uint32_t count = 0;
    for (size_t index = 0; index < annotation->rows.count; index++) {
        if (keep[index]) {
            new_index[index] = count;
            rows[count++] = rows[index];
        } else if (rows[count - 1].kind != ANNOTATION_GAP) {
            rows[count++] = (struct annotation_row){.kind = ANNOTATION_GAP};
        }
    }
    annotation->rows.count = count;
    vector_for_each (row, &annotation->rows)
        row->target_row = new_index[row->target_row];
}

/* The costs of rows. */

struct row_tally {
    const struct query *query;
    struct annotation_row *rows;
    struct node_sum *sums; /* for each row */
    uint64_t *callee_cost; /* for each row */
    struct u64_map calls;  /* the cost by row and callee */
};

static void tally_node(struct row_tally *tally, uint32_t node, uint32_t index)
{
    const struct stack_trie *trie = &tally->query->trie;
    struct annotation_row *row = &tally->rows[index];
    if (!node_sum_add(&tally->sums[index], trie, node))
        return;
    for (uint32_t child = node + 1; row->kind != ANNOTATION_HEADING && child < trie->ends[node];
         child = trie->ends[child]) {
        function_id callee = stack_trie_function(trie, child);
        struct u64_entry *call = u64_map_insert(&tally->calls, pack_ids(index, callee));
        call->value += (uint64_t)llabs(stack_trie_total(trie, child).value);
        if (call->value > tally->callee_cost[index]) {
            tally->callee_cost[index] = call->value;
            row->callee = callee;
            row->callee_inlined = tally->query->frames->inlined[trie->frames[child]];
        }
    }
}

static void tally_rows(struct annotator *annotator, const u32_vector *nodes)
{
    const struct query *query = annotator->query;
    size_t row_count = annotator->annotation->rows.count;
    AUTO_FREE uint32_t *site_of_frame = memory_new_array(uint32_t, query->frames->count);
    for (uint32_t index = 0; index < annotator->sites.count; index++)
        site_of_frame[annotator->sites.items[index].frame] = index;
    AUTO_FREE struct node_sum *sums = memory_new_array(struct node_sum, row_count);
    AUTO_FREE uint64_t *callee_cost = memory_new_array(uint64_t, row_count);
    struct row_tally tally = {query, annotator->annotation->rows.items, sums, callee_cost};
    vector_for_each (node, nodes) {
        const struct annotation_site *site = &annotator->sites.items[site_of_frame[query->trie.frames[*node]]];
        tally_node(&tally, *node, site->heading_row);
        if (site->line_row)
            tally_node(&tally, *node, site->line_row);
        if (site->instruction_row)
            tally_node(&tally, *node, site->instruction_row);
    }
    u64_map_deinit(&tally.calls);
    for (size_t index = 0; index < row_count; index++) {
        struct annotation_row *row = &tally.rows[index];
        row->self = sums[index].self.value;
        row->total = sums[index].total.value;
        row->total_samples = sums[index].total.samples;
    }
}

void annotation_init(struct annotation *annotation, const struct query *query, const struct function_set *functions,
                     struct annotation_options options)
{
    struct cost cost = query_set_cost(query, functions);
    *annotation = (struct annotation){cost.self, cost.total, cost.total_samples};
    struct annotator annotator = {.query = query, .functions = functions, .annotation = annotation};
    annotator.sources = memory_new_array(struct source_lines, query->profile->sources.count);
    CLEANUP(vector_deinit) u32_vector nodes = {0};
    find_sites(&annotator, &nodes);

    enum annotation_row_kind unit = options.layout == ANNOTATE_SOURCE ? ANNOTATION_LINE : ANNOTATION_INSTRUCTION;
    if (options.layout == ANNOTATE_SOURCE)
        lay_out_source(&annotator);
    else
        lay_out_assembly(&annotator);
    tally_rows(&annotator, &nodes);
    if (options.context != ANNOTATE_WHOLE)
        elide(annotation, unit, (size_t)options.context);
    vector_for_each (row, &annotation->rows)
        annotation->has_text |= row->kind == unit && row->text.data;

    for (size_t index = 0; index < query->profile->sources.count; index++)
        source_lines_deinit(&annotator.sources[index]);
    memory_free(annotator.sources);
    vector_deinit(&annotator.sites);
}

void annotation_deinit(struct annotation *annotation)
{
    vector_deinit(&annotation->rows);
}

bool annotation_has_lines(const struct annotation *annotation)
{
    vector_for_each (row, &annotation->rows)
        if (row->kind == ANNOTATION_LINE && row->line)
            return true;
    return false;
}

#include "query/annotate/annotation_state.h"

#include "base/u64_map.h"

enum { MAX_INSTRUCTION_SIZE = 16 };

/* One instruction of the listing, or one sampled address whose code is not at hand. */
struct item {
    uint64_t block_heat, address;
    module_id module;
    function_id owner; /* with `module`, the block */
    symbol_id symbol;
    const struct instruction *instruction; /* or NULL */
};

struct assembly {
    struct annotation_state *state;
    const struct profile *profile;
    VECTOR(struct item) items;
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
    return engine_frame_location(assembly->state->query->engine, site->frame);
}

static function_id site_owner(const struct assembly *assembly, const struct annotation_site *site)
{
    const struct symbol *symbol = engine_frame_symbol(assembly->state->query->engine, site->frame);
    while (symbol->inlined_into)
        symbol = &assembly->profile->symbols.items[symbol->inlined_into];
    return query_function_id(assembly->state->query, symbol->function);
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
    return function < query->engine->names.count ? query_function_id(query, function) : 0;
}

/* The innermost link of a chain that is in the annotated functions, or NULL; `callee` is the call inlined into it. */
static const struct symbol *own_link(const struct assembly *assembly, symbol_id id, function_id *callee)
{
    for (*callee = 0; id; id = assembly->profile->symbols.items[id].inlined_into) {
        function_id function = known_function(assembly->state->query, assembly->profile->symbols.items[id].function);
        if (function && function_set_has(assembly->state->functions, function))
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
        struct item item = {.address = instruction->address,
                            .module = instruction->module,
                            .owner = site_owner(assembly, owned->pointer),
                            .symbol = site ? site_location(assembly, site)->symbol : instruction->symbol,
                            .instruction = instruction};
        function_id callee;
        if (site || function_set_has(assembly->state->functions, item.owner) ||
            own_link(assembly, item.symbol, &callee))
            vector_push(&assembly->items, item);
    }
}

static int compare_items(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    if (a->block_heat != b->block_heat)
        return COMPARE(b->block_heat, a->block_heat);
    if (a->module != b->module || a->owner != b->owner)
        return COMPARE(pack_ids(a->module, a->owner), pack_ids(b->module, b->owner));
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->symbol, b->symbol);
}

static void list_items(struct assembly *assembly)
{
    vector_for_each (site, &assembly->state->sites) {
        u64_map_insert(&assembly->sites, site_place(assembly, site))->pointer = site;
        uint64_t block = pack_ids(site_location(assembly, site)->module, site_owner(assembly, site));
        u64_map_insert(&assembly->block_heat, block)->value += site->heat;
    }
    list_instructions(assembly);
    u64_map_for_each (entry, &assembly->sites) {
        const struct location *location = site_location(assembly, entry->pointer);
        if (!u64_map_find(&assembly->covered, entry->key))
            vector_push(&assembly->items, (struct item){0, location->address, location->module,
                                                        site_owner(assembly, entry->pointer), location->symbol});
    }
    vector_for_each (item, &assembly->items)
        item->block_heat = u64_map_insert(&assembly->block_heat, pack_ids(item->module, item->owner))->value;
    vector_sort(&assembly->items, compare_items);
}

static void add_line_row(struct assembly *assembly, const struct symbol *link)
{
    struct annotation_row row = {.kind = ANNOTATION_LINE, .file = link->file, .line = link->line};
    row.function = known_function(assembly->state->query, link->function);
    const struct source_lines *text;
    if (annotation_find_source(assembly->state, row.file, (struct line_range){row.line, row.line}, &text))
        row.text = source_lines_get(text, row.line);
    annotation_add_row(assembly->state, row);
}

static void add_instruction_row(struct assembly *assembly, const struct item *item, struct annotation_row row)
{
    const struct instruction *instruction = item->instruction;
    if (instruction) {
        row.text = profile_slice(assembly->profile, instruction->text);
        row.target = instruction->target;
        row.target_name = instruction->target_name;
    }
    uint32_t index = annotation_add_row(assembly->state, row);
    uint32_t size = instruction ? MIN(instruction->size, (uint32_t)MAX_INSTRUCTION_SIZE) : 1;
    for (uint32_t offset = 0; offset < size; offset++) {
        uint64_t address = item->address ? item->address + offset : ~(uint64_t)item->symbol;
        u64_map_insert(&assembly->rows, place_of(item->module, address))->value = index;
    }
}

static void add_rows(struct assembly *assembly)
{
    struct symbol shown = {0}; /* the line that the last instruction is under */
    const struct item *previous = NULL;
    vector_for_each (item, &assembly->items) {
        struct annotation_row row = {.kind = ANNOTATION_HEADING, .function = item->owner, .module = item->module};
        if (!previous || previous->module != item->module || previous->owner != item->owner) {
            annotation_add_row(assembly->state, row);
            shown = (struct symbol){0};
        } else if (previous->instruction && previous->address + previous->instruction->size != item->address) {
            annotation_add_row(assembly->state, (struct annotation_row){.kind = ANNOTATION_GAP});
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
    struct annotation_row *rows = assembly->state->annotation->rows.items;
    size_t count = assembly->state->annotation->rows.count;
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
    vector_for_each (site, &assembly->state->sites) {
        site->instruction_row = (uint32_t)u64_map_insert(&assembly->rows, site_place(assembly, site))->value;
        site->heading_row = above[site->instruction_row].heading_row;
        site->line_row = above[site->instruction_row].line_row;
    }
}

void annotation_lay_out_assembly(struct annotation_state *state)
{
    struct assembly assembly = {.state = state, .profile = state->query->profile};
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

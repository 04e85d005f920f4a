#include "binary/symbols/symbolizer.h"

#include <elf.h>

#include "binary/names/demangle.h"
#include "binary/symbols/symbolizer_state.h"
#include "unwind/cfi.h"

struct symbolizer *symbolizer_create(struct elf_image *image, const struct debug_search *search, int root_fd)
{
    static const struct debug_search default_search;
    struct symbolizer *symbolizer = memory_new(struct symbolizer);
    symbolizer->image = elf_image_retain(image);
    symbolizer->context =
        (struct debug_context){search ? search : &default_search, root_fd, elf_image_facts(image)->path};
    name_store_init(&symbolizer->store);
    return symbolizer;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    dwarf_destroy(symbolizer->dwarf);
    if (symbolizer->cfi)
        cfi_table_destroy(symbolizer->cfi);
    symbol_table_deinit(&symbolizer->symbols);
    u64_map_deinit(&symbolizer->by_symbol);
    u64_map_deinit(&symbolizer->by_start);
    u64_map_deinit(&symbolizer->by_entry);
    vector_deinit(&symbolizer->frames);
    name_store_deinit(&symbolizer->store);
    debug_context_deinit(&symbolizer->context);
    elf_image_release(symbolizer->mini_debug_file);
    elf_image_release(symbolizer->debug_file);
    elf_image_release(symbolizer->image);
    memory_free(symbolizer);
}

void symbolizer_destroy_at(struct symbolizer **symbolizer)
{
    symbolizer_destroy(*symbolizer);
    *symbolizer = NULL;
}

static bool add_full_symbols(struct symbolizer *symbolizer, const struct elf_image *image)
{
    if (!image || !symbol_table_add(&symbolizer->symbols, image, SHT_SYMTAB))
        return false;
    symbolizer->symbols_path = elf_image_facts(image)->path;
    return true;
}

static void load_files(struct symbolizer *symbolizer)
{
    struct elf_image *image = symbolizer->image;
    const struct elf_facts *facts = elf_image_facts(image);
    if (facts->damage)
        debug_context_report(&symbolizer->context, error_create(ERROR_BAD_INPUT, "%s: %s", facts->path, facts->damage));
    if (!elf_image_has_dwarf(image))
        symbolizer->debug_file = debug_files_find(&symbolizer->context, image);
    struct elf_image *fullest = symbolizer->debug_file ? symbolizer->debug_file : image;
    symbolizer->dwarf_image = elf_image_has_dwarf(fullest) ? fullest : NULL;

    if (!add_full_symbols(symbolizer, symbolizer->debug_file) && !add_full_symbols(symbolizer, image)) {
        /* MiniDebugInfo holds only what .dynsym lacks. */
        symbolizer->mini_debug_file = debug_files_unpack_mini(&symbolizer->context, image);
        add_full_symbols(symbolizer, symbolizer->mini_debug_file);
        symbol_table_add(&symbolizer->symbols, image, SHT_DYNSYM);
    }
    symbol_table_sort(&symbolizer->symbols);
    symbolizer->is_go = elf_image_is_go(image);
    symbolizer->go = go_table_open(image);
}

bool symbolizer_load(struct symbolizer *symbolizer)
{
    const struct elf_image *images[] = {symbolizer->image, symbolizer->debug_file};
    for (size_t i = 0; i < ARRAY_COUNT(images) && !symbolizer->is_overwritten; i++) {
        symbolizer->is_overwritten = images[i] && elf_image_changed(images[i]);
        if (symbolizer->is_overwritten)
            debug_context_report(&symbolizer->context, error_create(ERROR_FAILED, "%s was overwritten while in use",
                                                                    elf_image_facts(images[i])->path));
    }
    if (!symbolizer->is_loaded && !symbolizer->is_overwritten)
        load_files(symbolizer);
    symbolizer->is_loaded = true;
    return !symbolizer->is_overwritten;
}

struct dwarf *symbolizer_dwarf(struct symbolizer *symbolizer)
{
    if (!symbolizer_load(symbolizer) || !symbolizer->dwarf_image)
        return NULL;
    if (!symbolizer->dwarf)
        symbolizer->dwarf = dwarf_create(symbolizer->dwarf_image, &symbolizer->context, &symbolizer->store);
    return symbolizer->dwarf;
}

static struct named_function *name_from_scopes(struct symbolizer *symbolizer, struct dwarf_ref ref,
                                               const struct dwarf_function *details)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    dwarf_append_qualified_name(details->declaration, &text);
    size_t name_size = text.size;
    /* An external function with neither a linkage name nor a scope is extern "C". */
    if (!details->is_external || name_size > details->name.size)
        dwarf_append_overload(ref, &text);
    return name_store_function(&symbolizer->store, buffer_slice(&text), slice_take(buffer_slice(&text), name_size));
}

/* The name must be the same where a function is inlined and where it is called, and with DWARF and without. So what
 * symbols would say comes first. In C, DWARF has the name in the source, which may not be the best of its aliases. */
static struct named_function *name_from_dwarf(struct symbolizer *symbolizer, struct dwarf_ref ref,
                                              const struct dwarf_function *details)
{
    if (symbol_is_mangled(details->linkage_name))
        return symbolizer_new_function(symbolizer, details->linkage_name);
    struct address_range range;
    const struct named_function *copy =
        details->entry ? symbolizer_function_at(symbolizer, details->entry, &range) : NULL;
    if (copy && copy->name)
        return name_store_function(&symbolizer->store, slice_from_string(copy->linkage_name),
                                   slice_from_string(copy->name));
    if (details->linkage_name.size)
        return symbolizer_new_function(symbolizer, without_internal_prefix(details->linkage_name));
    return details->name.size ? name_from_scopes(symbolizer, ref, details) : NULL;
}

/* NULL if the entry gives no name, as when it is in a supplement that is missing. */
static const struct named_function *function_of_entry(struct symbolizer *symbolizer, struct dwarf_ref ref)
{
    const struct u64_entry *known = u64_map_find(&symbolizer->by_entry, dwarf_ref_key(ref));
    if (known)
        return known->pointer;
    struct dwarf_function details = dwarf_describe_function(ref);
    struct named_function *function = name_from_dwarf(symbolizer, ref, &details);
    if (function) {
        function->file = details.file;
        function->line = details.line;
        function->is_local = details.file && !details.is_external && !details.has_unique_name;
    }
    return u64_map_insert(&symbolizer->by_entry, dwarf_ref_key(ref))->pointer = function;
}

static const struct named_frame *resolve_without_dwarf(struct symbolizer *symbolizer, uint64_t address)
{
    struct address_range range;
    struct named_frame frame = {.function = symbolizer_function_at(symbolizer, address, &range)};
    struct go_place place;
    if (!frame.function) {
        frame.function = symbolizer_unnamed_function(symbolizer, address);
    } else if (go_table_find(&symbolizer->go, address, &place)) {
        frame.file = name_store_text(&symbolizer->store, place.file);
        frame.line = place.line;
    }
    return name_store_frame(&symbolizer->store, frame);
}

const struct named_frame *symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address)
{
    dwarf_frame_vector *frames = &symbolizer->frames;
    frames->count = 0;
    if (symbolizer_dwarf(symbolizer))
        dwarf_find_frames(symbolizer->dwarf, address, frames);
    if (!frames->count)
        return resolve_without_dwarf(symbolizer, address);

    const struct named_frame *chain = NULL;
    while (frames->count) {
        struct dwarf_frame frame = vector_pop(frames);
        const struct named_function *function = function_of_entry(symbolizer, frame.function);
        if (!function && !chain)
            function = resolve_without_dwarf(symbolizer, address)->function;
        if (!function)
            break; /* to skip a link would show a call that never happens */
        chain = name_store_frame(&symbolizer->store, (struct named_frame){chain, function, frame.file, frame.line});
    }
    return chain;
}

struct error *symbolizer_take_problem(struct symbolizer *symbolizer)
{
    struct debug_context *context = &symbolizer->context;
    if (symbolizer->problems_taken == context->problems.count)
        return NULL;
    /* The context keeps the original, so as not to report it again. */
    const struct error *problem = context->problems.items[symbolizer->problems_taken++];
    struct error *copy = error_create(problem->kind, "%s", problem->message);
    return problem->advice ? error_advise(copy, "%s", problem->advice) : copy;
}

struct symbol_sources symbolizer_sources(struct symbolizer *symbolizer)
{
    symbolizer_load(symbolizer);
    const struct elf_image *dwarf = symbolizer->dwarf_image;
    bool has_only_go_table = !symbolizer->symbols_path && symbolizer->go.function_count;
    return (struct symbol_sources){
        .symbols_path = has_only_go_table ? symbolizer->context.binary_path : symbolizer->symbols_path,
        .dwarf_path = dwarf ? elf_image_facts(dwarf)->path : NULL,
        .function_count = has_only_go_table ? symbolizer->go.function_count : symbolizer->symbols.sized.count,
    };
}

struct symbol_survey symbolizer_survey(struct symbolizer *symbolizer)
{
    enum { PROBES = 400, ALIGNMENT = 16 };
    struct symbol_survey survey = {0};
    const struct elf_section *code = elf_image_find_section(symbolizer->image, ".text");
    if (!code || !symbolizer_load(symbolizer))
        return survey;
    /* Padding between functions ends where an aligned address begins, so these addresses miss most of it. */
    uint64_t step = (code->size / PROBES / ALIGNMENT + 1) * ALIGNMENT;
    for (uint64_t offset = -code->address % ALIGNMENT; offset < code->size; offset += step) {
        uint64_t address = code->address + offset;
        struct address_range range;
        if (symbolizer->symbols_path && !symbolizer_function_at(symbolizer, address, &range))
            continue;
        survey.code_bytes += step;
        survey.unwindable_bytes += symbolizer_find_unwind_range(symbolizer, address, &range) ? step : 0;
        survey.lined_bytes += symbolizer_resolve(symbolizer, address)->file ? step : 0;
    }
    return survey;
}

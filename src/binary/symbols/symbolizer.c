#include "binary/symbols/symbolizer.h"

#include <elf.h>
#include <inttypes.h>

#include "binary/dwarf/dwarf.h"
#include "binary/elf/go_table.h"
#include "binary/elf/plt.h"
#include "binary/names/demangle.h"

struct symbolizer {
    struct elf_image *image;
    struct debug_context context;
    size_t problems_taken;
    struct name_store store;

    bool is_loaded, is_overwritten, is_go;
    struct elf_image *debug_file, *mini_debug_file; /* or NULL */
    struct elf_image *dwarf_image;                  /* borrowed: `image`, `debug_file` or NULL */
    const char *symbols_path;
    struct symbol_table symbols;
    struct go_table go;

    /* Made on first use. */
    struct dwarf *dwarf;
    struct cfi_table *cfi;

    /* Functions, by symbol id, by start address (those without a symbol), and by the key of a DWARF entry. */
    struct u64_map by_symbol, by_start, by_entry;
    dwarf_frame_vector frames;
};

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

/* Finds the files and indexes the symbols, once. False if they have been overwritten, and must not be read. */
static bool load(struct symbolizer *symbolizer)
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

/* NULL if there is none, or it must not be read. */
static struct dwarf *get_dwarf(struct symbolizer *symbolizer)
{
    if (!load(symbolizer) || !symbolizer->dwarf_image)
        return NULL;
    if (!symbolizer->dwarf)
        symbolizer->dwarf = dwarf_create(symbolizer->dwarf_image, &symbolizer->context, &symbolizer->store);
    return symbolizer->dwarf;
}

static bool find_unwind_range(struct symbolizer *symbolizer, uint64_t address, struct address_range *range)
{
    if (!symbolizer->cfi)
        debug_context_report(&symbolizer->context, elf_image_create_cfi(symbolizer->image, NULL, &symbolizer->cfi));
    return cfi_table_function(symbolizer->cfi, address, &range->start, &range->end);
}

/* A symbol without a size must not give its name to the stripped code after it. */
static bool label_reaches(struct symbolizer *symbolizer, uint64_t label, uint64_t address, uint64_t *end)
{
    struct address_range unwound;
    if (find_unwind_range(symbolizer, address, &unwound)) {
        *end = MIN(*end, unwound.end);
        return unwound.start <= label;
    }
    return symbolizer->symbols_path && !find_unwind_range(symbolizer, label, &unwound);
}

/* A sized symbol, or a label that reaches the address. `range` gets its extent. */
static struct elf_symbol find_symbol(struct symbolizer *symbolizer, uint64_t address, struct address_range *range)
{
    struct elf_symbol symbol = symbol_table_find(&symbolizer->symbols, address);
    uint64_t end = symbol.start + symbol.size;
    if (!symbol.id) {
        symbol = symbol_table_find_label(&symbolizer->symbols, address, &end);
        if (symbol.id && !label_reaches(symbolizer, symbol.start, address, &end))
            return (struct elf_symbol){0};
    }
    *range = (struct address_range){symbol.start, end};
    return symbol;
}

/* The caller may complete it. */
static struct named_function *new_function(struct symbolizer *symbolizer, struct slice symbol)
{
    /* In Go, main.part is a function of its own. */
    if (symbolizer->is_go && !symbol_is_mangled(symbol) && !slice_ends_with(symbol, ".abi0"))
        return name_store_function(&symbolizer->store, symbol, symbol);
    return name_store_symbol(&symbolizer->store, symbol);
}

static const struct named_function *function_of_symbol(struct symbolizer *symbolizer, struct elf_symbol symbol)
{
    struct u64_entry *known = u64_map_insert(&symbolizer->by_symbol, symbol.id);
    if (known->pointer)
        return known->pointer;
    if (symbolizer->is_go)
        return known->pointer = new_function(symbolizer, symbol.name);
    symbol = symbol_table_principal(&symbolizer->symbols, symbol);
    struct named_function *function = known->pointer = new_function(symbolizer, symbol.name);
    function->file = name_store_text(&symbolizer->store, symbol_table_file(&symbolizer->symbols, symbol));
    function->is_local = function->file;
    return function;
}

/* With an empty `name`, the function is unnamed. */
static const struct named_function *function_starting_at(struct symbolizer *symbolizer, uint64_t start,
                                                         struct slice name)
{
    struct u64_entry *known = u64_map_insert(&symbolizer->by_start, start << 1 | (name.size != 0));
    if (!known->pointer) {
        struct named_function *function = known->pointer = new_function(symbolizer, name);
        function->start = start;
    }
    return known->pointer;
}

static const struct named_function *unnamed_function(struct symbolizer *symbolizer, uint64_t start)
{
    return function_starting_at(symbolizer, start, SLICE(""));
}

static const struct named_function *function_of_stub(struct symbolizer *symbolizer, const struct plt_stub *stub)
{
    struct slice target = stub->resolver ? symbol_table_find(&symbolizer->symbols, stub->resolver).name : stub->name;
    if (!target.size)
        return unnamed_function(symbolizer, stub->start);
    AUTO_FREE char *name = string_printf("%.*s@plt", SLICE_ARGUMENTS(symbol_linkage_name(target)));
    return function_starting_at(symbolizer, stub->start, slice_from_string(name));
}

const struct named_function *symbolizer_function_at(struct symbolizer *symbolizer, uint64_t address,
                                                    struct address_range *range)
{
    if (!load(symbolizer))
        return NULL;
    struct elf_symbol symbol = find_symbol(symbolizer, address, range);
    if (symbol.id)
        return function_of_symbol(symbolizer, symbol);
    struct plt_stub stub;
    if (plt_find_stub(symbolizer->image, address, &stub)) {
        *range = (struct address_range){stub.start, stub.end};
        return function_of_stub(symbolizer, &stub);
    }
    struct go_place place;
    if (go_table_find(&symbolizer->go, address, &place)) {
        *range = (struct address_range){place.start, place.end};
        return function_starting_at(symbolizer, place.start, place.function);
    }
    return find_unwind_range(symbolizer, address, range) ? unnamed_function(symbolizer, range->start) : NULL;
}

static int compare_ranges(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return COMPARE(a->start, b->start);
}

/* Sorts what was appended from `first` on, and drops aliases. */
static void settle_ranges(address_range_vector *ranges, size_t first)
{
    if (ranges->count == first)
        return;
    qsort(ranges->items + first, ranges->count - first, sizeof *ranges->items, compare_ranges);
    size_t kept = first + 1;
    for (size_t i = kept; i < ranges->count; i++)
        if (ranges->items[i].start != ranges->items[kept - 1].start)
            ranges->items[kept++] = ranges->items[i];
    ranges->count = kept;
}

void symbolizer_function_ranges(struct symbolizer *symbolizer, uint64_t address, address_range_vector *ranges)
{
    struct address_range range;
    if (!symbolizer_function_at(symbolizer, address, &range))
        return;
    size_t first = ranges->count;
    vector_push(ranges, range);

    /* Clones are never exported, so only a full table has any. */
    struct elf_symbol symbol = symbol_table_find(&symbolizer->symbols, address);
    CLEANUP(vector_deinit) u32_vector ids = {0};
    if (symbol.id && symbolizer->symbols_path && !symbolizer->is_go)
        symbol_table_pieces(&symbolizer->symbols, symbol_table_principal(&symbolizer->symbols, symbol), &ids);
    vector_for_each (id, &ids) {
        struct elf_symbol piece = symbol_table_get(&symbolizer->symbols, *id);
        vector_push(ranges, (struct address_range){piece.start, piece.start + piece.size});
    }
    settle_ranges(ranges, first);
}

const struct symbol_table *symbolizer_symbols(struct symbolizer *symbolizer)
{
    static const struct symbol_table none;
    return load(symbolizer) ? &symbolizer->symbols : &none;
}

static bool symbol_answers_to(struct slice symbol, const char *name, struct buffer *scratch)
{
    if (slice_is(symbol, name) || slice_is(symbol_linkage_name(symbol), name))
        return true;
    scratch->size = 0;
    if (symbol_is_mangled(symbol))
        symbol_display_name(symbol, scratch);
    return scratch->size && slice_is(buffer_slice(scratch), name);
}

void symbolizer_find_functions(struct symbolizer *symbolizer, const char *name, address_range_vector *ranges)
{
    if (!load(symbolizer))
        return;
    size_t first = ranges->count;
    vector_for_each (entry, &symbolizer->symbols.sized) {
        /* These are entered from the middle of their function, not called. */
        struct slice symbol = symbol_table_get(&symbolizer->symbols, entry->id).name;
        bool is_part = !symbolizer->is_go && (slice_find(symbol, ".cold") || slice_find(symbol, ".part."));
        if (!is_part && symbol_answers_to(symbol, name, &symbolizer->store.scratch))
            vector_push(ranges, (struct address_range){entry->start, entry->end});
    }
    settle_ranges(ranges, first);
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
        return new_function(symbolizer, details->linkage_name);
    struct address_range range;
    const struct named_function *copy =
        details->entry ? symbolizer_function_at(symbolizer, details->entry, &range) : NULL;
    if (copy && copy->name)
        return name_store_function(&symbolizer->store, slice_from_string(copy->linkage_name),
                                   slice_from_string(copy->name));
    if (details->linkage_name.size)
        return new_function(symbolizer, without_internal_prefix(details->linkage_name));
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
        frame.function = unnamed_function(symbolizer, address);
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
    if (get_dwarf(symbolizer))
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

/* gcc numbers the static variables of C functions: "lock.0". */
static struct slice without_number(struct slice name)
{
    const char *dot = slice_find_last(name, '.');
    uint64_t number;
    bool is_numbered = dot && slice_to_u64(slice_between(dot + 1, name.data + name.size), 10, &number);
    return is_numbered ? slice_between(name.data, dot) : name;
}

const char *symbolizer_name_variable(struct symbolizer *symbolizer, uint64_t address)
{
    if (!load(symbolizer))
        return NULL;
    struct elf_symbol symbol = symbol_table_find_object(&symbolizer->symbols, address);
    if (!symbol.name.size)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    symbol_display_name(without_number(symbol.name), &name);

    uint64_t offset = address - symbol.start;
    struct dwarf *dwarf = get_dwarf(symbolizer);
    if (dwarf)
        offset = dwarf_append_member_path(dwarf, symbol.start, offset, &name);

    /* Without types, a symbol no larger than a lock is taken to be one. */
    enum { LARGEST_LOCK_SIZE = 56 };
    if (offset && (dwarf || symbol.size > LARGEST_LOCK_SIZE))
        buffer_printf(&name, "+0x%" PRIx64, offset);
    return name_store_text(&symbolizer->store, buffer_slice(&name));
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
    load(symbolizer);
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
    if (!code || !load(symbolizer))
        return survey;
    /* Padding between functions ends where an aligned address begins, so these addresses miss most of it. */
    uint64_t step = (code->size / PROBES / ALIGNMENT + 1) * ALIGNMENT;
    for (uint64_t offset = -code->address % ALIGNMENT; offset < code->size; offset += step) {
        uint64_t address = code->address + offset;
        struct address_range range;
        if (symbolizer->symbols_path && !symbolizer_function_at(symbolizer, address, &range))
            continue;
        survey.code_bytes += step;
        survey.unwindable_bytes += find_unwind_range(symbolizer, address, &range) ? step : 0;
        survey.lined_bytes += symbolizer_resolve(symbolizer, address)->file ? step : 0;
    }
    return survey;
}

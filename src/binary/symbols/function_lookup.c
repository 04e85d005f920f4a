#include "binary/elf/plt.h"
#include "binary/names/demangle.h"
#include "binary/symbols/symbolizer_state.h"
#include "unwind/cfi.h"

static struct cfi_table *create_cfi_table(struct symbolizer *symbolizer)
{
    struct elf_unwind_tables tables = elf_image_unwind_tables(symbolizer->image);
    struct slice debug_frame;
    debug_context_report(&symbolizer->context, elf_image_read_section(symbolizer->image, ".debug_frame", &debug_frame));
    return cfi_table_create(&(struct cfi_sections){
        .eh_frame = {tables.eh_frame.data, tables.eh_frame.size, tables.eh_frame_address},
        .eh_frame_hdr = {tables.eh_frame_hdr.data, tables.eh_frame_hdr.size, tables.eh_frame_hdr_address},
        .debug_frame = {debug_frame.data, debug_frame.size},
    });
}

bool symbolizer_find_unwind_range(struct symbolizer *symbolizer, uint64_t address, struct address_range *range)
{
    if (!symbolizer->cfi)
        symbolizer->cfi = create_cfi_table(symbolizer);
    return cfi_table_function(symbolizer->cfi, address, &range->start, &range->end);
}

/* A symbol without a size must not lend its name to the stripped code after it. */
static bool label_reaches(struct symbolizer *symbolizer, uint64_t label, uint64_t address, uint64_t *end)
{
    struct address_range unwound;
    if (symbolizer_find_unwind_range(symbolizer, address, &unwound)) {
        *end = MIN(*end, unwound.end);
        return unwound.start <= label;
    }
    return symbolizer->symbols_path && !symbolizer_find_unwind_range(symbolizer, label, &unwound);
}

struct elf_symbol symbolizer_find_symbol(struct symbolizer *symbolizer, uint64_t address, struct address_range *range)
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

struct named_function *symbolizer_new_function(struct symbolizer *symbolizer, struct slice symbol)
{
    /* In Go, main.part is a function of its own. */
    if (symbolizer->is_go && !symbol_is_mangled(symbol) && !slice_ends_with(symbol, ".abi0"))
        return name_store_function(&symbolizer->store, symbol, symbol);
    return name_store_symbol(&symbolizer->store, symbol);
}

static struct elf_symbol principal_of(struct symbolizer *symbolizer, struct elf_symbol symbol)
{
    return symbolizer->is_go ? symbol : symbol_table_principal(&symbolizer->symbols, symbol);
}

static const struct named_function *function_of_symbol(struct symbolizer *symbolizer, struct elf_symbol symbol)
{
    struct u64_entry *known = u64_map_insert(&symbolizer->by_symbol, symbol.id);
    if (!known->pointer) {
        symbol = principal_of(symbolizer, symbol);
        struct named_function *function = known->pointer = symbolizer_new_function(symbolizer, symbol.name);
        if (!symbolizer->is_go)
            function->file = name_store_text(&symbolizer->store, symbol_table_file(&symbolizer->symbols, symbol));
        function->is_local = function->file;
    }
    return known->pointer;
}

/* With an empty `name`, the function is unnamed. */
static const struct named_function *function_starting_at(struct symbolizer *symbolizer, uint64_t start,
                                                         struct slice name)
{
    struct u64_entry *known = u64_map_insert(&symbolizer->by_start, start << 1 | (name.size != 0));
    if (!known->pointer) {
        struct named_function *function = known->pointer = symbolizer_new_function(symbolizer, name);
        function->start = start;
    }
    return known->pointer;
}

const struct named_function *symbolizer_unnamed_function(struct symbolizer *symbolizer, uint64_t start)
{
    return function_starting_at(symbolizer, start, SLICE(""));
}

static const struct named_function *function_of_stub(struct symbolizer *symbolizer, const struct plt_stub *stub)
{
    struct slice target = stub->resolver ? symbol_table_find(&symbolizer->symbols, stub->resolver).name : stub->name;
    if (!target.size)
        return symbolizer_unnamed_function(symbolizer, stub->start);
    AUTO_FREE char *name = string_printf("%.*s@plt", SLICE_ARGUMENTS(symbol_linkage_name(target)));
    return function_starting_at(symbolizer, stub->start, slice_from_string(name));
}

const struct named_function *symbolizer_function_at(struct symbolizer *symbolizer, uint64_t address,
                                                    struct address_range *range)
{
    if (!symbolizer_load(symbolizer))
        return NULL;
    struct elf_symbol symbol = symbolizer_find_symbol(symbolizer, address, range);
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
    return symbolizer_find_unwind_range(symbolizer, address, range)
               ? symbolizer_unnamed_function(symbolizer, range->start)
               : NULL;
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
        symbol_table_pieces(&symbolizer->symbols, principal_of(symbolizer, symbol), &ids);
    vector_for_each (id, &ids) {
        struct elf_symbol piece = symbol_table_get(&symbolizer->symbols, *id);
        vector_push(ranges, (struct address_range){piece.start, piece.start + piece.size});
    }
    settle_ranges(ranges, first);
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
    if (!symbolizer_load(symbolizer))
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

#include "query/extract/extract_code.h"

#include "base/buffer.h"
#include "profile/builder.h"
#include "query/names/short_name.h"
#include "query/numeric/arrays.h"

struct code_copy {
    struct profile *to;
    const struct profile *from;
    const function_id *functions;
    symbol_id *symbols;
    bool *is_name; /* by string: a function that stays has it as its short name */
};

/* An inlined call that is left out becomes the line that makes it. */
static void map_symbols(struct code_copy *copy)
{
    AUTO_FREE bool *is_cut = memory_new_array(bool, copy->from->symbols.count);
    for (symbol_id id = 1; id < copy->from->symbols.count; id++) {
        struct symbol symbol = copy->from->symbols.items[id];
        is_cut[id] = is_cut[symbol.inlined_into] || !copy->functions[symbol.function];
        symbol.inlined_into = copy->symbols[symbol.inlined_into];
        symbol.function = copy->functions[symbol.function];
        copy->symbols[id] = is_cut[id] ? symbol.inlined_into : profile_intern_symbol(copy->to, symbol);
    }
}

static void list_names(struct code_copy *copy)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    for (function_id id = 1; id < copy->to->functions.count; id++) {
        name.size = 0;
        short_name_append(&name, profile_slice(copy->to, copy->to->functions.items[id].name));
        string_id found;
        if (string_table_find(&copy->to->strings, buffer_slice(&name), &found))
            copy->is_name[found] = true;
    }
}

/* A call's target is "NAME" or "NAME+0xOFFSET". */
static string_id copy_target_name(const struct code_copy *copy, string_id id)
{
    struct slice name = profile_slice(copy->from, id);
    const char *offset = slice_find(name, "+0x");
    string_id found;
    bool is_known = string_table_find(&copy->to->strings, offset ? slice_between(name.data, offset) : name, &found);
    return is_known && copy->is_name[found] ? id : 0;
}

static int compare_codes(const void *left, const void *right)
{
    const struct code *a = left, *b = right;
    return a->module != b->module ? COMPARE(a->module, b->module) : COMPARE(a->address, b->address);
}

static bool is_in_code(const struct profile *profile, module_id module, uint64_t address)
{
    const struct code wanted = {module, .address = address};
    size_t low = partition_point(at, 0, profile->codes.count, compare_codes(&profile->codes.items[at], &wanted) <= 0);
    const struct code *code = low ? &profile->codes.items[low - 1] : NULL;
    return code && code->module == module && address - code->address < profile_slice(profile, code->bytes).size;
}

static void copy_machine_code(const struct code_copy *copy)
{
    struct profile *to = copy->to;
    vector_for_each (code, &copy->from->codes)
        if (copy->functions[code->function])
            vector_push(&to->codes, {code->module, copy->functions[code->function], code->address, code->bytes});
    vector_sort(&to->codes, compare_codes);
    vector_for_each (each, &copy->from->instructions) {
        struct instruction instruction = *each;
        instruction.function = copy->functions[each->function];
        instruction.symbol = copy->symbols[each->symbol];
        instruction.target_name = copy_target_name(copy, each->target_name);
        if (instruction.function)
            vector_push(&to->instructions, instruction);
    }
    vector_for_each (each, &copy->from->code_marks) {
        struct code_mark mark = *each;
        mark.symbol = copy->symbols[each->symbol];
        mark.name = copy_target_name(copy, each->name);
        if (mark.kind == CODE_MARK_LINE ? is_in_code(to, mark.module, mark.address) : mark.name != 0)
            vector_push(&to->code_marks, mark);
    }
}

/* A function's lines in the file that defines it, as far as the profile knows them. */
struct line_extent {
    uint32_t first, last;
};

static struct line_extent *find_extents(const struct profile *profile)
{
    struct line_extent *extents = memory_new_array(struct line_extent, profile->functions.count);
    vector_for_each (symbol, &profile->symbols) {
        const struct function *function = &profile->functions.items[symbol->function];
        struct line_extent *extent = &extents[symbol->function];
        if (!symbol->line || symbol->file != function->file || symbol->line < function->line)
            continue;
        extent->first = function->line ?: MIN(extent->first ?: UINT32_MAX, symbol->line);
        extent->last = MAX(extent->last, symbol->line);
    }
    return extents;
}

/* Sets `owners`, for each line of the source, to the shortest function that stays and holds it. Then takes away the
 * lines of functions inside that one which are left out, such as a lambda. */
static void share_lines(const struct code_copy *copy, const struct line_extent *extents, const struct source *source,
                        struct line_extent *owners, size_t count)
{
    for (int stays = 1; stays >= 0; stays--)
        for (function_id id = 1; id < copy->from->functions.count; id++) {
            struct line_extent own = extents[id];
            if (copy->from->functions.items[id].file != source->path || !own.first ||
                (copy->functions[id] != 0) != stays)
                continue;
            for (uint64_t line = MAX(own.first, source->first_line);
                 line <= own.last && line - source->first_line < count; line++) {
                struct line_extent *owner = &owners[line - source->first_line];
                if (stays && (!owner->first || own.last - own.first < owner->last - owner->first))
                    *owner = own;
                else if (!stays && own.first > owner->first)
                    *owner = (struct line_extent){0};
            }
        }
    vector_for_each (symbol, &copy->to->symbols)
        if (symbol->file == source->path && symbol->line - source->first_line < count)
            owners[symbol->line - source->first_line].first = symbol->line;
}

static void copy_source(const struct code_copy *copy, const struct line_extent *extents, const struct source *source)
{
    struct slice text = profile_slice(copy->from, source->text);
    CLEANUP(vector_deinit) VECTOR(const char *) starts = {0};
    for (struct slice rest = text, line; rest.size && slice_split(&rest, '\n', &line);)
        vector_push(&starts, line.data);
    size_t count = starts.count;
    vector_push(&starts, text.data + text.size);
    AUTO_FREE struct line_extent *owners = memory_new_array(struct line_extent, count + 1);
    share_lines(copy, extents, source, owners, count);
    for (size_t first = 0, end; first < count; first = end + 1) {
        for (end = first; owners[end].first;)
            end++;
        if (end == first)
            continue;
        struct source run = *source;
        run.first_line += (uint32_t)first;
        run.text = profile_intern(copy->to, slice_between(starts.items[first], starts.items[end]));
        vector_push(&copy->to->sources, run);
    }
}

void extract_code(struct profile *to, const struct profile *from, const function_id *functions)
{
    if (!from->codes.count && !from->instructions.count && !from->sources.count)
        return;
    AUTO_FREE symbol_id *symbols = memory_new_array(symbol_id, from->symbols.count);
    AUTO_FREE bool *is_name = memory_new_array(bool, to->strings.entries.count);
    struct code_copy copy = {to, from, functions, symbols, is_name};
    map_symbols(&copy);
    list_names(&copy);
    copy_machine_code(&copy);
    AUTO_FREE struct line_extent *extents = find_extents(from);
    vector_for_each (source, &from->sources)
        copy_source(&copy, extents, source);
}

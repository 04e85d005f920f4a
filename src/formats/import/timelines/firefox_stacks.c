#include "formats/import/timelines/firefox_stacks.h"

#include <ctype.h>

#include "formats/import/frames.h"
#include "formats/text_scan.h"

/* From versions 71 and 75 on, flags say which cells of a frame or a function mean anything. */
enum { FRAME_IS_INLINED = 1 << 0, FRAME_HAS_ADDRESS = 1 << 1, FRAME_HAS_LINE = 1 << 4 };
enum { FUNCTION_HAS_RESOURCE = 1 << 2, FUNCTION_HAS_SOURCE = 1 << 3, FUNCTION_HAS_LINE = 1 << 4 };

enum { BREAKPAD_GUID_DIGITS = 32, RESOURCE_LIBRARY = 1 };

struct firefox_frame {
    bool is_read, is_inlined;
    location_id as_leaf, as_caller;
};

struct firefox_column firefox_column(const struct json_value *table, const char *name)
{
    if (!json_has(table, "schema"))
        return (struct firefox_column){json_member(table, name), -1};
    int64_t place = json_member_integer(json_member(table, "schema"), name, -1);
    return (struct firefox_column){json_member(table, place < 0 ? "" : "data"), place};
}

/* A Breakpad ID is the first 16 bytes of the build ID, with three fields swapped. The file at `path` gives the rest. */
static char *build_id_from_breakpad(struct slice breakpad, struct slice path)
{
    static const uint8_t order[BREAKPAD_GUID_DIGITS / 2] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    char start[BREAKPAD_GUID_DIGITS + 1] = "";
    for (size_t at = 0; at < BREAKPAD_GUID_DIGITS && breakpad.size >= BREAKPAD_GUID_DIGITS; at++)
        start[at] = (char)tolower((unsigned char)breakpad.data[2 * order[at / 2] + at % 2]);
    AUTO_FREE char *file = memory_copy_text(path.data, path.size);
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    if (start[0])
        error_destroy(debug_search_find_binary(NULL, file, "", &image));
    const char *whole = image ? elf_image_facts(image)->build_id : "";
    return memory_copy_string(slice_starts_with(slice_from_string(whole), start) ? whole : start);
}

void firefox_add_libraries(struct mapped_code *code, const struct json_value *libraries)
{
    for (size_t at = 0; at < json_length(libraries); at++) {
        const struct json_value *library = json_item(libraries, at);
        struct foreign_mapping mapping = {json_member_text(library, "path"), json_member_text(library, "codeId"),
                                          .is_relative = true};
        if (!mapping.path.size)
            mapping.path = json_member_text(library, "name");
        AUTO_FREE char *build_id = mapping.build_id.size
                                       ? memory_copy_text(mapping.build_id.data, mapping.build_id.size)
                                       : build_id_from_breakpad(json_member_text(library, "breakpadId"), mapping.path);
        for (char *digit = build_id; *digit; digit++)
            *digit = (char)tolower((unsigned char)*digit);
        mapping.build_id = slice_from_string(build_id);
        mapping.start =
            (uint64_t)json_member_integer(library, "start", 0) - (uint64_t)json_member_integer(library, "offset", 0);
        mapping.end = (uint64_t)json_member_integer(library, "end", 0);
        mapped_code_add(code, mapping);
    }
}

static struct slice string_at(const struct firefox_source *source, int64_t index)
{
    return json_as_text(json_item(source->strings, (uint64_t)index));
}

/* -1 for null, and for a cell whose flag is clear. */
static int64_t read_cell(const struct json_value *table, const char *name, int64_t row, int64_t flag)
{
    bool is_set = !flag || (json_as_integer(firefox_cell(firefox_column(table, "flags"), row), -1) & flag);
    return is_set ? json_as_integer(firefox_cell(firefox_column(table, name), row), -1) : -1;
}

/* "0x7f12", "name (in library) + 12", "name (url:line:column)" or a label. */
static void read_gecko_frame(const struct firefox_source *source, const struct json_value *table, int64_t row,
                             struct firefox_frame *frame)
{
    struct import *import = source->code->import;
    struct slice text = string_at(source, read_cell(table, "location", row, 0)), name, rest, inside;
    uint64_t address;
    if (text_to_address(text, &address)) {
        uint32_t mapping = mapped_code_find(source->code, address);
        frame->as_leaf = mapped_code_locate(source->code, mapping, address);
        frame->as_caller = mapped_code_locate(source->code, mapping, address - (mapping != 0));
        return;
    }
    struct foreign_frame named = {text, NAME_AS_WRITTEN, .line = (uint32_t)MAX(read_cell(table, "line", row, 0), 0)};
    if (text_cut_last(text, " (in ", &name, &rest) && text_cut_last(rest, ")", &inside, &rest)) {
        named = (struct foreign_frame){name, NAME_NATIVE, import_module(import, inside), .line = named.line};
    } else if (text_cut_last(text, " (", &name, &inside) && text_cut_last(inside, ")", &inside, &rest) &&
               slice_find(inside, "/")) {
        uint32_t line = 0;
        for (struct slice number; text_cut_last(inside, ":", &rest, &number) && text_to_u32(number, &line);)
            inside = rest;
        named = (struct foreign_frame){name, NAME_AS_WRITTEN, .file = inside, .line = named.line ?: line};
    }
    frame->as_leaf = frame->as_caller = import_frame(import, named);
}

static void read_processed_frame(const struct firefox_source *source, const struct json_value *table, int64_t row,
                                 struct firefox_frame *frame)
{
    struct import *import = source->code->import;
    const struct json_value *functions = json_member(source->tables, "funcTable"),
                            *resources = json_member(source->tables, "resourceTable");
    int64_t function = read_cell(table, "func", row, 0),
            resource = read_cell(functions, "resource", function, FUNCTION_HAS_RESOURCE);
    int64_t library = MAX(read_cell(table, "lib", row, FRAME_HAS_ADDRESS), read_cell(resources, "lib", resource, 0));
    uint32_t mapping = library >= 0 && (size_t)library < source->code->mappings.count ? (uint32_t)library + 1 : 0;
    int64_t address = read_cell(table, "address", row, FRAME_HAS_ADDRESS);
    int64_t file =
        json_has(functions, "source")
            ? read_cell(source->sources, "filename", read_cell(functions, "source", function, FUNCTION_HAS_SOURCE), 0)
            : read_cell(functions, "fileName", function, 0);
    int64_t line = read_cell(table, "line", row, FRAME_HAS_LINE);
    struct foreign_frame named = {
        .name = string_at(source, read_cell(functions, "name", function, 0)),
        .style = source->is_own ? NAME_AS_WRITTEN : NAME_NATIVE,
        .module = mapped_code_module(source->code, mapping),
        .address = (uint64_t)MAX(address, 0),
        .file = string_at(source, file),
        .line = (uint32_t)MAX(0, line >= 0 ? line : read_cell(functions, "lineNumber", function, FUNCTION_HAS_LINE)),
    };
    if (!named.module && read_cell(resources, "type", resource, 0) == RESOURCE_LIBRARY)
        named.module = import_module(import, string_at(source, read_cell(resources, "name", resource, 0)));
    if (!named.module)
        named.style = NAME_AS_WRITTEN;

    /* An address that is not yet named is its own name. In old versions it is no column. */
    uint64_t stated;
    if (mapping && !source->is_own && text_to_address(named.name, &stated))
        frame->as_leaf =
            mapped_code_locate(source->code, mapping,
                               mapped_code_start(source->code, mapping) + (address >= 0 ? (uint64_t)address : stated));
    else
        frame->as_leaf = import_frame(import, named);
    frame->as_caller = frame->as_leaf;
    frame->is_inlined = json_has(table, "flags") ? read_cell(table, "flags", row, 0) & FRAME_IS_INLINED
                                                 : read_cell(table, "inlineDepth", row, 0) > 0;
}

/* Replaces the last location of `outer` with one that has `frame` inlined into it. */
static stack_id add_inlined(struct profile *profile, stack_id outer, location_id frame)
{
    struct stack node = profile->stacks.items[outer];
    struct location location = profile->locations.items[node.location];
    struct symbol symbol = profile->symbols.items[profile->locations.items[frame].symbol];
    if (!location.symbol || !symbol.function)
        return profile_intern_stack(profile, outer, frame);
    symbol.inlined_into = location.symbol;
    return profile_intern_stack(
        profile, node.parent,
        profile_intern_location(profile, location.module, location.address, profile_intern_symbol(profile, symbol)));
}

struct error *firefox_read_stacks(const struct firefox_source *source, u32_vector *stacks)
{
    struct profile *profile = source->code->import->profile;
    const struct json_value *table = json_member(source->tables, "stackTable"),
                            *frame_table = json_member(source->tables, "frameTable");
    bool is_gecko = json_has(frame_table, "schema");
    struct firefox_column frame_rows = firefox_column(table, "frame"), prefixes = firefox_column(table, "prefix"),
                          offsets = firefox_column(table, "prefixOffset");
    size_t frame_count = firefox_length(firefox_column(frame_table, is_gecko ? "location" : "func"));
    AUTO_FREE struct firefox_frame *frames = memory_new_array(struct firefox_frame, frame_count + 1);
    AUTO_FREE stack_id *as_callers = memory_new_array(stack_id, firefox_length(frame_rows) + 1);

    for (int64_t row = 0; (size_t)row < firefox_length(frame_rows); row++) {
        int64_t offset = json_as_integer(firefox_cell(offsets, row), 0),
                index = json_as_integer(firefox_cell(frame_rows, row), -1);
        int64_t prefix = offset ? row - MAX(offset, 0) : json_as_integer(firefox_cell(prefixes, row), -1);
        if (prefix >= row || prefix < -1 || index < 0 || (size_t)index >= frame_count)
            return json_error(table, "stack %lld has a %s that is not defined before it", (long long)row,
                              prefix >= row || prefix < -1 ? "prefix" : "frame");
        struct firefox_frame *frame = &frames[index];
        if (!frame->is_read)
            (is_gecko ? read_gecko_frame : read_processed_frame)(source, frame_table, index, frame);
        frame->is_read = true;
        stack_id outer = prefix < 0 ? 0 : as_callers[prefix];
        stack_id stack = frame->is_inlined ? add_inlined(profile, outer, frame->as_leaf)
                                           : profile_intern_stack(profile, outer, frame->as_leaf);
        as_callers[row] =
            frame->as_caller == frame->as_leaf ? stack : profile_intern_stack(profile, outer, frame->as_caller);
        vector_push(stacks, stack);
    }
    return NULL;
}

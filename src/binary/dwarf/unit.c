#include "binary/dwarf/unit.h"

#include <inttypes.h>

#include "binary/dwarf/entry.h"
#include "binary/dwarf/index.h"
#include "binary/dwarf/lines.h"

struct slice dwarf_file_section(struct dwarf_file *file, const char *name, const char *suffix)
{
    AUTO_FREE char *full_name = string_printf("%s%s", name, suffix);
    struct slice content;
    debug_context_report(file->dwarf->context, elf_image_read_section(file->image, full_name, &content));
    return content;
}

struct dwarf_file *dwarf_file_create(struct dwarf *dwarf, struct elf_image *image, const char *suffix)
{
    struct dwarf_file *file = arena_alloc(&dwarf->arena, sizeof *file);
    vector_push(&dwarf->files, file);
    file->dwarf = dwarf;
    file->image = elf_image_retain(image);
    file->info = dwarf_file_section(file, ".debug_info", suffix);
    file->abbrev = dwarf_file_section(file, ".debug_abbrev", suffix);
    file->str = dwarf_file_section(file, ".debug_str", suffix);
    file->str_offsets = dwarf_file_section(file, ".debug_str_offsets", suffix);
    file->rnglists = dwarf_file_section(file, ".debug_rnglists", suffix);
    file->line = dwarf_file_section(file, ".debug_line", "");
    file->line_str = dwarf_file_section(file, ".debug_line_str", "");
    file->addr = dwarf_file_section(file, ".debug_addr", "");
    file->ranges = dwarf_file_section(file, ".debug_ranges", "");
    return file;
}

void dwarf_file_destroy(struct dwarf_file *file)
{
    vector_for_each (unit, &file->units) {
        line_table_destroy((*unit)->lines);
        unit_index_destroy((*unit)->index);
    }
    vector_deinit(&file->units);
    u64_map_for_each (entry, &file->abbreviations) {
        struct abbreviation_table *table = entry->pointer;
        vector_deinit(&table->in_order);
        u64_map_deinit(&table->others);
    }
    u64_map_deinit(&file->abbreviations);
    elf_image_release(file->image);
}

void dwarf_file_report_damage(struct dwarf_file *file, const char *section, uint64_t offset)
{
    debug_context_report(file->dwarf->context,
                         error_create(ERROR_BAD_INPUT, "%s: damaged DWARF at offset %" PRIu64 " of %s",
                                      elf_image_facts(file->image)->path, offset, section));
}

/* False for a unit that is damaged, or of a kind that naming has no use for. */
static bool read_unit_header(struct cursor *header, struct dwarf_unit *unit)
{
    uint8_t kind = DW_UT_compile, address_size;
    unit->version = cursor_u16(header);
    if (unit->version >= 5) {
        kind = cursor_u8(header);
        address_size = cursor_u8(header);
        unit->abbrev_offset = cursor_uint(header, unit->offset_size);
    } else {
        unit->abbrev_offset = cursor_uint(header, unit->offset_size);
        address_size = cursor_u8(header);
    }
    if (kind == DW_UT_skeleton || kind == DW_UT_split_compile)
        unit->split_id = cursor_u64(header);
    unit->root = cursor_offset(header);
    if (unit->version < 2 || unit->version > 5 || address_size != 8 || cursor_remaining(header) > INT32_MAX)
        cursor_fail(header);
    return !header->failed && kind != DW_UT_type && kind != DW_UT_split_type;
}

void dwarf_unit_visit(const struct dwarf_unit *unit)
{
    enum { REGION_SIZE = 2 << 20, MOVES_PER_CHECK = 4 };
    struct dwarf *dwarf = unit->file->dwarf;
    uint64_t region = ((uintptr_t)unit->file->info.data + unit->offset) / REGION_SIZE;
    if (region != dwarf->visited_region && ++dwarf->region_moves % MOVES_PER_CHECK == 0)
        elf_image_limit_pages(unit->file->image);
    dwarf->visited_region = region;
}

void dwarf_file_read_units(struct dwarf_file *file)
{
    struct cursor cursor = section_cursor_at(file->info, 0);
    while (cursor_remaining(&cursor)) {
        struct dwarf_unit unit = {.file = file, .offset = cursor_offset(&cursor)};
        struct cursor header = cursor_take_unit(&cursor, &unit.offset_size);
        unit.end = cursor_offset(&cursor);
        if (!header.failed && !cursor_remaining(&header))
            continue; /* padding */
        if (read_unit_header(&header, &unit)) {
            struct dwarf_unit *kept = arena_alloc(&file->dwarf->arena, sizeof *kept);
            *kept = unit;
            kept->skeleton = kept;
            vector_push(&file->units, kept);
        } else if (header.failed) {
            dwarf_file_report_damage(file, ".debug_info", unit.offset);
        }
        dwarf_unit_visit(&unit);
    }
}

size_t dwarf_file_find_unit(const struct dwarf_file *file, uint64_t offset)
{
    size_t low = 0, high = file->units.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (file->units.items[middle]->end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low < file->units.count && file->units.items[low]->offset <= offset ? low : file->units.count;
}

void dwarf_unit_open(struct dwarf_unit *unit)
{
    if (unit->is_open)
        return;
    unit->is_open = true;
    unit->abbreviations = abbreviation_table_for(unit);

    struct dwarf_entry root;
    dwarf_entry_at((struct dwarf_ref){unit, unit->root}, &root);
    unit->str_offsets_base = dwarf_entry_number(&root, FIELD_STR_OFFSETS_BASE);
    unit->rnglists_base = dwarf_entry_number(&root, FIELD_RNGLISTS_BASE);
    if (unit != unit->skeleton && unit->version >= 5) {
        /* A split unit's tables begin right after their headers. */
        size_t length_size = unit->offset_size == 8 ? 12 : 4;
        unit->str_offsets_base = length_size + 4;
        unit->rnglists_base = length_size + 8;
    }
    unit->addr_base = dwarf_entry_number(&root, FIELD_ADDR_BASE);
    unit->ranges_base = dwarf_entry_number(&root, FIELD_RANGES_BASE);
    unit->base_address = dwarf_entry_address(&root, FIELD_LOW_PC);
    unit->compile_folder = dwarf_entry_string(&root, FIELD_COMPILE_FOLDER);
    unit->language = (uint32_t)dwarf_entry_number(&root, FIELD_LANGUAGE);
    unit->has_lines = dwarf_entry_has(&root, FIELD_LINES);
    unit->line_offset = dwarf_entry_number(&root, FIELD_LINES);
    if (dwarf_entry_has(&root, FIELD_SPLIT_ID))
        unit->split_id = dwarf_entry_number(&root, FIELD_SPLIT_ID);
}

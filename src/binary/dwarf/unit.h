/* Files, units and entries: what the parts of the DWARF reader share. */
#pragma once

#include <dwarf.h>

#include "base/cursor.h"
#include "binary/dwarf/dwarf.h"
#include "binary/names/range_table.h"

struct dwarf {
    struct debug_context *context;
    struct name_store *store;
    struct arena arena;
    VECTOR(struct dwarf_file *) files; /* the main one first */
    uint64_t lowest_code;              /* linkers move what they discard to addresses below this */
    range_table listed_ranges;         /* from .debug_aranges, to a unit's number */
    range_table other_ranges;          /* of the units that it omits */
    bool other_ranges_read;
    struct u64_map variables;              /* by address, to a dwarf_ref */
    size_t units_with_variables;           /* that many, from the first, are in the map */
    uint64_t visited_region, region_moves; /* for dwarf_unit_visit() */
};

/* The sections of a binary, a supplement, a .dwo file, or one unit's part of a package. */
struct dwarf_file {
    struct dwarf *dwarf;
    struct elf_image *image;
    struct slice info, abbrev, str, str_offsets, rnglists, line, line_str, addr, ranges;
    VECTOR(struct dwarf_unit *) units; /* in order */
    struct u64_map abbreviations;      /* by offset */
    struct dwarf_file *supplement;
};

struct dwarf_unit {
    struct dwarf_file *file;
    uint64_t offset, root, end; /* in .debug_info: of the header, of the first entry, and after the last */
    uint64_t abbrev_offset, split_id;
    uint16_t version;
    uint8_t offset_size;
    bool is_listed, is_open, split_tried;

    /* Set by dwarf_unit_open(). */
    struct abbreviation_table *abbreviations;
    uint64_t base_address, str_offsets_base, addr_base, rnglists_base, ranges_base, line_offset;
    struct slice compile_folder;
    uint32_t language;
    bool has_lines;

    struct dwarf_unit *skeleton; /* which has the addresses and lines: itself, unless it is split */
    struct dwarf_unit *split;    /* which has a skeleton's entries */
    struct line_table *lines;
    struct unit_index *index;
};

/* A new file of `dwarf`, with no units yet. Retains `image`. `suffix` is "" or ".dwo". */
struct dwarf_file *dwarf_file_create(struct dwarf *dwarf, struct elf_image *image, const char *suffix);
void dwarf_file_destroy(struct dwarf_file *file);
void dwarf_file_read_units(struct dwarf_file *file);
struct slice dwarf_file_section(struct dwarf_file *file, const char *name, const char *suffix);
void dwarf_file_report_damage(struct dwarf_file *file, const char *section, uint64_t offset);

/* The number of the unit that holds `offset`, or the count of units. */
size_t dwarf_file_find_unit(const struct dwarf_file *file, uint64_t offset);

/* Call on turning to a unit. The kernel maps far more than the bytes that are read, so without this a glance at many
 * units leaves the whole file resident. */
void dwarf_unit_visit(const struct dwarf_unit *unit);

/* Reads the first entry's attributes, once. */
void dwarf_unit_open(struct dwarf_unit *unit);

/* The unit that holds the entries of `unit`: itself, or its split unit where that can be found. */
struct dwarf_unit *dwarf_unit_entries(struct dwarf_unit *unit);

static inline struct cursor section_cursor_at(struct slice section, uint64_t offset)
{
    struct cursor cursor = cursor_over(section.data, section.size);
    cursor_seek(&cursor, offset);
    return cursor;
}

/* What an initial length covers, which also tells the size of offsets. */
static inline struct cursor cursor_take_unit(struct cursor *cursor, uint8_t *offset_size)
{
    uint64_t size = cursor_u32(cursor);
    *offset_size = size == UINT32_MAX ? 8 : 4;
    return cursor_sub(cursor, size == UINT32_MAX ? cursor_u64(cursor) : size);
}

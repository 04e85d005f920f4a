#include "binary/dwarf/entry.h"

static uint8_t form_size(uint32_t form, const struct dwarf_unit *unit)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_addr:
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? 8 : unit->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return unit->offset_size;
    default:
        return VARIABLE_SIZE;
    }
}

struct dwarf_value dwarf_value_read(struct cursor *cursor, uint32_t form, const struct dwarf_unit *unit)
{
    if (form == DW_FORM_indirect)
        form = (uint32_t)cursor_varint(cursor);
    struct dwarf_value value = {.form = form};
    switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        value.number = cursor_varint(cursor);
        break;
    case DW_FORM_sdata:
        value.number = (uint64_t)cursor_signed_varint(cursor);
        break;
    case DW_FORM_string:
        value.number = cursor_offset(cursor);
        cursor_string(cursor);
        break;
    case DW_FORM_exprloc:
    case DW_FORM_block:
        value.number = cursor_offset(cursor);
        cursor_skip(cursor, cursor_varint(cursor));
        break;
    case DW_FORM_block1:
        value.number = cursor_offset(cursor);
        cursor_skip(cursor, cursor_u8(cursor));
        break;
    case DW_FORM_block2:
        cursor_skip(cursor, cursor_u16(cursor));
        break;
    case DW_FORM_block4:
        cursor_skip(cursor, cursor_u32(cursor));
        break;
    default:
        if (form_size(form, unit) == VARIABLE_SIZE)
            cursor_fail(cursor);
        else
            value.number = cursor_uint(cursor, form_size(form, unit));
    }
    return value;
}

struct slice dwarf_value_string(struct dwarf_value value, const struct dwarf_unit *unit, struct slice section)
{
    const struct dwarf_file *file = unit->file;
    switch (value.form) {
    case DW_FORM_string:
        return elf_string_at(section, value.number);
    case DW_FORM_strp:
        return elf_string_at(file->str, value.number);
    case DW_FORM_line_strp:
        return elf_string_at(file->line_str, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return file->supplement ? elf_string_at(file->supplement->str, value.number) : SLICE("");
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
        struct cursor slot =
            section_cursor_at(file->str_offsets, unit->str_offsets_base + value.number * unit->offset_size);
        uint64_t offset = cursor_uint(&slot, unit->offset_size);
        return slot.failed ? SLICE("") : elf_string_at(file->str, offset);
    }
    default:
        return SLICE("");
    }
}

enum { MAX_ATTRIBUTES = 255 };

static enum field field_of(uint64_t attribute)
{
    static const uint8_t standard[] = {
        [DW_AT_name] = FIELD_NAME,
        [DW_AT_linkage_name] = FIELD_LINKAGE_NAME,
        [DW_AT_low_pc] = FIELD_LOW_PC,
        [DW_AT_high_pc] = FIELD_HIGH_PC,
        [DW_AT_ranges] = FIELD_RANGES,
        [DW_AT_abstract_origin] = FIELD_ORIGIN,
        [DW_AT_specification] = FIELD_SPECIFICATION,
        [DW_AT_sibling] = FIELD_SIBLING,
        [DW_AT_type] = FIELD_TYPE,
        [DW_AT_external] = FIELD_EXTERNAL,
        [DW_AT_artificial] = FIELD_ARTIFICIAL,
        [DW_AT_decl_file] = FIELD_DECL_FILE,
        [DW_AT_decl_line] = FIELD_DECL_LINE,
        [DW_AT_decl_column] = FIELD_DECL_COLUMN,
        [DW_AT_call_file] = FIELD_CALL_FILE,
        [DW_AT_call_line] = FIELD_CALL_LINE,
        [DW_AT_call_column] = FIELD_CALL_COLUMN,
        [DW_AT_language] = FIELD_LANGUAGE,
        [DW_AT_stmt_list] = FIELD_LINES,
        [DW_AT_comp_dir] = FIELD_COMPILE_FOLDER,
        [DW_AT_dwo_name] = FIELD_SPLIT_NAME,
        [DW_AT_str_offsets_base] = FIELD_STR_OFFSETS_BASE,
        [DW_AT_addr_base] = FIELD_ADDR_BASE,
        [DW_AT_rnglists_base] = FIELD_RNGLISTS_BASE,
        [DW_AT_location] = FIELD_LOCATION,
        [DW_AT_data_member_location] = FIELD_MEMBER_OFFSET,
        [DW_AT_byte_size] = FIELD_BYTE_SIZE,
        [DW_AT_upper_bound] = FIELD_UPPER_BOUND,
        [DW_AT_count] = FIELD_ELEMENT_COUNT,
    };
    switch (attribute) {
    case DW_AT_MIPS_linkage_name:
        return FIELD_LINKAGE_NAME;
    case DW_AT_GNU_dwo_name:
        return FIELD_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return FIELD_SPLIT_ID;
    case DW_AT_GNU_addr_base:
        return FIELD_ADDR_BASE;
    case DW_AT_GNU_ranges_base:
        return FIELD_RANGES_BASE;
    default:
        return attribute < ARRAY_COUNT(standard) ? standard[attribute] : FIELD_IGNORED;
    }
}

static const struct abbreviation *read_abbreviation(struct cursor *cursor, const struct dwarf_unit *unit)
{
    struct abbreviation head = {.tag = (uint32_t)cursor_varint(cursor)};
    head.has_children = cursor_u8(cursor);
    struct attribute_spec specs[MAX_ATTRIBUTES];
    for (;;) {
        uint64_t attribute = cursor_varint(cursor), form = cursor_varint(cursor);
        if (!attribute && !form)
            break;
        if (head.count == MAX_ATTRIBUTES || form > UINT16_MAX) {
            cursor_fail(cursor);
            break;
        }
        struct attribute_spec spec = {(uint16_t)form, field_of(attribute), form_size((uint32_t)form, unit)};
        if (form == DW_FORM_implicit_const)
            spec.implicit_value = (uint32_t)cursor_signed_varint(cursor);
        if (head.fixed_count == head.count && spec.size != VARIABLE_SIZE) {
            head.fixed_count++;
            head.fixed_size += spec.size;
        }
        head.fields |= FIELD_BIT(spec.field);
        specs[head.count++] = spec;
    }
    if (cursor->failed)
        return NULL;
    struct abbreviation *kept = arena_alloc(&unit->file->dwarf->arena, sizeof head + head.count * sizeof *specs);
    *kept = head;
    memcpy(kept->specs, specs, head.count * sizeof *specs);
    return kept;
}

const struct abbreviation *abbreviation_table_search(struct dwarf_unit *unit, uint64_t code)
{
    struct abbreviation_table *table = unit->abbreviations;
    const struct u64_entry *known = u64_map_find(&table->others, code);
    if (known)
        return known->pointer;
    for (uint64_t next; (next = cursor_varint(&table->rest));) {
        const struct abbreviation *abbreviation = read_abbreviation(&table->rest, unit);
        if (!abbreviation)
            break;
        if (next == table->in_order.count + 1)
            vector_push(&table->in_order, abbreviation);
        else
            u64_map_insert(&table->others, next)->pointer = (void *)abbreviation;
        if (next == code)
            return abbreviation;
    }
    cursor_fail(&table->rest);
    return NULL;
}

struct abbreviation_table *abbreviation_table_for(struct dwarf_unit *unit)
{
    /* The sizes of forms depend on the unit, so only like units share a table. */
    uint64_t key = unit->abbrev_offset << 2 | (unit->offset_size == 8) << 1 | (unit->version == 2);
    struct u64_entry *entry = u64_map_insert(&unit->file->abbreviations, key);
    if (!entry->pointer) {
        struct abbreviation_table *table = arena_alloc(&unit->file->dwarf->arena, sizeof *table);
        table->rest = section_cursor_at(unit->file->abbrev, unit->abbrev_offset);
        entry->pointer = table;
    }
    return entry->pointer;
}

uint64_t dwarf_ref_key(struct dwarf_ref ref)
{
    return ref.unit ? (uintptr_t)ref.unit->file->info.data + ref.offset : 0;
}

struct cursor dwarf_entries_from(struct dwarf_ref ref)
{
    dwarf_unit_open(ref.unit);
    return section_cursor_at(slice_take(ref.unit->file->info, ref.unit->end), ref.offset);
}

/* Constant sizes compile to single loads. */
static inline uint64_t read_fixed(struct cursor *cursor, size_t size)
{
    return size == 4   ? cursor_u32(cursor)
           : size == 1 ? cursor_u8(cursor)
           : size == 2 ? cursor_u16(cursor)
           : size == 8 ? cursor_u64(cursor)
                       : cursor_uint(cursor, size);
}

void dwarf_entry_read(struct dwarf_unit *unit, struct cursor *cursor, const struct abbreviation *abbreviation,
                      struct dwarf_entry *entry)
{
    entry->unit = unit;
    entry->tag = abbreviation->tag;
    entry->has_children = abbreviation->has_children;
    for (size_t i = 0; i < abbreviation->count; i++) {
        struct attribute_spec spec = abbreviation->specs[i];
        struct dwarf_value *value = &entry->values[spec.field];
        if (spec.size == VARIABLE_SIZE)
            *value = dwarf_value_read(cursor, spec.form, unit);
        else if (spec.size)
            *value = (struct dwarf_value){read_fixed(cursor, spec.size), spec.form};
        else
            *value = (struct dwarf_value){spec.form == DW_FORM_flag_present ? 1 : spec.implicit_value, spec.form};
    }
    entry->fields = cursor->failed ? 0 : abbreviation->fields;
}

void dwarf_entry_skip_tree(struct dwarf_unit *unit, struct cursor *cursor, const struct abbreviation *abbreviation)
{
    if (abbreviation->fields & FIELD_BIT(FIELD_SIBLING)) {
        struct dwarf_entry entry;
        dwarf_entry_read(unit, cursor, abbreviation, &entry);
        struct dwarf_ref sibling = dwarf_entry_ref(&entry, FIELD_SIBLING);
        if (sibling.unit == unit && sibling.offset >= cursor_offset(cursor)) {
            cursor_seek(cursor, sibling.offset);
            return;
        }
    } else {
        dwarf_entry_skip(unit, cursor, abbreviation);
    }
    for (size_t depth = abbreviation->has_children; depth && !cursor->failed;) {
        const struct abbreviation *child = dwarf_entry_begin(unit, cursor);
        if (!child) {
            depth--;
            continue;
        }
        dwarf_entry_skip(unit, cursor, child);
        depth += child->has_children;
    }
}

struct cursor dwarf_entry_at(struct dwarf_ref ref, struct dwarf_entry *entry)
{
    entry->unit = ref.unit;
    entry->tag = entry->fields = 0;
    entry->has_children = false;
    if (!ref.unit)
        return cursor_over(NULL, 0);
    struct cursor cursor = dwarf_entries_from(ref);
    const struct abbreviation *abbreviation = dwarf_entry_begin(ref.unit, &cursor);
    if (abbreviation)
        dwarf_entry_read(ref.unit, &cursor, abbreviation, entry);
    if (cursor.failed)
        dwarf_file_report_damage(ref.unit->file, ".debug_info", ref.offset);
    return cursor;
}

struct slice dwarf_entry_string(const struct dwarf_entry *entry, enum field field)
{
    if (!dwarf_entry_has(entry, field))
        return SLICE("");
    return dwarf_value_string(entry->values[field], entry->unit, entry->unit->file->info);
}

static struct dwarf_ref ref_in_file(const struct dwarf_file *file, uint64_t offset)
{
    size_t number = file ? dwarf_file_find_unit(file, offset) : 0;
    return (struct dwarf_ref){file && number < file->units.count ? file->units.items[number] : NULL, offset};
}

struct dwarf_ref dwarf_entry_ref(const struct dwarf_entry *entry, enum field field)
{
    if (!dwarf_entry_has(entry, field))
        return (struct dwarf_ref){0};
    struct dwarf_unit *unit = entry->unit;
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): a field that it has is set */
    uint64_t number = entry->values[field].number;
    switch (entry->values[field].form) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        return (struct dwarf_ref){number < unit->end - unit->offset ? unit : NULL, unit->offset + number};
    case DW_FORM_ref_addr:
        return ref_in_file(unit->file, number);
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt:
        return ref_in_file(unit->file->supplement, number);
    default:
        return (struct dwarf_ref){0};
    }
}

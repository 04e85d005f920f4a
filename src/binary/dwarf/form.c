#include "binary/dwarf/entry.h"
#include "binary/elf/elf_headers.h"

uint8_t dwarf_form_size(uint32_t form, const struct dwarf_unit *unit)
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
        if (dwarf_form_size(form, unit) == VARIABLE_SIZE)
            cursor_fail(cursor);
        else
            value.number = cursor_uint(cursor, dwarf_form_size(form, unit));
    }
    return value;
}

struct slice dwarf_value_string(struct dwarf_value value, const struct dwarf_unit *unit, struct slice section)
{
    const struct dwarf_file *file = unit->file;
    switch (value.form) {
    case DW_FORM_string:
        return string_at(section, value.number);
    case DW_FORM_strp:
        return string_at(file->str, value.number);
    case DW_FORM_line_strp:
        return string_at(file->line_str, value.number);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return file->supplement ? string_at(file->supplement->str, value.number) : SLICE("");
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
        struct cursor slot =
            section_cursor_at(file->str_offsets, unit->str_offsets_base + value.number * unit->offset_size);
        uint64_t offset = cursor_uint(&slot, unit->offset_size);
        return slot.failed ? SLICE("") : string_at(file->str, offset);
    }
    default:
        return SLICE("");
    }
}

/* Reading debugging information entries, of which only the attributes below are kept. */
#pragma once

#include "binary/dwarf/unit.h"

enum field {
    FIELD_IGNORED,
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_LOW_PC,
    FIELD_HIGH_PC,
    FIELD_RANGES,
    FIELD_ORIGIN,
    FIELD_SPECIFICATION,
    FIELD_SIBLING,
    FIELD_TYPE,
    FIELD_EXTERNAL,
    FIELD_ARTIFICIAL,
    FIELD_DECL_FILE,
    FIELD_DECL_LINE,
    FIELD_DECL_COLUMN,
    FIELD_CALL_FILE,
    FIELD_CALL_LINE,
    FIELD_CALL_COLUMN,
    FIELD_LANGUAGE,
    FIELD_LINES,
    FIELD_COMPILE_FOLDER,
    FIELD_SPLIT_NAME,
    FIELD_SPLIT_ID,
    FIELD_STR_OFFSETS_BASE,
    FIELD_ADDR_BASE,
    FIELD_RNGLISTS_BASE,
    FIELD_RANGES_BASE,
    FIELD_LOCATION,
    FIELD_MEMBER_OFFSET,
    FIELD_BYTE_SIZE,
    FIELD_UPPER_BOUND,
    FIELD_ELEMENT_COUNT,
    FIELD_COUNT
};

_Static_assert(FIELD_COUNT <= 32, "a field is a bit of 32");

#define FIELD_BIT(field) (UINT32_C(1) << (field))

enum { VARIABLE_SIZE = 255 };

struct attribute_spec {
    uint16_t form;
    uint8_t field; /* enum field */
    uint8_t size;  /* or VARIABLE_SIZE */
    uint32_t implicit_value;
};

struct abbreviation {
    uint32_t tag;
    uint32_t fields;     /* FIELD_BIT of each that it has */
    uint32_t fixed_size; /* of the attributes before the first of variable size */
    uint16_t fixed_count, count;
    bool has_children;
    struct attribute_spec specs[];
};

/* Parsed only as far as the codes asked for. */
struct abbreviation_table {
    VECTOR(const struct abbreviation *) in_order; /* codes 1, 2, 3...: the usual numbering */
    struct u64_map others;
    struct cursor rest;
};

struct abbreviation_table *abbreviation_table_for(struct dwarf_unit *unit);
const struct abbreviation *abbreviation_table_search(struct dwarf_unit *unit, uint64_t code);

struct dwarf_value {
    uint64_t number; /* for DW_FORM_string and an expression, its offset in the section */
    uint32_t form;
};

struct dwarf_value dwarf_value_read(struct cursor *cursor, uint32_t form, const struct dwarf_unit *unit);
struct slice dwarf_value_string(struct dwarf_value value, const struct dwarf_unit *unit, struct slice section);

struct dwarf_entry {
    struct dwarf_unit *unit;
    uint32_t tag, fields;
    bool has_children;
    struct dwarf_value values[FIELD_COUNT]; /* only those in `fields` are set */
};

/* From an entry to the end of its unit, which this opens. */
struct cursor dwarf_entries_from(struct dwarf_ref ref);

/* Starts on the next entry. NULL at the end of a list of children, and on damage, which fails the cursor. */
static inline const struct abbreviation *dwarf_entry_begin(struct dwarf_unit *unit, struct cursor *cursor)
{
    uint64_t code = cursor_varint(cursor);
    if (LIKELY(code - 1 < unit->abbreviations->in_order.count))
        return unit->abbreviations->in_order.items[code - 1];
    const struct abbreviation *abbreviation = code ? abbreviation_table_search(unit, code) : NULL;
    if (code && !abbreviation)
        cursor_fail(cursor);
    return abbreviation;
}

/* One of these three follows dwarf_entry_begin(). The last passes the entry's children too. */
void dwarf_entry_read(struct dwarf_unit *unit, struct cursor *cursor, const struct abbreviation *abbreviation,
                      struct dwarf_entry *entry);

static inline void dwarf_entry_skip(const struct dwarf_unit *unit, struct cursor *cursor,
                                    const struct abbreviation *abbreviation)
{
    cursor_skip(cursor, abbreviation->fixed_size);
    for (size_t i = abbreviation->fixed_count; i < abbreviation->count; i++) {
        if (abbreviation->specs[i].size == VARIABLE_SIZE)
            dwarf_value_read(cursor, abbreviation->specs[i].form, unit);
        else
            cursor_skip(cursor, abbreviation->specs[i].size);
    }
}

void dwarf_entry_skip_tree(struct dwarf_unit *unit, struct cursor *cursor, const struct abbreviation *abbreviation);

/* Reads the entry at `ref`, and returns a cursor on what follows it. On failure the entry has tag 0 and no fields. */
struct cursor dwarf_entry_at(struct dwarf_ref ref, struct dwarf_entry *entry);

static inline bool dwarf_entry_has(const struct dwarf_entry *entry, enum field field)
{
    return entry->fields & FIELD_BIT(field);
}

/* Each gives 0, empty or none for a missing attribute. */
static inline uint64_t dwarf_entry_number(const struct dwarf_entry *entry, enum field field)
{
    return dwarf_entry_has(entry, field) ? entry->values[field].number : 0;
}

struct slice dwarf_entry_string(const struct dwarf_entry *entry, enum field field);
struct dwarf_ref dwarf_entry_ref(const struct dwarf_entry *entry, enum field field);
uint64_t dwarf_entry_address(const struct dwarf_entry *entry, enum field field);
uint64_t dwarf_indexed_address(const struct dwarf_unit *unit, uint64_t index);

/* Adds the entry's address ranges, but for those of discarded code. */
void dwarf_entry_add_ranges(const struct dwarf_entry *entry, range_table *table, uint32_t id);

#include "unwind/cfi.h"

#include <dwarf.h>

#include "base/arena.h"
#include "base/id_index.h"
#include "base/u64_map.h"
#include "base/vector.h"
#include "unwind/cfi_entry.h"
#include "unwind/cfi_program.h"

struct indexed_entry {
    uint64_t start, offset;
};

/* Finds the entry that covers an address in one section: by the linker's table, or by one built on first use. */
struct cfi_index {
    struct cfi_section section, header;
    enum cfi_flavour flavour;
    bool prepared;
    const uint8_t *linker_table;
    size_t count;
    VECTOR(struct indexed_entry) own_table;
};

/* A row of .eh_frame_hdr, in the one encoding that linkers write. Both count from the start of that section. */
struct linker_row {
    int32_t start, entry;
};

bool cfi_header_find_frames(const struct cfi_section *header, uint64_t *address)
{
    struct cursor cursor = cursor_over(header->data, header->size);
    uint8_t version = cursor_u8(&cursor), encoding = cursor_u8(&cursor);
    cursor_u16(&cursor);
    *address = cfi_read_pointer(&cursor, header, encoding);
    return !cursor.failed && version == 1;
}

static bool use_linker_table(struct cfi_index *index)
{
    struct cursor cursor = cursor_over(index->header.data, index->header.size);
    uint8_t version = cursor_u8(&cursor);
    uint8_t section_encoding = cursor_u8(&cursor);
    uint8_t count_encoding = cursor_u8(&cursor);
    uint8_t row_encoding = cursor_u8(&cursor);
    cfi_read_pointer(&cursor, &index->header, section_encoding);
    uint64_t count = cfi_read_pointer(&cursor, &index->header, count_encoding);
    if (cursor.failed || version != 1 || row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || !count ||
        count > cursor_remaining(&cursor) / sizeof(struct linker_row))
        return false;
    index->linker_table = cursor.position;
    index->count = count;
    return true;
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct indexed_entry *)a)->start, ((const struct indexed_entry *)b)->start);
}

static void build_own_table(struct cfi_index *index)
{
    uint64_t offset = 0;
    do {
        struct cfi_entry entry;
        if (cfi_entry_read(&index->section, index->flavour, offset, &entry))
            vector_push(&index->own_table, (struct indexed_entry){entry.start, offset});
    } while (cfi_entry_skip(&index->section, index->flavour, &offset));
    vector_sort(&index->own_table, compare_starts);
    index->count = index->own_table.count;
}

static struct indexed_entry row_at(const struct cfi_index *index, size_t position)
{
    if (!index->linker_table)
        return index->own_table.items[position];
    struct linker_row row;
    memcpy(&row, index->linker_table + position * sizeof row, sizeof row);
    uint64_t base = index->header.address;
    return (struct indexed_entry){base + (uint64_t)row.start, base + (uint64_t)row.entry - index->section.address};
}

static bool cfi_index_find(struct cfi_index *index, uint64_t address, struct cfi_entry *entry)
{
    if (!index->prepared && !use_linker_table(index))
        build_own_table(index);
    index->prepared = true;

    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (row_at(index, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }

    /* An empty function can share its start with the one that we want. */
    for (size_t at = low; at && low - at < 4 && row_at(index, at - 1).start == row_at(index, low - 1).start; at--)
        if (cfi_entry_read(&index->section, index->flavour, row_at(index, at - 1).offset, entry) &&
            entry->start <= address && address < entry->end)
            return true;
    return false;
}

/* The loader's _start has no entry, and calls _dl_start and _dl_init within this many bytes. */
enum { ENTRY_CODE_BYTES = 80 };

struct rule_row {
    uint32_t offset; /* from the function's start */
    uint32_t rule;
};

struct cfi_table {
    struct u64_map by_address; /* rules, and NULL where there is none */
    struct u64_map derived;
    struct cfi_index eh_frame, debug_frame;
    uint64_t entry;
    const struct unwind_cpu *cpu;

    struct u64_map functions; /* by start: its first row and its row count, packed */
    VECTOR(struct rule_row) rows;
    uint64_t compiling; /* the start of the function whose rows are being added */

    VECTOR(const struct cfi_rule *) rules;
    struct id_index rule_index;
    struct arena rule_bytes;
};

struct cfi_table *cfi_table_create(const struct cfi_sections *sections, const struct unwind_cpu *cpu)
{
    struct cfi_table *table = memory_new(struct cfi_table);
    table->eh_frame = (struct cfi_index){sections->eh_frame, sections->eh_frame_hdr, CFI_EH_FRAME};
    table->debug_frame = (struct cfi_index){sections->debug_frame, {0}, CFI_DEBUG_FRAME};
    table->entry = sections->entry;
    table->cpu = cpu;
    return table;
}

void cfi_table_destroy(struct cfi_table *table)
{
    if (!table)
        return;
    u64_map_deinit(&table->by_address);
    u64_map_deinit(&table->derived);
    u64_map_deinit(&table->functions);
    vector_deinit(&table->eh_frame.own_table);
    vector_deinit(&table->debug_frame.own_table);
    vector_deinit(&table->rows);
    vector_deinit(&table->rules);
    id_index_deinit(&table->rule_index);
    arena_deinit(&table->rule_bytes);
    memory_free(table);
}

static bool find_entry(struct cfi_table *table, uint64_t address, struct cfi_entry *entry)
{
    return cfi_index_find(&table->eh_frame, address, entry) || cfi_index_find(&table->debug_frame, address, entry);
}

bool cfi_table_function(struct cfi_table *table, uint64_t address, uint64_t *start, uint64_t *end)
{
    struct cfi_entry entry;
    if (!find_entry(table, address, &entry))
        return false;
    *start = entry.start;
    *end = entry.end;
    return true;
}

/* A whole library has only some thousands of distinct rules, so they stay in the CPU's cache. */
static uint32_t intern_rule(struct cfi_table *table, const struct cfi_rule *rule)
{
    size_t size = rule_size(rule);
    uint64_t hash = hash_bytes(rule, size);
    id_index_for_each (id, &table->rule_index, hash) {
        const struct cfi_rule *known = table->rules.items[id];
        if (known->count == rule->count && memcmp((const void *)known, (const void *)rule, size) == 0)
            return id;
    }
    uint32_t id = (uint32_t)table->rules.count;
    vector_push(&table->rules, memcpy(arena_alloc(&table->rule_bytes, size), rule, size));
    id_index_insert(&table->rule_index, hash, id);
    return id;
}

static const struct cfi_rule *keep_rule(struct cfi_table *table, const struct cfi_rule *rule)
{
    uint32_t id = intern_rule(table, rule);
    return table->rules.items[id];
}

static void add_row(void *context, uint64_t address, const struct cfi_rule *rule)
{
    struct cfi_table *table = context;
    uint64_t offset = address - table->compiling;
    vector_push(&table->rows, (struct rule_row){(uint32_t)MIN(offset, UINT32_MAX), intern_rule(table, rule)});
}

static const struct cfi_rule *rule_in_function(struct cfi_table *table, const struct cfi_entry *entry, uint64_t address)
{
    struct u64_entry *function = u64_map_insert(&table->functions, entry->start);
    if (!function->value) {
        size_t first = table->rows.count;
        table->compiling = entry->start;
        cfi_program_run(entry, table->cpu, add_row, table);
        function->value = pack_ids((uint32_t)first, (uint32_t)(table->rows.count - first));
    }

    const struct rule_row *rows = &table->rows.items[function->value >> 32];
    for (size_t count = (uint32_t)function->value; count > 1;) {
        size_t half = count / 2;
        rows += rows[half].offset <= address - entry->start ? half : 0;
        count -= half;
    }
    return table->rules.items[rows->rule];
}

static __attribute__((noinline)) const struct cfi_rule *look_up(struct cfi_table *table, uint64_t address)
{
    if (!table->cpu)
        return NULL;
    const struct cfi_rule *rule = NULL;
    struct cfi_entry entry;
    if (find_entry(table, address, &entry))
        rule = rule_in_function(table, &entry, address);
    else if (table->entry && address - table->entry < ENTRY_CODE_BYTES && !find_entry(table, table->entry, &entry))
        rule = keep_rule(table, &(struct cfi_rule){.flags = RULE_ROOT});

    /* On Arm, glibc's _start says that it has no caller only from its second instruction on. */
    if (table->cpu->has_link_register && rule && address == table->entry && find_entry(table, address + 4, &entry)) {
        const struct cfi_rule *next = rule_in_function(table, &entry, address + 4);
        rule = next->flags & RULE_ROOT ? next : rule;
    }
    u64_map_insert(&table->by_address, address)->pointer = (void *)rule;
    return rule;
}

const struct cfi_rule *cfi_table_rule(struct cfi_table *table, uint64_t address)
{
    const struct u64_entry *known = u64_map_find(&table->by_address, address);
    return LIKELY(known) ? known->pointer : look_up(table, address);
}

const struct cfi_rule *cfi_table_derived_rule(const struct cfi_table *table, uint64_t address)
{
    const struct u64_entry *known = u64_map_find(&table->derived, address);
    return known ? known->pointer : NULL;
}

const struct cfi_rule *cfi_table_add_derived_rule(struct cfi_table *table, uint64_t address,
                                                  const struct cfi_rule *rule)
{
    return u64_map_insert(&table->derived, address)->pointer = (void *)keep_rule(table, rule);
}

#include "unwind/cfi_index.h"

#include <dwarf.h>

/* A row of .eh_frame_hdr, in the one encoding that linkers write. Both count from the start of that section. */
struct linker_row {
    int32_t start, entry;
};

void cfi_index_deinit(struct cfi_index *index)
{
    vector_deinit(&index->own_table);
}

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

bool cfi_index_find(struct cfi_index *index, uint64_t address, struct cfi_entry *entry)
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

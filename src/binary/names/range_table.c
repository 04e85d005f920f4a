#include "binary/names/range_table.h"

enum { DIGIT_BITS = 8, DIGIT_VALUES = 1 << DIGIT_BITS, SMALL_TABLE = 48 };

static void insertion_sort(struct range_entry *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct range_entry item = items[i];
        size_t at = i;
        for (; at && items[at - 1].start > item.start; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* Only the few digits in which addresses differ take a pass, which makes this several times faster than qsort. */
static void radix_sort(range_table *table)
{
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < table->count; i++) {
        differing |= table->items[i].start ^ table->items[0].start;
        sorted &= table->items[i - 1].start <= table->items[i].start;
    }
    if (sorted)
        return;

    struct range_entry *from = table->items, *to = memory_resize(NULL, table->count, sizeof *to);
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!((differing >> shift) % DIGIT_VALUES))
            continue;
        size_t next[DIGIT_VALUES + 1] = {0};
        for (size_t i = 0; i < table->count; i++)
            next[(from[i].start >> shift) % DIGIT_VALUES + 1]++;
        for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < table->count; i++)
            to[next[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
        struct range_entry *spare = from;
        from = to;
        to = spare;
    }
    memory_free(to);
    table->items = from;
    table->capacity = table->count;
}

static const struct range_entry *first_reaching_past(const struct range_entry *entry, uint64_t address)
{
    while (entry && entry->end <= address)
        entry = entry->overlapped ? entry - entry->overlapped : NULL;
    return entry;
}

void range_table_sort(range_table *table)
{
    if (table->count <= SMALL_TABLE)
        insertion_sort(table->items, table->count);
    else
        radix_sort(table);
    for (size_t i = 0; i < table->count; i++) {
        struct range_entry *entry = &table->items[i];
        const struct range_entry *earlier = i ? first_reaching_past(entry - 1, entry->start) : NULL;
        entry->overlapped = earlier ? (uint32_t)(entry - earlier) : 0;
    }
}

const struct range_entry *range_table_floor(const range_table *table, uint64_t address)
{
    size_t low = 0, high = table->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &table->items[low - 1] : NULL;
}

const struct range_entry *range_table_find(const range_table *table, uint64_t address)
{
    return first_reaching_past(range_table_floor(table, address), address);
}

const struct range_entry *range_table_find_next(const struct range_entry *entry, uint64_t address)
{
    return entry->overlapped ? first_reaching_past(entry - entry->overlapped, address) : NULL;
}

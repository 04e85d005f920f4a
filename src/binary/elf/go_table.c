#include "binary/elf/go_table.h"

#include "base/cursor.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

/* A function's record is 32-bit words. Its optional tables follow the fixed ones, of which Go 1.20 added one. */
enum { WORD_NAME = 1, WORD_FILES = 5, WORD_LINES = 6, WORD_TABLE_COUNT = 7, WORD_UNIT = 8 };
enum { WORDS_1_18 = 10, WORDS_1_20 = 11, TABLE_INLINED = 2 };

struct go_table go_table_open(const struct elf_image *image)
{
    struct go_table table = {.function_count = 0};
    const struct elf_section *section = elf_image_find_section(image, ".gopclntab");
    if (!section && !(section = elf_image_find_section(image, ".data.rel.ro.gopclntab")))
        return table;
    struct cursor header = cursor_over(section->bytes.data, section->bytes.size);
    uint32_t magic = cursor_u32(&header);
    cursor_skip(&header, 2);
    table.instruction_size = cursor_u8(&header);
    uint8_t pointer_size = cursor_u8(&header);
    uint64_t count = cursor_u64(&header);
    cursor_skip(&header, 8); /* the count of files */
    table.text_start = cursor_u64(&header);
    struct slice *parts[] = {&table.names, &table.units, &table.files, &table.values, &table.functions};
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++)
        *parts[i] = slice_skip(section->bytes, cursor_u64(&header));
    table.record_words = magic == MAGIC_1_18 ? WORDS_1_18 : WORDS_1_20;
    if ((magic == MAGIC_1_18 || magic == MAGIC_1_20) && pointer_size == 8 && table.text_start &&
        count < table.functions.size / 8)
        table.function_count = count;
    return table;
}

static uint32_t word(struct slice words, uint64_t index)
{
    struct cursor cursor = cursor_over(words.data, words.size);
    cursor_seek(&cursor, index * 4);
    return cursor_u32(&cursor);
}

/* A table is pairs of steps, in value and in address. -1 where it has no value. */
static int32_t value_at(const struct go_table *table, uint32_t table_offset, uint64_t code_offset)
{
    struct cursor cursor = cursor_over(table->values.data, table_offset ? table->values.size : 0);
    cursor_seek(&cursor, table_offset);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; end <= code_offset; end += cursor_varint(&cursor) * table->instruction_size) {
        uint32_t zigzag = (uint32_t)cursor_varint(&cursor);
        if (cursor.failed || (!zigzag && end))
            return -1;
        value += (zigzag >> 1) ^ -(zigzag & 1);
    }
    return (int32_t)value;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_place *place)
{
    /* Pairs of a start and a record's offset; one more start ends the last function. */
    uint64_t offset = address - table->text_start, low = 0, high = table->function_count;
    if (!high || offset < word(table->functions, 0) || offset >= word(table->functions, 2 * high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(word(table->functions, 2 * middle) <= offset ? &low : &high) = middle;
    }
    struct slice record = slice_skip(table->functions, word(table->functions, 2 * low + 1));
    *place = (struct go_place){elf_string_at(table->names, word(record, WORD_NAME)), SLICE(""),
                               table->text_start + word(table->functions, 2 * low),
                               table->text_start + word(table->functions, 2 * high)};

    uint64_t code_offset = address - place->start;
    int32_t file = value_at(table, word(record, WORD_FILES), code_offset);
    int32_t line = value_at(table, word(record, WORD_LINES), code_offset);
    bool is_inlined = word(record, WORD_TABLE_COUNT) > TABLE_INLINED &&
                      value_at(table, word(record, table->record_words + TABLE_INLINED), code_offset) >= 0;
    if (file >= 0 && line > 0 && !is_inlined) {
        place->file =
            elf_string_at(table->files, word(table->units, (uint64_t)word(record, WORD_UNIT) + (uint32_t)file));
        place->line = (uint32_t)line;
    }
    return place->function.size;
}

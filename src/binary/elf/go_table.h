/* The table of functions and lines that the runtime of Go 1.18 and later needs, and that stripping therefore leaves. */
#pragma once

#include "binary/elf/elf_image.h"

/* All zeros is an empty table. */
struct go_table {
    struct slice names, units, files, values, functions;
    uint64_t function_count, text_start;
    uint8_t instruction_size, record_words;
};

struct go_place {
    struct slice function, file;
    uint64_t start, end; /* of the function */
    uint32_t line;       /* 0, and no file, in inlined code */
};

struct go_table go_table_open(const struct elf_image *image);
bool go_table_find(const struct go_table *table, uint64_t address, struct go_place *place);

/* Reading the headers of an ELF file. */
#pragma once

#include "base/arena.h"
#include "binary/elf/elf_image.h"

/* Fills `facts` from `facts->bytes`, with copies in `arena`. `build_id` becomes the ID's bytes in the file. */
struct error *elf_headers_read(struct elf_facts *facts, struct arena *arena, struct slice *build_id) MUST_CHECK;

/* `notes` is the content of a note section or segment. */
bool elf_notes_find_build_id(struct slice notes, struct slice *id);

/* The text at `offset` in a table of NUL-terminated strings; empty if it is out of bounds. */
static inline struct slice string_at(struct slice table, uint64_t offset)
{
    if (offset >= table.size)
        return SLICE("");
    return (struct slice){table.data + offset, strnlen(table.data + offset, table.size - offset)};
}

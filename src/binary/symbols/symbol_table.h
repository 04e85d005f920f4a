/* The function symbols of a binary, from one or more ELF symbol tables. Names are read only when they are asked for. */
#pragma once

#include "base/id_index.h"
#include "binary/elf/elf_image.h"
#include "binary/names/range_table.h"

struct elf_symbol {
    uint32_t id; /* from 1, within the table; 0 for none */
    struct slice name;
    uint64_t start, size;        /* assembly often gives no size */
    uint8_t binding, visibility; /* STB_ and STV_ */
};

struct symbol_source {
    struct slice symbols, names;
    uint32_t first_id;
};

/* All zeros is an empty table. The images must outlast it. */
struct symbol_table {
    VECTOR(struct symbol_source) sources;
    uint32_t last_id;
    range_table sized;
    range_table labels;    /* symbols without a size, each to the end of its section */
    range_table files;     /* the ids of each source file's local symbols, to the id of its name */
    struct id_index names; /* by linkage name; built on first use */
};

void symbol_table_deinit(struct symbol_table *table);

/* Adds the image's SHT_SYMTAB or SHT_DYNSYM; false if it has none. Call symbol_table_sort() after the last. */
bool symbol_table_add(struct symbol_table *table, const struct elf_image *image, uint32_t section_type);
void symbol_table_sort(struct symbol_table *table);

struct elf_symbol symbol_table_get(const struct symbol_table *table, uint32_t id);

/* The symbol whose size covers `address`. Of several names for it, the one that programmers write. */
struct elf_symbol symbol_table_find(const struct symbol_table *table, uint64_t address);

/* The same for a variable. Few are ever asked for, so they are not indexed. Of aliases, the first will do. */
struct elf_symbol symbol_table_find_object(const struct symbol_table *table, uint64_t address);

/* The symbol without a size that comes last before `address`, unless another symbol lies between. `end` is where the
 * next one begins. */
struct elf_symbol symbol_table_find_label(const struct symbol_table *table, uint64_t address, uint64_t *end);

/* The source file that a static function is listed under; empty for any other. */
struct slice symbol_table_file(const struct symbol_table *table, struct elf_symbol symbol);

/* The symbol that stands for a whole function: `symbol` itself, unless it is a clone or a cold part. */
struct elf_symbol symbol_table_principal(struct symbol_table *table, struct elf_symbol symbol);

/* Appends the id of each sized symbol whose principal is `principal`. */
void symbol_table_pieces(struct symbol_table *table, struct elf_symbol principal, u32_vector *ids);

/* glibc calls its own functions by hidden aliases, such as __GI_strlen. */
static inline struct slice without_internal_prefix(struct slice name)
{
    return slice_starts_with(name, "__GI_") ? slice_skip(name, strlen("__GI_")) : name;
}

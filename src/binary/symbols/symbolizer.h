/* Names for the addresses of one ELF image, from its symbol tables, its DWARF and the debug files that belong to it.
 *
 * Creating one reads nothing. The first lookup finds debug files and indexes the symbols, and a compilation unit is
 * read on its first hit. Lacking information is normal, and damage only costs detail. One thread at a time may call a
 * symbolizer; its results may be read by any (frame.h). Addresses are ELF virtual addresses. */
#pragma once

#include "binary/names/frame.h"
#include "binary/search/debug_search.h"
#include "binary/symbols/symbol_table.h"

struct symbolizer;

/* Retains `image`. `search` may be NULL. `root_fd` is OWN_ROOT, or the root folder of the mount namespace that the
 * image came from, which is searched first. Both are borrowed, and must outlive the symbolizer. */
struct symbolizer *symbolizer_create(struct elf_image *image, const struct debug_search *search, int root_fd);
void symbolizer_destroy(struct symbolizer *symbolizer); /* accepts NULL */
void symbolizer_destroy_at(struct symbolizer **symbolizer);

/* The inline chain at `address`; for a caller, pass the return address minus 1. Never NULL: code without a symbol gets
 * a function without a name, which starts where its unwind entry does, or else at `address`. */
const struct named_frame *symbolizer_resolve(struct symbolizer *symbolizer, uint64_t address);

/* The global variable that holds `address`, down to the member where there is DWARF: "cache.mu". NULL without a symbol.
 * It lasts as long as the symbolizer. */
const char *symbolizer_name_variable(struct symbolizer *symbolizer, uint64_t address);

/* The oldest problem not yet taken, or NULL: damage, or a debug file that was refused. The caller owns it. */
struct error *symbolizer_take_problem(struct symbolizer *symbolizer);

struct address_range {
    uint64_t start, end;
};

typedef VECTOR(struct address_range) address_range_vector;

/* The function whose machine code holds `address`, and the extent of that piece of it: for naming a call's target.
 * It reads no DWARF. NULL if neither a symbol nor an unwind entry covers the address. */
const struct named_function *symbolizer_function_at(struct symbolizer *symbolizer, uint64_t address,
                                                    struct address_range *range);

/* Appends, in order of address, every piece of the function that holds `address`: its body, its cold part and its
 * clones. elf_image_bytes_at() gives their code. */
void symbolizer_function_ranges(struct symbolizer *symbolizer, uint64_t address, address_range_vector *ranges);

/* The function symbols, for a search by name. Empty if the file has been overwritten. */
const struct symbol_table *symbolizer_symbols(struct symbolizer *symbolizer);

/* Appends the entry of each function, and of each of its clones, with this linkage or display name. */
void symbolizer_find_functions(struct symbolizer *symbolizer, const char *name, address_range_vector *ranges);

/* What there is to name addresses with. */
struct symbol_sources {
    const char *symbols_path; /* the file with a full symbol table; NULL if only exported names are known */
    const char *dwarf_path;   /* or NULL */
    size_t function_count;
};

struct symbol_sources symbolizer_sources(struct symbolizer *symbolizer);

/* How much of the code has unwind entries and lines, judged from a few hundred evenly spaced addresses. */
struct symbol_survey {
    uint64_t code_bytes, unwindable_bytes, lined_bytes;
};

struct symbol_survey symbolizer_survey(struct symbolizer *symbolizer);

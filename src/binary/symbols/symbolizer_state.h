/* What symbolizer.c, which resolves through DWARF, shares with function_lookup.c, which does without it. */
#pragma once

#include "binary/dwarf/dwarf.h"
#include "binary/elf/go_table.h"
#include "binary/symbols/symbol_table.h"
#include "binary/symbols/symbolizer.h"

struct symbolizer {
    struct elf_image *image;
    struct debug_context context;
    size_t problems_taken;
    struct name_store store;

    bool is_loaded, is_overwritten, is_go;
    struct elf_image *debug_file, *mini_debug_file; /* or NULL */
    struct elf_image *dwarf_image;                  /* borrowed: `image`, `debug_file` or NULL */
    const char *symbols_path;
    struct symbol_table symbols;
    struct go_table go;

    /* Made on first use. */
    struct dwarf *dwarf;
    struct cfi_table *cfi;

    /* Functions, by symbol id, by start address (those without a symbol), and by the key of a DWARF entry. */
    struct u64_map by_symbol, by_start, by_entry;
    dwarf_frame_vector frames;
};

/* Finds the files and indexes the symbols, once. False if they have been overwritten, and must not be read. */
bool symbolizer_load(struct symbolizer *symbolizer);

/* NULL if there is none, or it must not be read. */
struct dwarf *symbolizer_dwarf(struct symbolizer *symbolizer);

/* A new function, which the caller may complete. */
struct named_function *symbolizer_new_function(struct symbolizer *symbolizer, struct slice symbol);

/* The symbol that covers `address`, or none; and its extent. */
struct elf_symbol symbolizer_find_symbol(struct symbolizer *symbolizer, uint64_t address, struct address_range *range);

const struct named_function *symbolizer_unnamed_function(struct symbolizer *symbolizer, uint64_t start);

bool symbolizer_find_unwind_range(struct symbolizer *symbolizer, uint64_t address, struct address_range *range);

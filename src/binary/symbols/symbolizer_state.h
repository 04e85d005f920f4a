#pragma once

#include "binary/dwarf/dwarf.h"
#include "binary/elf/go_table.h"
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

bool symbolizer_load(struct symbolizer *symbolizer);

/* The code of a process, as a walk sees it. */
#pragma once

#include "unwind/cfi.h"

/* A range of executable memory. Make it the first member of your own type to get that back from a frame. */
struct code_region {
    uint64_t start, end;
    uint64_t bias;         /* an address minus this is an ELF virtual address */
    struct cfi_table *cfi; /* or NULL */
    bool generated;        /* made at run time, and so taken to keep frame pointers */
    bool is_go;            /* its runtime switches stacks in ways that the tables do not tell */
};

static inline const struct cfi_rule *code_region_rule(const struct code_region *region, uint64_t address)
{
    return region->cfi ? cfi_table_rule(region->cfi, address - region->bias) : NULL;
}

/* Regions must stay in place until the frames have been used. */
struct code_source {
    const struct unwind_cpu *cpu; /* which the regions' tables were made for too */
    uint64_t highest_address;     /* no code lies above it. Higher bits of a return address are its signature */

    /* NULL if `address` is not executable. */
    const struct code_region *(*find)(void *context, uint64_t address);
    /* Copies machine code, which lies within `region`. False if it is not at hand. */
    bool (*read)(void *context, const struct code_region *region, uint64_t address, void *bytes, size_t size);
    void *context;
};

static inline const struct code_region *code_source_find(const struct code_source *code, uint64_t address)
{
    return code->find(code->context, address);
}

/* One region's code, read a window at a time. Start with the first two fields set. */
struct code_reader {
    const struct code_source *source;
    const struct code_region *region;
    uint64_t window_start;
    size_t window_size;
    uint8_t window[192];
};

/* At most 64 bytes from `address` on; those outside the region read as 0. False if they are not at hand. */
bool code_reader_get(struct code_reader *reader, uint64_t address, uint8_t *bytes, size_t size);

/* Locations for formats that hold bare addresses, named from the binaries on this machine where they match.
 *
 * A binary is used if its build ID is the one that the profile gives. Without one, it must fill the mapping exactly and
 * be no newer than the profile, or be named by --binary. An address in any other file stays MODULE+0xOFFSET. */
#pragma once

#include "formats/import/importer.h"

struct foreign_mapping {
    struct slice path, build_id;
    uint64_t start, end, offset; /* all of memory, or none, means that addresses are the file's own */
    bool is_relative;            /* addresses count from `start`, where the file's first segment lies */
    bool is_program;             /* --binary stands for it, whatever its name */
};

/* Start with `{.import = import}`. */
struct mapped_code {
    struct import *import;
    VECTOR(struct code_mapping) mappings;
    struct u64_map files; /* by module */
    u32_vector by_start;
};

void mapped_code_deinit(struct mapped_code *code);

/* Returns the mapping's number, from 1. Opens nothing yet. */
uint32_t mapped_code_add(struct mapped_code *code, struct foreign_mapping mapping);

/* Adds a line of /proc/PID/maps if it is executable. False for any other text. */
bool mapped_code_add_line(struct mapped_code *code, struct slice line);

/* The mapping that holds an address, or 0. */
uint32_t mapped_code_find(struct mapped_code *code, uint64_t address);

/* Both give 0 for mapping 0. */
module_id mapped_code_module(const struct mapped_code *code, uint32_t mapping);
uint64_t mapped_code_start(const struct mapped_code *code, uint32_t mapping);

/* The ELF address, for a frame that has a name already. */
uint64_t mapped_code_address(struct mapped_code *code, uint32_t mapping, uint64_t address);

/* For a caller, pass the return address minus 1. In mapping 0, the address itself is the name. */
location_id mapped_code_locate(struct mapped_code *code, uint32_t number, uint64_t address);

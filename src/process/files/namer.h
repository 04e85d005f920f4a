/* Names addresses on a thread of its own, so that reading symbols and DWARF never holds up the samples. */
#pragma once

#include "binary/symbols/kernel_symbols.h"
#include "binary/symbols/symbolizer.h"

/* Where one module's names come from. While `pending` is not 0, its resolver belongs to the naming thread. */
struct name_source {
    struct symbolizer *symbolizer; /* or NULL, and then: */
    struct kernel_symbols *kernel;
    struct frame_interner interner;
    size_t pending;
    struct u64_map locations; /* those asked for, by address */
};

void name_source_deinit(struct name_source *source);

/* A place in a global variable. It is named in the background, as code is. */
struct tracked_variable {
    module_id module;
    uint64_t address; /* in the ELF file */
    bool is_resolved;
    string_id name; /* "cache.mu"; 0 without a symbol */
};

struct namer;

struct namer *namer_create(struct profile *profile);

/* Drops what is pending. */
void namer_destroy(struct namer *namer);

void namer_request(struct namer *namer, struct name_source *source, uint64_t address, location_id location);
void namer_request_variable(struct namer *namer, struct name_source *source, struct tracked_variable *variable);

/* Sends the requests, and applies the answers: those that are ready, or with `wait`, all. */
void namer_exchange(struct namer *namer, bool wait);

/* Turns a reason for missing names into a note for the reader, and destroys it. Accepts NULL. */
void note_naming_problem(struct profile *profile, struct error *problem);

/* Without the file there is no ELF address. The offset goes into the name alone, lest it be taken for one later. */
location_id intern_offset_location(struct profile *profile, module_id module, uint64_t offset);

/* Gives a profile what annotating some functions needs and it does not carry: their code, from binaries with the right
 * build ID, and their source, from disk. */
#pragma once

#include "binary/search/debug_search.h"
#include "query/select/pattern.h"

/* All zeros is the default. */
struct code_loading_options {
    struct debug_search search;
    string_vector source_maps; /* OLD=NEW: look for paths that start with OLD below NEW */
    int syntax;                /* enum assembly_syntax */

    /* Set for a profile whose paths must not be followed: only these are read, and binaries are found by build ID. */
    struct string_table *only_sources;
};

/* What could not be found, or has changed. */
typedef VECTOR(struct error *) code_warnings;
void code_warnings_deinit(code_warnings *warnings);

/* Keeps binaries open between calls. `profile` and `options` must outlive it. */
struct code_loader;

struct code_loader *code_loader_create(struct profile *profile, const struct code_loading_options *options);
void code_loader_destroy(struct code_loader *loader);
void code_loader_destroy_at(struct code_loader **loader);

/* Both only append to the profile, so its queries stay valid. */
void code_loader_add_source(struct code_loader *loader, const struct query *query, const struct function_set *functions,
                            code_warnings *warnings);
void code_loader_add_instructions(struct code_loader *loader, const struct query *query,
                                  const struct function_set *functions, code_warnings *warnings);

/* Reading profiles of any format. A format is recognised by content, compressed or not. */
#pragma once

#include "formats/io/input.h"
#include "profile/profile.h"

/* All zeros is the default. */
struct load_options {
    const char *format;       /* an importer's name; NULL to recognise each file */
    string_vector debug_dirs; /* where to look for the binaries and debug files that name addresses */
    const char *binary;       /* the profiled program, for a format that does not name it; or NULL */
};

/* What was wrong with input that could still be read. Each message names its file. All zeros is an empty list. */
struct load_warnings {
    VECTOR(struct error *) list;
    bool had_kernel_addresses; /* in the last file. The profile has offsets in their place */
};

void load_warnings_deinit(struct load_warnings *warnings);

/* Reads one or more files ("-" is standard input) into one new profile, ready for queries. The caller destroys it.
 * Warnings are added to `warnings`, on failure too. */
struct error *profile_load(const char *const *paths, size_t path_count, const struct load_options *options,
                           struct load_warnings *warnings, struct profile **profile) MUST_CHECK;

/* The same for one input that is already open. */
struct error *profile_load_input(struct input *input, const struct load_options *options,
                                 struct load_warnings *warnings, struct profile **profile) MUST_CHECK;

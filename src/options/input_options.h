/* The options and the loading that every command that reads profiles shares. Embed a `struct load_options` in the
 * command's settings, and list `{"Input", input_options, offsetof(struct settings, input)}` among its groups. */
#pragma once

#include "formats/import/load.h"
#include "options/options.h"

#define DEFAULT_PROFILE_PATH "profile.sear"

/* --from, --debug-dir and --binary. */
extern const struct option_spec input_options[];

/* Reads and merges the files, or DEFAULT_PROFILE_PATH if there are none, and prints the warnings. The caller destroys
 * the profile. */
struct error *input_load(const struct load_options *options, const char *const *paths, size_t path_count,
                         struct profile **profile) MUST_CHECK;

/* Prints the warnings, and empties the list. */
void input_print_warnings(struct load_warnings *warnings);

/* Puts the machine code, line marks and source of the hottest functions into a recording, within a size budget.
 *
 * A recorder forgets its rows as it writes them, so the heat of each stack is counted along the way:
 *
 *     struct code_heat heat = {0};
 *     code_heat_observe(&heat, profile);      before each flush that drops rows, and after the last row
 *     code_embed(profile, &heat, &options);   once every location is named
 *     code_heat_deinit(&heat);
 */
#pragma once

#include "embed/code_extraction.h"
#include "embed/source_file.h"

/* All zeros is a start. */
struct code_heat {
    u64_vector samples_by_stack;
    u64_vector seen_rows; /* for each metric */
};

void code_heat_deinit(struct code_heat *heat);

/* Counts the rows that were added since the last call. */
void code_heat_observe(struct code_heat *heat, const struct profile *profile);

struct code_embedding_options {
    struct binary_finder binaries;
    const struct source_access *source_access; /* NULL embeds no source */
};

/* Cannot fail: code or source that cannot be read is left out. */
void code_embed(struct profile *profile, const struct code_heat *heat, const struct code_embedding_options *options);

/* The source alone, of files that the profile has nothing of. */
void code_embed_source(struct profile *profile, const struct code_heat *heat,
                       const struct code_embedding_options *options);

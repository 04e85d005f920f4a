/* The part of code_embed() that adds source: the lines of the hottest functions, not whole files. */
#pragma once

#include "embed/code_embedding.h"

/* In samples: those at a location, and those in what it calls. */
struct location_heat {
    uint64_t self, below;
};

/* `heat` has an entry for each location. */
void source_embed(struct profile *profile, const struct location_heat *heat,
                  const struct code_embedding_options *options);

/* Naming a profile after it was recorded or imported, from the binaries and debug files at hand. */
#pragma once

#include "binary/search/debug_search.h"
#include "profile/profile.h"

struct module_naming {
    module_id module;
    size_t addresses;      /* the module's locations that have one */
    size_t improved;       /* of those, how many gained something */
    size_t unnamed;        /* how many still have no name */
    struct error *problem; /* why no file was used, or what was wrong with it; or NULL */
};

typedef VECTOR(struct module_naming) module_naming_vector;

/* Names each location that has an ELF address, where that adds a name, a line or inlined calls. Kernel and JIT
 * code are left alone. `search` may be NULL. `report` gains an entry for each module that lacked something.
 *
 * A module without a build ID is named from the file at its path, unless that is newer than the run. */
void profile_name_from_binaries(struct profile *profile, const struct debug_search *search,
                                module_naming_vector *report);

void module_naming_deinit(module_naming_vector *report);

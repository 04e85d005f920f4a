/* Naming a profile after it was recorded or imported, from the binaries and debug files at hand. */
#pragma once

#include "binary/symbols/symbolizer.h"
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

/* Its steps, for a profile that is still growing. */
bool module_holds_elf_code(const struct profile *profile, module_id id);
bool location_lacks_line(const struct profile *profile, location_id id);

/* Returns whether the location has gained a name, a line or inlined calls. The interner is its module's. */
bool location_improve_name(struct frame_interner *interner, const struct elf_image *image,
                           struct symbolizer *symbolizer, location_id id);

/* Gives the code, marks and instructions of the interner's module their functions, lines and callees anew. */
void module_rename_code(struct symbolizer *symbolizer, struct frame_interner *interner);

/* A module's binary or debug file, for a profile whose paths must not be followed. The error has advice if a file was
 * refused, or a server has failed. */
struct error *module_find_by_build_id(const struct profile *profile, module_id id, const struct debug_search *search,
                                      struct elf_image **image) MUST_CHECK;

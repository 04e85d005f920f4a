/* The files that hold one binary's debug information. Each finder returns an image that the caller releases, or NULL.
 */
#pragma once

#include "binary/search/debug_search.h"

typedef VECTOR(struct error *) error_vector;

struct debug_context {
    const struct debug_search *search; /* never NULL */
    int root_fd;
    const char *binary_path;
    error_vector problems; /* files that were refused, and damage */
};

void debug_context_deinit(struct debug_context *context);

/* Keeps `problem` unless it is NULL, or one like it or too many are kept already. */
void debug_context_report(struct debug_context *context, struct error *problem);

bool elf_image_has_dwarf(const struct elf_image *image);

/* The separate file with the DWARF of `binary`, or failing that with its symbol table. */
struct elf_image *debug_files_find(struct debug_context *context, const struct elf_image *binary);

/* The file into which dwz moved what `debug` shares with others. */
struct elf_image *debug_files_find_supplement(struct debug_context *context, const struct elf_image *debug);

/* Offers each .dwo and .dwp file that may hold a split unit to `accept`, until it returns true. */
bool debug_files_offer_split(struct debug_context *context, struct slice compile_folder, struct slice name,
                             bool (*accept)(struct elf_image *image, void *argument), void *argument);

/* The symbols of MiniDebugInfo. */
struct elf_image *debug_files_unpack_mini(struct debug_context *context, const struct elf_image *binary);

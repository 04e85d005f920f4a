/* The files in which --function looks: a target's program, and then its libraries. */
#pragma once

#include "binary/symbols/symbolizer.h"
#include "record/core/source.h"

struct traced_binary {
    char *path; /* as the target knows it */
    int fd;
    uint64_t device, inode;
    struct elf_image *image;
    struct symbolizer *symbolizer;
    bool is_system; /* others' processes run it too */
};

/* All zeros is empty. */
typedef VECTOR(struct traced_binary *) binary_list;

/* Adds those of the target. Files that cannot be read, or are not ELF, are left out. */
void binaries_add_target(binary_list *binaries, const struct recording *recording, const struct debug_search *search);

/* The one that the user names by its path, or by its name up to a dot ("libc"). It is added if it is new. */
struct error *binaries_find(binary_list *binaries, const char *name, const struct debug_search *search,
                            struct traced_binary **found) MUST_CHECK;

void binaries_deinit(binary_list *binaries);

/* The executable mappings of one process, as they are now. All zeros is an empty space. */
#pragma once

#include "process/files/file_table.h"
#include "unwind/code.h"

struct mapping {
    struct code_region region;
    uint64_t file_offset;
    struct tracked_file *file; /* NULL for anonymous memory */
    bool prepared;             /* the region's bias and tables have been looked for */
};

struct address_space {
    VECTOR(struct mapping) mappings; /* in order, and apart */
    uint64_t version;                /* changes when they do */
};

void address_space_deinit(struct address_space *space, struct file_table *files);
void address_space_copy(struct address_space *empty, const struct address_space *from, struct file_table *files);

/* Replaces what lay in the range. It takes over the caller's reference to `file`. */
void address_space_add(struct address_space *space, struct file_table *files, const struct map_event *event,
                       struct tracked_file *file);

/* The mapping that holds `address`, or NULL. Valid until the space changes. */
struct mapping *address_space_find(struct address_space *space, uint64_t address);

/* The last mapping of a file that starts at or before `address`, or NULL. A file's data follows its code. */
struct mapping *address_space_find_file_before(struct address_space *space, uint64_t address);

/* Whether the range has addresses that are unknown, and none of a file. */
bool address_space_has_gap(const struct address_space *space, uint64_t start, uint64_t end);

/* Readies the region for a walk. Its `cfi` stays NULL unless its addresses are known to be those of the file's image.
 */
void mapping_prepare(struct mapping *mapping, struct file_table *files);

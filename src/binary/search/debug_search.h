/* Finding the files that belong to a binary: itself, and its separate debug information. A file with another build ID
 * is never used; without a build ID, the CRC of .gnu_debuglink decides. */
#pragma once

#include "base/vector.h"
#include "binary/elf/elf_image.h"

/* Where to look, beyond the binary's own folder and /usr/lib/debug. All zeros is the default. */
struct debug_search {
    string_vector folders; /* --debug-dir */
    bool debuginfod;       /* ask the servers of DEBUGINFOD_URLS. It waits for the network */
};

/* For `root_fd`: paths mean what they mean to us. */
enum { OWN_ROOT = -1 };

/* Opens a regular file for reading, with `path` and its links resolved below `root_fd`, such as /proc/PID/root. Never
 * blocks on a FIFO or opens a device. Returns the descriptor, or -1 with errno set. */
int open_regular_file(int root_fd, const char *path);

/* The binary that a profile lists: the file at `path`, else one that `search` (which may be NULL) finds, which may hold
 * only debug information. With a `build_id` of "", the file at `path` is taken on trust. "[vdso]" is this kernel's.
 * The error says what was missing or different. */
struct error *debug_search_find_binary(const struct debug_search *search, const char *path, const char *build_id,
                                       struct elf_image **image) MUST_CHECK;

/* The search for one binary's debug information. */
struct debug_context {
    const struct debug_search *search; /* never NULL */
    int root_fd;
    const char *binary_path;
    VECTOR(struct error *) problems; /* files that were refused, and damage */
};

void debug_context_deinit(struct debug_context *context);

/* Keeps `problem` unless it is NULL, or one like it or too many are kept already. */
void debug_context_report(struct debug_context *context, struct error *problem);

bool elf_image_has_dwarf(const struct elf_image *image);

/* Each finder returns an image that the caller releases, or NULL. This one gives the separate file with the DWARF of
 * `binary`, or failing that with its symbol table. */
struct elf_image *debug_files_find(struct debug_context *context, const struct elf_image *binary);

/* The file into which dwz moved what `debug` shares with others. */
struct elf_image *debug_files_find_supplement(struct debug_context *context, const struct elf_image *debug);

/* Offers each .dwo and .dwp file that may hold a split unit to `accept`, until it returns true. */
bool debug_files_offer_split(struct debug_context *context, struct slice compile_folder, struct slice name,
                             bool (*accept)(struct elf_image *image, void *argument), void *argument);

/* The symbols of MiniDebugInfo. */
struct elf_image *debug_files_unpack_mini(struct debug_context *context, const struct elf_image *binary);

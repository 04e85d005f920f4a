/* Lines and inlined calls from DWARF 2 to 5, with dwz supplements, .dwo files and .dwp packages.
 *
 * Only the sections that naming needs are decompressed. A unit is indexed in one pass on its first hit, and a
 * function's inlined calls on its own. Damage ends the reading of one unit or table, and is reported to the context. */
#pragma once

#include "base/buffer.h"
#include "binary/names/name_store.h"
#include "binary/search/debug_search.h"

struct dwarf;
struct dwarf_unit;

/* Retains `image`. Paths are kept in `store`. */
struct dwarf *dwarf_create(struct elf_image *image, struct debug_context *context, struct name_store *store);
void dwarf_destroy(struct dwarf *dwarf); /* accepts NULL */

/* A debugging information entry. `unit` is NULL for none. */
struct dwarf_ref {
    struct dwarf_unit *unit;
    uint64_t offset; /* in its section */
};

/* A number that no other entry has. */
uint64_t dwarf_ref_key(struct dwarf_ref ref);

struct dwarf_frame {
    struct dwarf_ref function; /* none where only the line is known */
    const char *file;
    uint32_t line;
};

typedef VECTOR(struct dwarf_frame) dwarf_frame_vector;

/* Replaces `frames` with the inline chain at `address`, innermost first; empty if DWARF does not cover it. */
void dwarf_find_frames(struct dwarf *dwarf, uint64_t address, dwarf_frame_vector *frames);

struct dwarf_function {
    struct slice name, linkage_name; /* either may be empty; `name` is not qualified */
    const char *file;
    uint32_t line, column;
    bool is_external;
    bool has_unique_name;         /* its language names even private functions uniquely */
    struct dwarf_ref declaration; /* whose parents qualify the name */
    uint64_t entry;               /* the address of its code, or of a copy that is not inlined; or 0 */
};

struct dwarf_function dwarf_describe_function(struct dwarf_ref function);

/* For a function without a linkage name, spelled as the demangler would: "ns::f::{lambda(int)#1}::operator()". */
void dwarf_append_qualified_name(struct dwarf_ref declaration, struct buffer *out);

/* "(int, char const*)", to tell overloads apart. Nothing in a language without them. */
void dwarf_append_overload(struct dwarf_ref function, struct buffer *out);

/* Appends the way from the global variable at `start` to its byte at `offset`, such as ".shards[2].mu". It ends at a
 * lock's own type, and leaves out the names that a library reserves. Returns the part of `offset` that is left over. */
uint64_t dwarf_append_member_path(struct dwarf *dwarf, uint64_t start, uint64_t offset, struct buffer *path);

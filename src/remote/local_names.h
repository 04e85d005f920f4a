/* Names what the host could not, from the debug files here. They are found by build ID alone, and only the source files
 * that they name are read: no path that the host has sent is followed. */
#pragma once

#include "embed/code_embedding.h"

struct local_names;

/* Both must outlast it. */
struct local_names *local_names_create(struct profile *profile, const struct debug_search *search);
void local_names_destroy(struct local_names *names);

/* Names those of the locations that lack a line. A module's file is sought at its first such location. */
void local_names_add(struct local_names *names, const u32_vector *locations);

/* If the label is that of a global lock without a name, such as "mutex app+0x4010", it gets its variable's. `context`
 * is a `struct local_names`. */
void local_names_name_lock(void *context, struct label *label);

/* Once the stream has ended: names all that is left, and the embedded code. With `seeks_again`, as after a change to
 * `search`, it looks once more for files that were missing. With `heat`, it embeds the source of the hottest of what it
 * has named. Refused files become notes. */
void local_names_finish(struct local_names *names, bool seeks_again, const struct code_heat *heat);

/* The source files that it has named. The table grows, and lasts as long as `names`. */
struct string_table *local_names_sources(struct local_names *names);

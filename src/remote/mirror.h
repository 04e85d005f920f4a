/* Follows a .sear stream into a profile that is ours to add to meanwhile, as a decoder's own is not.
 *
 * Modules, locations, stacks, threads and kinds of span keep the stream's ids, so add none of those. */
#pragma once

#include "profile/profile.h"

struct profile_mirror;

/* Sees each label, with our ids, before it is added. All zeros is none. */
struct label_editor {
    void (*edit)(void *context, struct label *label);
    void *context;
};

/* `profile` is new, and must outlast the mirror. */
struct profile_mirror *profile_mirror_create(struct profile *profile, struct label_editor editor);
void profile_mirror_destroy(struct profile_mirror *mirror);

/* Applies each chunk that is now whole, and appends the locations that the stream has named to `named`. The profile
 * stays usable after an error, and the mirror can only be destroyed.
 *
 * What we have changed in the run stays until the stream changes it, and its counts of samples are added to. */
struct error *profile_mirror_feed(struct profile_mirror *mirror, struct slice bytes, u32_vector *named) MUST_CHECK;

/* Whether the stream's END chunk has come. */
bool profile_mirror_finished(const struct profile_mirror *mirror);

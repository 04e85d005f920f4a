/* The locations of the code that one process generates. An address is named as of the sample's time, since code moves.
 * One that has no name yet is tried again, since some runtimes write their map late, or only as they exit. */
#pragma once

#include "process/files/process_root.h"
#include "profile/profile.h"

struct jit_locations;

/* If `live`, it reads /proc now: so make it as soon as the process maps such code. Retains `root`. */
struct jit_locations *jit_locations_create(struct profile *profile, uint32_t pid, bool live, struct process_root *root);
void jit_locations_destroy(struct jit_locations *jit); /* accepts NULL */

void jit_locations_add_dump(struct jit_locations *jit, struct slice path);

location_id jit_locations_intern(struct jit_locations *jit, uint64_t address, int64_t time_ns);

/* Names what had no name when it was sampled. */
void jit_locations_name_late(struct jit_locations *jit);

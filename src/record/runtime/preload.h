/* Has a command load one of the runtime libraries. */
#pragma once

#include "record/core/source.h"

/* Why the runtime cannot be loaded into this recording's target, if it cannot. `purpose` starts the message, as in
 * "the timer engine". */
struct error *preload_check(const struct recording *recording, const char *purpose) MUST_CHECK;

/* Sets the command's environment. A later library takes the place of an earlier one. `*library_fd` becomes a descriptor
 * to keep open while it runs, or -1. */
struct error *preload_library(struct launch *launch, const char *name, int *library_fd) MUST_CHECK;

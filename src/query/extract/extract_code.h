/* The embedded code and source that belong to some of a profile's functions. For extract.c. */
#pragma once

#include "profile/profile.h"

/* `functions` gives the id in `to` of each function of `from`, or 0 for one that is left out. `to` has the ids of
 * `from` for strings and modules. Nothing that is added names a function that is left out, or holds its lines. */
void extract_code(struct profile *to, const struct profile *from, const function_id *functions);

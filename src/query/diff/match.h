/* Which functions of different runs are the same one. The name decides, and the module, the signature or the file only
 * where it has to: they change between builds and formats. */
#pragma once

#include "query/diff/runs.h"

/* Lists the comparison's functions, and sets each run's `functions`. */
void diff_match_functions(struct comparison *comparison);

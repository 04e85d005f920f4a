/* Where a profile has no inlined frames, a function that the compiler began to inline vanishes, and its cost turns up
 * in its caller. That is no change, so such a function is charged to its caller on both sides. */
#pragma once

#include "query/diff/comparison.h"

/* Lists such functions in `inlined`. If there are any, the runs get new queries, and must be measured again. */
struct error *diff_fold_inlined(struct comparison *comparison) MUST_CHECK;

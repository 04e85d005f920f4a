/* Steps of making a comparison. Each has a file in this folder, which gives its method. */
#pragma once

#include "query/diff/runs.h"

/* Lists the comparison's functions, and sets each run's `functions`. */
void diff_match_functions(struct comparison *comparison);

/* Sets each run's reference and `steadying`, and the comparison's `drift`. A function whose self cost is flagged
 * already is never taken for unchanged. */
void diff_find_drift(struct comparison *comparison);

/* Fills the comparison's `inlined` with the functions that only one side inlined. If there are any, the runs get new
 * queries, and must be measured again. */
struct error *diff_fold_inlined(struct comparison *comparison) MUST_CHECK;

/* Fills the comparison's `causes`, once its functions are judged. */
void diff_find_causes(struct comparison *comparison);

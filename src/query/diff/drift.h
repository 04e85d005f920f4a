/* A machine's speed drifts from run to run, and takes every function along. The code that did not change shows by how
 * much: it is the largest group of functions whose costs moved by one factor. */
#pragma once

#include "query/diff/comparison.h"

/* Sets each run's reference and `steadying`, and the comparison's `drift`. A function whose self cost is flagged
 * already is never taken for unchanged. */
void diff_find_drift(struct comparison *comparison);

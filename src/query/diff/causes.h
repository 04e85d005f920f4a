/* The few functions that explain a change. A slower function makes all its callers slower too, so the flagged costs are
 * taken from the deepest up, and each keeps only the part that no deeper one has explained. */
#pragma once

#include "query/diff/comparison.h"

/* Fills the comparison's `causes`, once its functions are judged. */
void diff_find_causes(struct comparison *comparison);

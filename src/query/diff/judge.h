/* Whether a difference is more than noise. */
#pragma once

#include "query/diff/costs.h"

/* The chance of a false alarm that all the functions share, and that the total has. */
#define DIFF_FUNCTIONS_LEVEL 0.015
#define DIFF_TOTAL_LEVEL (1 - DIFF_CONFIDENCE)

/* For a test that only details a change which another has established. */
#define DIFF_DETAIL_LEVEL 0.05

static inline bool is_unsampled(const struct diff_function *function)
{
    return strcmp(function->name, FRAME_UNSAMPLED) == 0;
}

/* No sample saw this time, so only repeats can tell how much it varies. */
static inline bool is_unjudged(const struct comparison *comparison, const struct diff_function *function)
{
    return comparison->basis == DIFF_BY_SAMPLING && is_unsampled(function);
}

/* Of a library or the kernel: the user reaches it only through another of their functions. */
static inline bool is_internal(const struct comparison *comparison, uint32_t function)
{
    const double *totals = comparison->functions.items[function].total.value;
    return comparison->costs->tallies[function].internal > (totals[DIFF_BASE] + totals[DIFF_NEW]) / 4;
}

/* Sets the changes of the total and of the functions. */
void diff_judge_all(struct comparison *comparison);

/* Tests one cost, given as a value for each run, at a significance `level`. */
struct diff_change diff_judge(const struct comparison *comparison, const double *values, struct inflation inflation,
                              double level);

/* The same for a cost that is most of a run, with the drift left in. */
struct diff_change diff_judge_whole(const struct comparison *comparison, const double *values);

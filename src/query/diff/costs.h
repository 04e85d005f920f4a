/* Each function's cost in each run, and what judging a change in it needs to know. */
#pragma once

#include "query/diff/runs.h"

/* By what factor each side's sampling variance passes that of independent samples. */
struct inflation {
    double sides[DIFF_SIDES];
};

#define NO_INFLATION ((struct inflation){{1, 1}})

struct function_tally {
    /* Normalized means over all runs. */
    double branching; /* its total less that of its largest call; all of it where the user's code calls a library */
    double internal; /* the part of its total in which it is a library's, and called by a library for the user's code */
    struct inflation self, total;
};

struct diff_costs {
    size_t function_count, run_count;
    double *selves, *totals;        /* read them with the functions below */
    struct function_tally *tallies; /* by function */
    double extent;                  /* the larger side's normalized total */
};

/* Less than this share of the extent is never flagged, however sure. */
#define DIFF_LEAST_SHARE 0.005

/* The runs are normalized, and their functions matched. */
struct diff_costs *diff_costs_create(const diff_run_vector *runs, size_t function_count);
void diff_costs_destroy(struct diff_costs *costs);

/* Sets the tallies' inflation from the samples' times. There is one run on each side. */
void diff_costs_measure_correlation(struct diff_costs *costs, const diff_run_vector *runs);

/* Both give a value for each run, as it was measured. */
static inline double *diff_costs_self(const struct diff_costs *costs, uint32_t function)
{
    return costs->selves + function * costs->run_count;
}

static inline double *diff_costs_total(const struct diff_costs *costs, uint32_t function)
{
    return costs->totals + function * costs->run_count;
}

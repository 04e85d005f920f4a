/* The inside of a comparison, and its steps in the order that they run. For this folder alone. */
#pragma once

#include "base/arena.h"
#include "query/diff/comparison.h"
#include "query/select/query_state.h"

/* The chance of a false alarm that all the functions share, and that the total has. */
#define DIFF_FUNCTIONS_LEVEL 0.015
#define DIFF_TOTAL_LEVEL (1 - DIFF_CONFIDENCE)

/* For a test that only details a change which another has established. */
#define DIFF_DETAIL_LEVEL 0.05

/* Less than this share of the total is never flagged, however sure. */
#define DIFF_LEAST_SHARE 0.005

struct diff_run {
    enum diff_side side;
    struct query_engine *engine;
    struct query *query;
    uint32_t *functions;        /* the comparison's function for each of the profile's, or DIFF_NO_FUNCTION */
    double scale;               /* from its values to normalized ones */
    double quantum;             /* the value of one sample; 0 if the metric is exact */
    double reference;           /* the cost of the code that did not change */
    double reference_inflation; /* the mean over that code; see struct inflation */
    double steadying;           /* from its values to normalized ones at the base's mean speed */
};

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

struct comparison_state {
    VECTOR(struct diff_run) runs; /* the base's first */
    double *selves, *totals;      /* for each function, a value for each run */
    struct function_tally *tallies;
    double extent;            /* the larger side's normalized total */
    VECTOR(double) criticals; /* of Student's t, by eighths of a degree of freedom; 0 until needed */
    struct arena text;
};

static inline double *run_values(const struct comparison_state *state, double *matrix, uint32_t function)
{
    return matrix + (size_t)function * state->runs.count;
}

static inline uint32_t run_node_function(const struct diff_run *run, uint32_t node)
{
    const struct query_state *state = run->query->state;
    return run->functions[state->frame_keys[state->flat.frames[node]]];
}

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
    return comparison->state->tallies[function].internal > (totals[DIFF_BASE] + totals[DIFF_NEW]) / 4;
}

static inline double change_size(const struct diff_change *change)
{
    return MAX(__builtin_fabs(change->value[DIFF_BASE]), __builtin_fabs(change->value[DIFF_NEW]));
}

/* Gives each run its query. */
struct error *diff_select(struct comparison *comparison, const struct selection *selection) MUST_CHECK;

/* Sets the facts of the sides, and each run's `scale` and `quantum`. */
struct error *diff_normalize(struct comparison *comparison) MUST_CHECK;

/* Lists the comparison's functions, and sets each run's. */
void diff_match_functions(struct comparison *comparison);

/* Fills `selves`, `totals` and `tallies`. */
void diff_tally(struct comparison *comparison);
void diff_measure_correlation(struct comparison *comparison);

/* Sets each run's reference and `steadying`, and the comparison's `drift`. */
void diff_find_drift(struct comparison *comparison);

/* Sets the changes of the total and of the functions. */
void diff_judge_all(struct comparison *comparison);

/* Charges functions that one side has inlined to their callers, in new queries. Then the steps that measure must run
 * again. */
struct error *diff_fold_inlined(struct comparison *comparison, bool *folded) MUST_CHECK;

void diff_find_causes(struct comparison *comparison);

/* Tests one cost, given as a value for each run, at a significance `level`. */
struct diff_change diff_judge(const struct comparison *comparison, const double *values, struct inflation inflation,
                              double level);

/* The same for a cost that is most of a run, with the drift left in. */
struct diff_change diff_judge_whole(const struct comparison *comparison, const double *values);

/* The runs of a comparison: one selection applied to each, though their metrics and functions differ, and the factors
 * that put them all on the base's scale. */
#pragma once

#include "query/diff/comparison.h"

struct diff_run {
    enum diff_side side;
    double side_count; /* of the runs on that side */
    struct query_engine *engine;
    struct query *query;
    uint32_t *functions; /* the comparison's function for each of the profile's, or DIFF_NO_FUNCTION; see match.c */
    double scale;        /* from its values to normalized ones */
    double quantum;      /* the value of one sample; 0 if the metric is exact */

    /* See drift.c. */
    double reference;           /* the cost of the code that did not change */
    double reference_inflation; /* the mean over that code; see struct inflation */
    double steadying;           /* from its values to normalized ones at the base's mean speed */
};

static inline uint32_t run_node_function(const struct diff_run *run, uint32_t node)
{
    return run->functions[stack_trie_function(&run->query->trie, node)];
}

/* Gives each run its query. There is a run on each side. */
struct error *diff_select(const diff_run_vector *runs, const struct selection *selection) MUST_CHECK;

/* Sets the facts of the sides, and each run's `scale` and `quantum`. */
struct error *diff_normalize(struct comparison *comparison) MUST_CHECK;

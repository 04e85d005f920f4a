/* Two sides, each of one or more runs, compared by function. docs/diff.md gives the method.
 *
 *     CLEANUP(diff_runs_deinit) struct diff_runs runs = {0};
 *     diff_runs_add(&runs, DIFF_BASE, before);
 *     diff_runs_add(&runs, DIFF_NEW, after);
 *     CLEANUP(comparison_destroy_at) struct comparison *comparison = NULL;
 *     TRY(comparison_create(&runs, &selection, &comparison));
 *
 * Then see diff/tree.h (call paths and flame graphs), diff/lines.h and diff/words.h. */
#pragma once

#include "query/select/query.h"

enum diff_side { DIFF_BASE, DIFF_NEW, DIFF_SIDES };

/* All zeros is no runs. */
struct diff_runs {
    VECTOR(struct query_engine *) engines[DIFF_SIDES];
};

/* `profile` is finished, and outlives `runs`, which outlives its comparisons. */
void diff_runs_add(struct diff_runs *runs, enum diff_side side, const struct profile *profile);
void diff_runs_deinit(struct diff_runs *runs);

/* What the selection leaves of each run, the base's first, as query_extract() gives it. There is a run on each side.
 * The caller destroys those that were made, on failure too. */
struct error *diff_runs_extract(const struct diff_runs *runs, const struct selection *selection, struct profile **parts)
    MUST_CHECK;

/* Of every interval. */
#define DIFF_CONFIDENCE 0.99

/* One cost on both sides. Figures are means over a side's runs. */
struct diff_change {
    double measured[DIFF_SIDES]; /* as the profiles have it, in each side's own metric */
    double value[DIFF_SIDES];    /* in the base's metric, and normalized for length and rate */
    double delta, margin;        /* the growth of `value`, less the drift, and half of its interval */
    double p;                    /* two-sided, before allowing for the number of tests */
    bool significant;
};

/* The growth as a fraction of the base; infinite for a cost that the base lacks. */
static inline double diff_relative(const struct diff_change *change)
{
    return change->delta ? change->delta / __builtin_fabs(change->value[DIFF_BASE]) : 0;
}

static inline double diff_size(const struct diff_change *change)
{
    return MAX(__builtin_fabs(change->value[DIFF_BASE]), __builtin_fabs(change->value[DIFF_NEW]));
}

/* How deep a colour the change deserves, from a third to 1. Doubling and halving get the deepest. */
static inline double diff_strength(const struct diff_change *change)
{
    double larger = diff_size(change);
    return (1 + 2 * __builtin_sqrt(larger ? MIN(2 * __builtin_fabs(change->delta) / larger, 1) : 0)) / 3;
}

/* The strings are foreign text. */
struct diff_function {
    const char *name, *short_name, *linkage_name, *module;
    const char *file; /* where it is defined, on the new side if it is there; or "" */
    uint32_t line;
    enum frame_kind kind;
    struct diff_change self, total;
};

static inline bool diff_is_flagged(const struct diff_function *function)
{
    return function->self.significant || function->total.significant;
}

#define DIFF_NO_FUNCTION UINT32_MAX

enum { DIFF_MAX_CAUSES = 6 };

/* A function that explains part of the change, and that no function below it explains. */
struct diff_cause {
    uint32_t function;
    uint32_t caller; /* the function of the user's under which most of it happened, or DIFF_NO_FUNCTION */
    uint32_t callee; /* the library's function in which most of it happened, or DIFF_NO_FUNCTION */
    bool in_self;    /* in its own code, not in what it calls */
    struct diff_change change;
};

enum diff_basis {
    DIFF_BY_SAMPLING, /* one run a side */
    DIFF_BY_REPEATS,
};

enum diff_scaling {
    DIFF_AS_MEASURED,
    DIFF_PER_DURATION, /* the recordings ended before their programs: each is scaled to the base's length */
    DIFF_PER_RATE,     /* counts of samples: each is scaled to the base's rate */
    DIFF_AS_SHARES,    /* the metrics differ: each run is scaled to the base's total */
};

typedef VECTOR(struct diff_run) diff_run_vector;

struct comparison {
    enum diff_basis basis;
    enum diff_scaling scaling;
    struct diff_side_facts {
        const struct query_metric *metric;
        const char *title;
        size_t run_count;
        double samples, duration_ns, rate_hz; /* means; 0 if unknown */
    } sides[DIFF_SIDES];
    bool exact;      /* the metric counts everything, so there is no sampling error */
    bool timed;      /* the samples' times were there to measure their correlation */
    bool sequential; /* all of one side's repeats were recorded before the other's */

    struct diff_change total;        /* with the drift left in */
    struct diff_change steady_total; /* without it */
    double drift;                    /* the growth, as a fraction, of the code that did not change */
    bool drift_removed;              /* from every `delta` but the total's */
    bool drift_significant;          /* it passes the spread between runs, so it is a change too, and is left in */

    VECTOR(struct diff_function) functions;
    VECTOR(struct diff_cause) causes; /* the largest first */
    owned_strings inlined;            /* names of the functions that are charged to their callers, as one side did */

    /* What the figures above come from, and those of trees and lines. Each has a header in this folder. */
    diff_run_vector runs; /* the base's first */
    struct diff_costs *costs;
    struct student_table *criticals;
    struct arena text;
};

/* Each side needs a run. Metrics that cannot be compared, an empty side, and sides with almost no function in common
 * are errors that say so. */
struct error *comparison_create(const struct diff_runs *runs, const struct selection *selection,
                                struct comparison **comparison) MUST_CHECK;
void comparison_destroy_at(struct comparison **held);

/* Whether the total grew by more than `fraction`; with repeats, also by more than their spread explains. */
bool comparison_grew_past(const struct comparison *comparison, double fraction);

/* Appends the indexes of the functions that `pattern` names in any run; see query/select/pattern.h. */
struct error *comparison_find_functions(const struct comparison *comparison, const char *pattern, u32_vector *indexes)
    MUST_CHECK;

enum diff_order {
    DIFF_BY_SELF_CHANGE, /* what is significant comes first */
    DIFF_BY_TOTAL_CHANGE,
    DIFF_BY_SELF, /* on the new side */
    DIFF_BY_TOTAL,
    DIFF_BY_BASE_SELF,
    DIFF_BY_BASE_TOTAL,
    DIFF_BY_NAME,
    DIFF_BY_RANK, /* the causes, then as DIFF_BY_SELF_CHANGE */
};

/* As users type them, in that order; NULL for DIFF_BY_RANK. */
extern const char *const diff_order_names[];

/* Replaces `indexes` with those of the functions that have a cost, in that order. */
void comparison_order(const struct comparison *comparison, enum diff_order order, u32_vector *indexes);

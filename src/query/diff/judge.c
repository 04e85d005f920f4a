#include "query/diff/judge.h"

#include <math.h>

#include "query/diff/student.h"

/* A cost that moved by less than this fraction of itself is never flagged. The total is exempt. */
#define LEAST_RELATIVE 0.02

/* Of the functions' level, the part that goes to self costs. */
#define SELF_PART 0.6

/* Of a level, the parts for a cost without the drift and with it. */
#define STEADIED_PART 0.8
#define MEASURED_PART 0.5

/* Of a variance from independent samples, and from the blocks of two runs. */
#define KNOWN_DEGREES 1000.0
#define BLOCK_DEGREES 40.0

enum treatment { AS_MEASURED, STEADIED, AS_WHOLE };

struct side_summary {
    double count, mean, squares; /* `squares` sums those of the distances from the mean */
    double quantum, reference, reference_inflation;
};

struct estimate {
    double delta, variance, degrees;
    double base; /* the mean that `delta` starts from */
};

static void summarize(const struct comparison *comparison, const double *values, enum treatment treatment,
                      struct side_summary *sides)
{
    for (size_t i = 0; i < comparison->runs.count; i++) {
        const struct diff_run *run = &comparison->runs.items[i];
        struct side_summary *side = &sides[run->side];
        double factor = treatment == STEADIED ? run->steadying : run->scale;
        double value = values[i] * factor, distance = value - side->mean;
        side->mean += distance / ++side->count;
        side->squares += distance * (value - side->mean);
        side->quantum += (run->quantum * factor - side->quantum) / side->count;
        side->reference_inflation = run->reference_inflation;
        side->reference = treatment == STEADIED ? run->reference * factor : 0;
    }
}

/* Of the difference of the means, if nothing changed and sampling is the only noise. */
static double sampling_variance(const struct side_summary *sides, struct inflation inflation)
{
    const struct side_summary *base = &sides[DIFF_BASE], *new = &sides[DIFF_NEW];
    double base_error = base->quantum / base->count, new_error = new->quantum / new->count;
    if (!base_error && !new_error)
        return 0;
    double pooled = fabs(base->mean * new_error + new->mean *base_error) / (base_error + new_error);
    double own = base_error * inflation.sides[DIFF_BASE] + new_error * inflation.sides[DIFF_NEW];
    double of_reference = base_error * base->reference_inflation + new_error * new->reference_inflation;
    return pooled * (own + (base->reference ? of_reference * pooled / base->reference : 0));
}

/* The pooled test holds for unequal variances too while the sides are equally long. Otherwise this is Welch's. */
static struct estimate estimate_from_spread(const struct side_summary *base, const struct side_summary *new)
{
    struct estimate estimate = {new->mean - base->mean, .degrees = base->count + new->count - 2, .base = base->mean};
    estimate.variance = (base->squares + new->squares) / estimate.degrees * (1 / base->count + 1 / new->count);
    if (base->count == new->count || base->count < 2 || new->count < 2 || !estimate.variance)
        return estimate;
    double a = base->squares / (base->count - 1) / base->count, b = new->squares / (new->count - 1) / new->count;
    estimate.variance = a + b;
    estimate.degrees = (a + b) * (a + b) / (a * a / (base->count - 1) + b * b / (new->count - 1));
    return estimate;
}

/* A few runs may agree by luck. What sampling alone would give counts as half as many runs again, but it only ever
 * raises the variance, and it adds less certainty the more the runs exceed it. */
static void moderate(struct estimate *estimate, double sampling)
{
    if (!sampling)
        return;
    estimate->degrees *= 1 + fmin(1, sampling / estimate->variance) / 2;
    estimate->variance = fmax(estimate->variance, (2 * estimate->variance + sampling) / 3);
}

static struct estimate estimate_change(const struct comparison *comparison, const double *values,
                                       struct inflation inflation, enum treatment treatment)
{
    struct side_summary sides[DIFF_SIDES] = {0};
    summarize(comparison, values, treatment, sides);
    const struct side_summary *base = &sides[DIFF_BASE], *new = &sides[DIFF_NEW];
    double sampling = sampling_variance(sides, inflation);
    if (comparison->basis == DIFF_BY_SAMPLING)
        return (struct estimate){new->mean - base->mean, sampling, comparison->timed ? BLOCK_DEGREES : KNOWN_DEGREES,
                                 base->mean};

    struct estimate estimate = estimate_from_spread(base, new);
    /* A side's spread does not show how far the machine drifted before the other began: allow as much again. */
    if (comparison->sequential && treatment != STEADIED)
        estimate.variance *= 1 + 2 / (1 / base->count + 1 / new->count);
    /* A timer's total is good to a sample or so, whatever becomes of its parts. */
    if (treatment == AS_WHOLE)
        estimate.variance = fmax(estimate.variance, base->quantum * base->quantum + new->quantum *new->quantum);
    else
        moderate(&estimate, sampling);
    return estimate;
}

static double find_p(struct estimate estimate)
{
    return estimate.variance > 0 ? student_p(estimate.delta / sqrt(estimate.variance), estimate.degrees)
                                 : !estimate.delta;
}

static struct diff_change make_change(const struct comparison *comparison, const double *values,
                                      struct estimate estimate)
{
    double critical = student_table_critical(comparison->criticals, fmin(estimate.degrees, KNOWN_DEGREES));
    struct diff_change change = {.margin = critical * sqrt(estimate.variance)};
    for (size_t i = 0; i < comparison->runs.count; i++) {
        const struct diff_run *run = &comparison->runs.items[i];
        change.measured[run->side] += values[i] / pow(10, run->query->metric->scale);
        change.value[run->side] += values[i] * run->scale;
    }
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        change.measured[side] /= (double)comparison->sides[side].run_count;
        change.value[side] /= (double)comparison->sides[side].run_count;
    }
    if (fabs(estimate.delta) < diff_size(&change) * 1e-12) /* left by rounding */
        estimate.delta = 0;
    /* The mean of steadied runs is not quite the mean that is shown. A cost that is gone should lose just that. */
    double to_shown = estimate.base > 0 && change.value[DIFF_BASE] > 0 ? change.value[DIFF_BASE] / estimate.base : 1;
    change.delta = estimate.delta * to_shown;
    change.margin *= to_shown;
    change.p = find_p(estimate);
    return change;
}

struct diff_change diff_judge_whole(const struct comparison *comparison, const double *values)
{
    struct diff_change change =
        make_change(comparison, values, estimate_change(comparison, values, NO_INFLATION, AS_WHOLE));
    change.significant = change.p < DIFF_TOTAL_LEVEL;
    return change;
}

static bool is_large(const struct comparison *comparison, const struct diff_change *change)
{
    return fabs(change->delta) >= comparison->costs->extent * DIFF_LEAST_SHARE &&
           fabs(diff_relative(change)) >= LEAST_RELATIVE;
}

struct diff_change diff_judge(const struct comparison *comparison, const double *values, struct inflation inflation,
                              double level)
{
    enum treatment treatment = comparison->drift_removed ? STEADIED : AS_MEASURED;
    struct diff_change change =
        make_change(comparison, values, estimate_change(comparison, values, inflation, treatment));
    if (comparison->drift_significant) {
        /* Everything moved, and this may stand out even so. */
        struct estimate steadied = estimate_change(comparison, values, inflation, STEADIED);
        if (steadied.delta * change.delta > 0)
            change.p = fmin(change.p, find_p(steadied));
    } else if (comparison->drift_removed && comparison->basis == DIFF_BY_REPEATS) {
        /* A function may be steadier than what it is measured against. The two tests share the level, and overlap. */
        struct estimate measured = estimate_change(comparison, values, inflation, AS_MEASURED);
        bool agree = measured.delta * change.delta > 0 && change.p < 2 * DIFF_DETAIL_LEVEL;
        change.p = fmin(fmin(change.p / STEADIED_PART, agree ? find_p(measured) / MEASURED_PART : 1), 1);
    }
    change.significant = change.p < level && is_large(comparison, &change);
    return change;
}

/* The functions share one chance of a false alarm, each by its cost over both sides, which says nothing of its change.
 * A caller that adds little to one callee is nearly the same test, and so are the insides of one call of a library, so
 * those get little. */
static void judge_functions(struct comparison *comparison)
{
    double self_sum = 0, total_sum = 0, least = comparison->costs->extent * DIFF_LEAST_SHARE;
    AUTO_FREE double *self_weights = memory_new_array(double, comparison->functions.count);
    AUTO_FREE double *total_weights = memory_new_array(double, comparison->functions.count);
    for (uint32_t id = 0; id < comparison->functions.count; id++) {
        struct diff_function *function = &comparison->functions.items[id];
        const struct function_tally *tally = &comparison->costs->tallies[id];
        function->self = diff_judge(comparison, diff_costs_self(comparison->costs, id), tally->self, 0);
        function->total = diff_judge(comparison, diff_costs_total(comparison->costs, id), tally->total, 0);
        double self = fabs(function->self.value[DIFF_BASE] + function->self.value[DIFF_NEW]) / 2;
        double total = fabs(function->total.value[DIFF_BASE] + function->total.value[DIFF_NEW]) / 2;
        if (is_unjudged(comparison, function))
            continue;
        self_sum += self_weights[id] = self < least / 2 ? 0 : is_internal(comparison, id) ? self / 4 : self;
        total_sum += total_weights[id] = total >= least / 2 ? tally->branching + total / 20 : 0;
    }
    for (uint32_t id = 0; id < comparison->functions.count; id++) {
        struct diff_change *self = &comparison->functions.items[id].self,
                           *total = &comparison->functions.items[id].total;
        bool by_self =
            is_large(comparison, self) && self->p * self_sum < DIFF_FUNCTIONS_LEVEL * SELF_PART * self_weights[id];
        bool by_total = is_large(comparison, total) &&
                        total->p * total_sum < DIFF_FUNCTIONS_LEVEL * (1 - SELF_PART) * total_weights[id];
        self->significant = by_self || (by_total && self->p < DIFF_DETAIL_LEVEL && is_large(comparison, self));
        total->significant = by_total || (by_self && total->p < DIFF_DETAIL_LEVEL && is_large(comparison, total));
    }
}

void diff_judge_all(struct comparison *comparison)
{
    AUTO_FREE double *totals = memory_new_array(double, comparison->runs.count);
    for (size_t i = 0; i < comparison->runs.count; i++)
        totals[i] = (double)comparison->runs.items[i].query->total;
    comparison->total = diff_judge_whole(comparison, totals);
    judge_functions(comparison);

    /* Without the drift, the total moves only by the functions that did, so it stands or falls with them. */
    comparison->steady_total = comparison->total;
    if (!comparison->drift_removed)
        return;
    AUTO_FREE double *changed = memory_new_array(double, comparison->runs.count);
    for (size_t i = 0; i < comparison->runs.count; i++)
        changed[i] = totals[i] - comparison->runs.items[i].reference;
    struct diff_change *steady = &comparison->steady_total;
    struct estimate estimate = estimate_change(comparison, changed, NO_INFLATION, STEADIED);
    estimate.base = comparison->total.value[DIFF_BASE];
    *steady = make_change(comparison, totals, estimate);
    vector_for_each (function, &comparison->functions)
        steady->significant |= steady->p < DIFF_TOTAL_LEVEL && diff_is_flagged(function);
}

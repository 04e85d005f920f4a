/* A machine's speed drifts from run to run, and takes every function along. The code that did not change shows by how
 * much: it is the largest group of functions whose costs moved by one factor. */
#include <math.h>

#include "query/diff/judge.h"
#include "query/diff/steps.h"
#include "query/diff/student.h"

/* Smaller functions vote together. */
#define LEAST_VOTER_SHARE 0.005

/* In standard errors: how far a function may be from the group. */
#define AGREEMENT 2.5

/* Of the logarithm of a cost. With one run a side the drift's spread is unknown, and only breaks ties. */
#define LEAST_ERROR 0.005
#define USUAL_DRIFT 0.05

/* How plausible a drift of any size stays: the workload may simply be larger. */
#define LEAST_PLAUSIBILITY 1e-4

/* Fewer runs say too little about how steady each function is. */
enum { LEAST_WEIGHED_RUNS = 6, WEIGHING_ROUNDS = 3 };

struct voter {
    const double *values;
    double weight, coefficient; /* of its vote, and of its cost in the measure of speed */
    bool flagged;               /* by an earlier pass */
    struct inflation inflation;
    double growth, error; /* the logarithm of the ratio of its shares, and its standard error */
};

typedef VECTOR(struct voter) voter_vector;

static bool all_positive(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(values[i] > 0))
            return false;
    return true;
}

/* `divisors` is NULL, or has what each run's value is a share of. False unless both sides have a cost. */
static bool measure_growth(const struct comparison *comparison, struct voter *voter, const double *divisors,
                           struct inflation inflation)
{
    double means[DIFF_SIDES] = {0}, samples[DIFF_SIDES] = {0}, spread = 0, sampling = 0;
    for (size_t pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < comparison->runs.count; i++) {
            const struct diff_run *run = &comparison->runs.items[i];
            double value = divisors ? voter->values[i] / divisors[i] : voter->values[i] * run->scale;
            if (pass) {
                spread += pow(value / means[run->side] - 1, 2);
            } else {
                means[run->side] += value / run->side_count;
                samples[run->side] += run->quantum ? voter->values[i] / run->quantum : INFINITY;
            }
        }
        if (!(means[DIFF_BASE] > 0 && means[DIFF_NEW] > 0))
            return false;
    }
    double per_run = comparison->runs.count > 2 ? spread / (double)(comparison->runs.count - 2) : 0, between = 0;
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        between += per_run / (double)comparison->sides[side].run_count;
        sampling += inflation.sides[side] / samples[side] / (comparison->basis == DIFF_BY_REPEATS ? 3 : 1);
    }
    voter->inflation = inflation;
    voter->growth = log(means[DIFF_NEW] / means[DIFF_BASE]);
    voter->error = fmax(sqrt(fmax(between, divisors ? sampling : 0)), LEAST_ERROR);
    voter->weight = pow(fmin(means[DIFF_BASE], means[DIFF_NEW]), 0.6);
    return true;
}

static void list_voters(const struct comparison *comparison, const double *totals, double *small, voter_vector *voters)
{
    for (uint32_t function = 0; function < comparison->functions.count; function++) {
        struct voter voter = {diff_costs_self(comparison->costs, function), .coefficient = 1,
                              .flagged = comparison->functions.items[function].self.significant};
        double share = 0;
        if (is_unsampled(&comparison->functions.items[function]))
            continue;
        for (size_t i = 0; i < comparison->runs.count; i++)
            share += voter.values[i] / totals[i] / (double)comparison->runs.count;
        if (share < LEAST_VOTER_SHARE)
            for (size_t i = 0; i < comparison->runs.count; i++)
                small[i] += voter.values[i];
        else if (measure_growth(comparison, &voter, totals, comparison->costs->tallies[function].self))
            vector_push(voters, voter);
    }
    struct voter rest = {small, .coefficient = 1};
    if (measure_growth(comparison, &rest, totals, NO_INFLATION))
        vector_push(voters, rest);
}

static double mean_cost(const struct comparison *comparison, const struct voter *voter)
{
    double sum = 0;
    for (size_t i = 0; i < comparison->runs.count; i++)
        sum += voter->values[i];
    return sum / (double)comparison->runs.count;
}

/* Code that waits for memory varies with the machine's other work far more than the rest does, and is a poor measure of
 * its speed. So each voter counts by how steadily it keeps to the others. `paces` starts as the totals, and ends as the
 * sums under the new coefficients. */
static void favour_steady_voters(const struct comparison *comparison, voter_vector *voters, double *paces)
{
    size_t count = comparison->runs.count;
    AUTO_FREE double *others = memory_new_array(double, count);
    for (size_t round = 0; round < WEIGHING_ROUNDS; round++) {
        vector_for_each (voter, voters) {
            struct voter alone = *voter;
            for (size_t i = 0; i < count; i++)
                others[i] = paces[i] - voter->coefficient * voter->values[i];
            if (!all_positive(others, count) || !measure_growth(comparison, &alone, others, voter->inflation))
                alone.error = voter->error;
            double cost = mean_cost(comparison, voter), run_variance = pow(alone.error, 2) * (double)count / 4;
            voter->coefficient = 1 / (cost * run_variance + comparison->runs.items->quantum);
        }
        memset(paces, 0, count * sizeof *paces);
        vector_for_each (voter, voters)
            for (size_t i = 0; i < count; i++)
                paces[i] += voter->coefficient * voter->values[i];
    }
    vector_for_each (voter, voters)
        measure_growth(comparison, voter, paces, voter->inflation);
}

static double closeness(const struct voter *voter, double growth)
{
    return exp(-pow((voter->growth - growth) / voter->error, 2) / 2);
}

/* Near 0 within AGREEMENT, and near 1 beyond it. */
static double dissent(const struct voter *voter, double growth)
{
    return -expm1(-pow((voter->growth - growth) / voter->error / AGREEMENT, 4));
}

/* The growth of shares that leaves the least code to have changed, preferring one that implies a drift that the machine
 * could have. A voter's weight grows more slowly than its share: one changed function is likelier than several. */
static double find_consensus(const voter_vector *voters, const struct voter *whole)
{
    double best = 0, best_score = -1;
    vector_for_each (candidate, voters) {
        double changed = 0.05, precision = 0, sum = 0;
        vector_for_each (voter, voters) {
            double near = closeness(voter, candidate->growth);
            precision += near / (voter->error * voter->error);
            sum += voter->growth * near / (voter->error * voter->error);
        }
        double growth = sum / precision;
        vector_for_each (voter, voters)
            changed += voter->weight * dissent(voter, growth);
        double plausibility = student_likelihood((growth + whole->growth) / whole->error, 8) + LEAST_PLAUSIBILITY;
        double score = plausibility / pow(changed, 5);
        if (score > best_score) {
            best_score = score;
            best = growth;
        }
    }
    return best;
}

/* The coefficients are scaled so that the sum has the sampling error of a plain cost of its size. */
static void sum_references(const struct comparison *comparison, const voter_vector *group, double *references)
{
    double sum = 0, squares = 0;
    vector_for_each (voter, group) {
        sum += voter->coefficient * mean_cost(comparison, voter);
        squares += voter->coefficient * voter->coefficient * mean_cost(comparison, voter);
    }
    vector_for_each (voter, group) {
        for (size_t i = 0; i < comparison->runs.count; i++) {
            struct diff_run *run = &comparison->runs.items[i];
            double part = voter->values[i] * (voter->coefficient * sum / squares);
            references[i] += part;
            if (references[i] > 0)
                run->reference_inflation +=
                    (voter->inflation.sides[run->side] - run->reference_inflation) * part / references[i];
        }
    }
}

/* Adds the group's cost in each run to `references`, and sets the run's `reference_inflation`. Overwrites `totals`. */
static void find_references(const struct comparison *comparison, double *totals, double *references)
{
    size_t count = comparison->runs.count;
    AUTO_FREE double *small = memory_new_array(double, count);
    CLEANUP(vector_deinit) voter_vector voters = {0};
    list_voters(comparison, totals, small, &voters);
    if (count >= LEAST_WEIGHED_RUNS && voters.count > 2 && comparison->scaling != DIFF_AS_SHARES)
        favour_steady_voters(comparison, &voters, totals);
    struct voter whole = {totals};
    if (!all_positive(totals, count) || !measure_growth(comparison, &whole, NULL, NO_INFLATION))
        return;
    if (comparison->basis == DIFF_BY_SAMPLING || comparison->sequential || comparison->scaling == DIFF_AS_SHARES)
        whole.error = fmax(whole.error, USUAL_DRIFT);
    double growth = find_consensus(&voters, &whole);
    size_t kept = 0;
    vector_for_each (voter, &voters)
        if (!voter->flagged && fabs(voter->growth - growth) <= AGREEMENT * voter->error)
            voters.items[kept++] = *voter;
    voters.count = kept;
    sum_references(comparison, &voters, references);
}

/* Bytes and exact counts do not depend on the machine's speed. */
static bool can_drift(const struct comparison *comparison)
{
    const char *unit = comparison->sides[DIFF_BASE].metric->unit;
    return comparison->scaling == DIFF_AS_SHARES || strcmp(unit, UNIT_NANOSECONDS) == 0 ||
           (!comparison->exact && strcmp(unit, UNIT_BYTES) != 0);
}

void diff_find_drift(struct comparison *comparison)
{
    size_t count = comparison->runs.count;
    AUTO_FREE double *totals = memory_new_array(double, count);
    AUTO_FREE double *references = memory_new_array(double, count);
    for (size_t i = 0; i < count; i++)
        totals[i] = (double)comparison->runs.items[i].query->total;
    /* Time that no sample saw comes and goes with the machine's load, and would blur every share. */
    for (uint32_t function = 0; function < comparison->functions.count; function++)
        for (size_t i = 0; i < count && is_unsampled(&comparison->functions.items[function]); i++)
            totals[i] -= diff_costs_self(comparison->costs, function)[i];
    if (can_drift(comparison) && all_positive(totals, count))
        find_references(comparison, totals, references);

    bool found = all_positive(references, count);
    struct diff_change unchanged = diff_judge_whole(comparison, references);
    comparison->drift = found ? diff_relative(&unchanged) : 0;
    comparison->drift_significant =
        found && unchanged.significant && comparison->basis == DIFF_BY_REPEATS && comparison->scaling != DIFF_AS_SHARES;
    comparison->drift_removed = found && !comparison->drift_significant;
    for (size_t i = 0; i < count; i++) {
        struct diff_run *run = &comparison->runs.items[i];
        run->reference = found ? references[i] : 0;
        run->steadying = found ? unchanged.value[DIFF_BASE] / references[i] : run->scale;
    }
}

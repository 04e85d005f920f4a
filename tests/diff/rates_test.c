/* How often the comparison is wrong, on seeded made-up runs whose truth is known. */
#include <math.h>
#include <stdio.h>

#include "query/diff/comparison.h"
#include "query/diff/student.h"
#include "support/check.h"
#include "support/sketch.h"

enum { PERIOD_NS = 1000000, MOST_RUNS = 10, SMALL_FUNCTIONS = 24 };

static const struct {
    const char *stack;
    double share;
} large_functions[] = {
    {"main;serve;rank", 0.30},   {"main;serve;parse", 0.22}, {"main;serve;render", 0.14},
    {"main;load;inflate", 0.10}, {"main;load", 0.04},
};

enum { FUNCTIONS = ARRAY_COUNT(large_functions) + SMALL_FUNCTIONS };

struct world {
    size_t runs[DIFF_SIDES];
    double samples;      /* in a run at the usual speed */
    double drift;        /* the standard deviation of the logarithm of a whole run's time */
    double jitter;       /* and of each function's, besides */
    double erratic;      /* and of `parse`, besides that */
    double outliers;     /* the chance that a run takes twice as long */
    double offset;       /* of all the new runs, which were then recorded later */
    double slowdown;     /* of `rank`, on the new side */
    bool slows_batch;    /* and not `rank`: all of its many small callees alike */
    double rank_share;   /* if not its usual one */
    double burst_length; /* if not 0, samples have times, and this many in a row are alike on average */
};

struct counts {
    int trials, flagged, ranked_first, others_flagged, covered;
};

static double uniform(uint64_t *seed)
{
    return ((double)(random_next(seed) >> 11) + 0.5) / (double)(UINT64_C(1) << 53);
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

static int64_t poisson(uint64_t *seed, double mean)
{
    if (mean > 60)
        return llround(mean + sqrt(mean) * normal(seed));
    int64_t count = -1;
    for (double waited = 0; waited < mean; count++)
        waited -= log(uniform(seed));
    return count;
}

static stack_id function_stack(struct profile *profile, size_t function)
{
    char name[40];
    snprintf(name, sizeof name, "main;serve;batch;small%zu", function);
    return sketch_stack(profile, function < ARRAY_COUNT(large_functions) ? large_functions[function].stack : name);
}

static double function_share(const struct world *world, enum diff_side side, size_t function)
{
    double usual = function < ARRAY_COUNT(large_functions) ? large_functions[function].share : 0.2 / SMALL_FUNCTIONS;
    double rank = world->rank_share ? world->rank_share : large_functions[0].share;
    bool is_slowed = side == DIFF_NEW && (world->slows_batch ? function >= ARRAY_COUNT(large_functions) : !function);
    return (function ? usual * (1 - rank) / 0.7 : rank) * (is_slowed ? 1 + world->slowdown : 1);
}

static void add_bursts(const struct world *world, const double *means, uint64_t *seed, struct profile *profile,
                       struct metric *metric)
{
    double sum = 0;
    for (size_t function = 0; function < FUNCTIONS; function++)
        sum += means[function];
    stack_id stack = 0;
    for (int64_t sample = 0; sample < (int64_t)sum; sample++) {
        if (!stack || uniform(seed) * world->burst_length < 1) {
            size_t function = 0;
            for (double left = uniform(seed) * sum; function + 1 < FUNCTIONS && left > means[function]; function++)
                left -= means[function];
            stack = function_stack(profile, function);
        }
        assert_ok(metric_append(metric, (struct row){sample * PERIOD_NS, 0, stack, PERIOD_NS, 1}));
    }
}

static struct profile *make_run(const struct world *world, enum diff_side side, size_t number, uint64_t *seed)
{
    struct profile *profile = profile_create();
    struct metric *metric =
        profile_intern_metric(profile, SLICE("cpu"), SLICE(UNIT_NANOSECONDS), world->burst_length ? METRIC_TIMED : 0);
    double speed = exp(world->drift * normal(seed) + (side == DIFF_NEW ? world->offset : 0)), means[FUNCTIONS];
    speed *= uniform(seed) < world->outliers ? 2 : 1;
    for (size_t function = 0; function < FUNCTIONS; function++)
        means[function] = world->samples * function_share(world, side, function) * speed *
                          exp((world->jitter + (function == 1 ? world->erratic : 0)) * normal(seed));
    if (world->burst_length)
        add_bursts(world, means, seed, profile, metric);
    for (size_t function = 0; !world->burst_length && function < FUNCTIONS; function++) {
        int64_t count = poisson(seed, means[function]);
        assert_ok(metric_append(
            metric, (struct row){0, 0, function_stack(profile, function), count * PERIOD_NS, (uint64_t)count}));
    }
    profile->run.start_unix_ns = 1 + (int64_t)(world->offset ? (size_t)side * MOST_RUNS + number : 2 * number + side);
    profile_finish(profile);
    return profile;
}

static void score(const struct world *world, const struct comparison *comparison, struct counts *counts)
{
    const char *slowed = world->slows_batch ? "batch" : "rank";
    bool any = comparison->total.significant && comparison->basis == DIFF_BY_REPEATS, other = false;
    vector_for_each (function, &comparison->functions) {
        bool is_slowed = strcmp(function->name, slowed) == 0;
        any |= diff_is_flagged(function);
        other |= function->self.significant && !is_slowed && !(world->slows_batch && strstr(function->name, "small"));
        double error = function->total.delta - world->slowdown * function->total.value[DIFF_BASE];
        counts->covered += is_slowed && fabs(error) <= function->total.margin;
    }
    const struct diff_cause *first = comparison->causes.items;
    counts->trials++;
    counts->flagged += any;
    counts->others_flagged += other;
    counts->ranked_first += first && strcmp(comparison->functions.items[first->function].name, slowed) == 0 &&
                            first->change.delta * world->slowdown > 0;
}

static struct counts simulate(struct world world, int trials)
{
    struct counts counts = {0};
    for (uint64_t seed = 1; counts.trials < trials;) {
        struct profile *profiles[DIFF_SIDES * MOST_RUNS];
        size_t count = 0;
        struct diff_runs runs = {0};
        for (enum diff_side side = 0; side < DIFF_SIDES; side++)
            for (size_t number = 0; number < world.runs[side]; number++)
                diff_runs_add(&runs, side, profiles[count++] = make_run(&world, side, number, &seed));
        struct comparison *comparison;
        assert_ok(comparison_create(&runs, &(struct selection){0}, &comparison));
        score(&world, comparison, &counts);
        comparison_destroy_at(&comparison);
        diff_runs_deinit(&runs);
        while (count)
            profile_destroy(profiles[--count]);
    }
    print_message("%zu and %zu runs, %d trials: flagged %d, first %d, others %d, covered %d\n", world.runs[DIFF_BASE],
                  world.runs[DIFF_NEW], trials, counts.flagged, counts.ranked_first, counts.others_flagged,
                  counts.covered);
    return counts;
}

static void test_student_matches_closed_forms(void **state UNUSED)
{
    for (int step = 1; step < 60; step++) {
        double t = step * step / 100.0;
        assert_true(fabs(student_p(t, 1) - (1 - 2 * atan(t) / M_PI)) < 1e-9);
        assert_true(fabs(student_p(-t, 2) - (1 - t / sqrt(2 + t * t))) < 1e-9);
        assert_true(fabs(student_p(t, 1e5) - erfc(t / M_SQRT2)) < 1e-4);
    }
    assert_true(fabs(student_critical(0.01, 1) - tan(0.495 * M_PI)) < 1e-3);
    assert_true(fabs(student_p(student_critical(0.01, 7.5), 7.5) - 0.01) < 1e-7);
}

static void test_repeats_of_one_program_rarely_differ(void **state UNUSED)
{
    const struct world worlds[] = {
        {{5, 5}, 2000},
        {{5, 5}, 2000, .drift = 0.1},
        {{5, 5}, 2000, .drift = 0.1, .jitter = 0.05},
        {{5, 5}, 50000, .drift = 0.1, .jitter = 0.1},
        {{5, 5}, 5000, .drift = 0.05, .jitter = 0.02, .outliers = 0.1},
        {{5, 5}, 200, .drift = 0.1},
        {{5, 5}, 3000, .drift = 0.1, .erratic = 0.3},
        {{5, 5}, 2000, .drift = 0.05, .offset = 0.05},
        {{2, 2}, 2000, .drift = 0.1, .jitter = 0.05},
        {{3, 8}, 2000, .drift = 0.1, .jitter = 0.05},
        {{6, 1}, 2000, .drift = 0.1, .jitter = 0.05},
    };
    for (size_t i = 0; i < ARRAY_COUNT(worlds); i++)
        assert_in_range(simulate(worlds[i], 500).flagged, 0, 20);
}

static void test_repeats_find_a_slower_function_despite_drift(void **state UNUSED)
{
    const struct world worlds[] = {
        {{5, 5}, 3000, .slowdown = 0.2},
        {{5, 5}, 3000, .drift = 0.1, .slowdown = 0.2},
        {{5, 5}, 5000, .drift = 0.25, .jitter = 0.02, .outliers = 0.1, .slowdown = 0.2},
        {{5, 5}, 5000, .drift = 0.1, .slowdown = -0.2},
        {{5, 5}, 5000, .drift = 0.1, .erratic = 0.3, .slowdown = 0.2},
        {{5, 5}, 20000, .drift = 0.1, .slowdown = 0.3, .slows_batch = true},
        {{5, 5}, 5000, .drift = 0.05, .slowdown = 0.3, .rank_share = 0.75},
    };
    for (size_t i = 0; i < ARRAY_COUNT(worlds); i++) {
        struct counts counts = simulate(worlds[i], 300);
        assert_in_range(counts.ranked_first, 285, 300);
        assert_in_range(counts.others_flagged, 0, 15);
        assert_in_range(counts.covered, 270, 300);
    }
}

static void test_single_runs_allow_for_correlated_samples(void **state UNUSED)
{
    assert_in_range(simulate((struct world){{1, 1}, 3000, .drift = 0.2}, 500).flagged, 0, 20);
    assert_in_range(simulate((struct world){{1, 1}, 4000, .drift = 0.2, .burst_length = 10}, 200).flagged, 0, 8);
    assert_in_range(simulate((struct world){{1, 1}, 4000, .drift = 0.2, .burst_length = 25}, 200).flagged, 0, 10);
}

static void test_single_runs_find_what_changed_and_not_what_made_room(void **state UNUSED)
{
    const struct world worlds[] = {
        {{1, 1}, 20000, .drift = 0.05, .slowdown = 0.2},
        {{1, 1}, 8000, .drift = 0.05, .slowdown = 1.5, .burst_length = 10},
        {{1, 1}, 5000, .drift = 0.03, .slowdown = -0.5, .rank_share = 0.85},
    };
    for (size_t i = 0; i < ARRAY_COUNT(worlds); i++) {
        struct counts counts = simulate(worlds[i], 100);
        assert_in_range(counts.ranked_first, 93, 100);
        assert_in_range(counts.others_flagged, 0, 7);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_student_matches_closed_forms),
        cmocka_unit_test(test_repeats_of_one_program_rarely_differ),
        cmocka_unit_test(test_repeats_find_a_slower_function_despite_drift),
        cmocka_unit_test(test_single_runs_allow_for_correlated_samples),
        cmocka_unit_test(test_single_runs_find_what_changed_and_not_what_made_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

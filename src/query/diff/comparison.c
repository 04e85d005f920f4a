#include "query/diff/comparison.h"

#include <math.h>

#include "query/diff/judge.h"
#include "query/diff/steps.h"
#include "query/diff/student.h"
#include "query/extract/extract.h"
#include "query/select/pattern.h"

/* Of each side's cost, the part that must be in functions that the other has too. */
#define LEAST_COMMON 0.05

void diff_runs_add(struct diff_runs *runs, enum diff_side side, const struct profile *profile)
{
    vector_push(&runs->engines[side], query_engine_create(profile));
}

void diff_runs_deinit(struct diff_runs *runs)
{
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        vector_for_each (engine, &runs->engines[side])
            query_engine_destroy(*engine);
        vector_deinit(&runs->engines[side]);
    }
}

/* Any two programs share their start-up code, so that counts only by its own cost. */
static bool is_start_up(const struct diff_function *function)
{
    return !frame_kind_is_own(function->kind) || strcmp(function->name, "main") == 0;
}

static struct error *check_related(const struct comparison *comparison)
{
    const double *totals = comparison->total.value;
    if (totals[DIFF_BASE] <= 0 || totals[DIFF_NEW] <= 0)
        return NULL;
    double common[DIFF_SIDES] = {0};
    size_t shared = 0, counts[DIFF_SIDES] = {0};
    vector_for_each (function, &comparison->functions) {
        bool on_both = function->total.value[DIFF_BASE] && function->total.value[DIFF_NEW];
        shared += on_both;
        for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
            counts[side] += function->total.value[side] != 0;
            common[side] += on_both ? (is_start_up(function) ? function->self : function->total).value[side] : 0;
        }
    }
    /* Among a handful of functions, one that was replaced may well be all of the cost. */
    bool are_few = shared && shared * 2 >= MAX(counts[DIFF_BASE], counts[DIFF_NEW]) && counts[DIFF_BASE] <= 2;
    if (are_few || fmax(common[DIFF_BASE] / totals[DIFF_BASE], common[DIFF_NEW] / totals[DIFF_NEW]) >= LEAST_COMMON)
        return NULL;
    struct error *error = error_create(ERROR_FAILED,
                                       "the profiles have almost no function in common: %zu of the base's %zu and the "
                                       "new side's %zu, with under %.0f%% of the cost",
                                       shared, counts[DIFF_BASE], counts[DIFF_NEW], LEAST_COMMON * 100);
    return error_advise(error, "Check that they are of the same program. If one lacks symbols, see `sear symbolize`.");
}

static void measure(struct comparison *comparison)
{
    diff_costs_destroy(comparison->costs);
    comparison->costs = diff_costs_create(&comparison->runs, comparison->functions.count);
    if (comparison->basis == DIFF_BY_SAMPLING)
        diff_costs_measure_correlation(comparison->costs, &comparison->runs);
    vector_for_each (function, &comparison->functions)
        function->self.significant = false;
    diff_find_drift(comparison);
    diff_judge_all(comparison);

    /* A changed function that passed for unchanged code takes some of its own change away. */
    bool any_flagged = false;
    vector_for_each (function, &comparison->functions)
        any_flagged |= function->self.significant;
    if (any_flagged && comparison->drift_removed) {
        diff_find_drift(comparison);
        diff_judge_all(comparison);
    }
}

static struct error *compare(struct comparison *comparison, const struct selection *selection)
{
    if (!comparison->sides[DIFF_BASE].run_count || !comparison->sides[DIFF_NEW].run_count)
        return error_create(ERROR_USAGE, "a comparison needs a profile on each side");
    comparison->basis = comparison->runs.count > DIFF_SIDES ? DIFF_BY_REPEATS : DIFF_BY_SAMPLING;
    TRY(diff_select(&comparison->runs, selection));
    TRY(diff_normalize(comparison));
    diff_match_functions(comparison);
    measure(comparison);
    TRY(diff_fold_inlined(comparison));
    if (comparison->inlined.count) {
        TRY(diff_normalize(comparison));
        measure(comparison);
    }
    TRY(check_related(comparison));
    diff_find_causes(comparison);
    return NULL;
}

static struct comparison *create_empty(const struct diff_runs *runs)
{
    struct comparison *comparison = memory_new(struct comparison);
    comparison->criticals = memory_new(struct student_table);
    comparison->criticals->p = DIFF_TOTAL_LEVEL;
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        comparison->sides[side].run_count = runs->engines[side].count;
        vector_for_each (engine, &runs->engines[side])
            vector_push(&comparison->runs, {side, (double)runs->engines[side].count, *engine});
    }
    return comparison;
}

struct error *diff_runs_extract(const struct diff_runs *runs, const struct selection *selection, struct profile **parts)
{
    CLEANUP(comparison_destroy_at) struct comparison *comparison = create_empty(runs);
    TRY(diff_select(&comparison->runs, selection));
    vector_for_each (run, &comparison->runs) {
        /* The metric that was chosen for want of one is no reason to drop the others. */
        struct query query = *run->query;
        query.selection.metric = selection->metric;
        TRY(query_extract(&query, parts++));
    }
    return NULL;
}

struct error *comparison_create(const struct diff_runs *runs, const struct selection *selection,
                                struct comparison **comparison)
{
    *comparison = create_empty(runs);
    struct error *error = compare(*comparison, selection);
    if (error)
        comparison_destroy_at(comparison);
    return error;
}

void comparison_destroy_at(struct comparison **held)
{
    struct comparison *comparison = *held;
    if (!comparison)
        return;
    vector_for_each (run, &comparison->runs) {
        query_destroy(run->query);
        memory_free(run->functions);
    }
    vector_deinit(&comparison->runs);
    diff_costs_destroy(comparison->costs);
    vector_deinit(&comparison->criticals->by_eighths);
    memory_free(comparison->criticals);
    arena_deinit(&comparison->text);
    vector_deinit(&comparison->functions);
    vector_deinit(&comparison->causes);
    owned_strings_clear(&comparison->inlined);
    memory_free(comparison);
    *held = NULL;
}

bool comparison_grew_past(const struct comparison *comparison, double fraction)
{
    const struct diff_change *steady = &comparison->steady_total;
    return diff_relative(&comparison->total) > fraction + 1e-12 &&
           (comparison->basis == DIFF_BY_SAMPLING || comparison->total.significant ||
            (steady->significant && diff_relative(steady) > fraction));
}

struct error *comparison_find_functions(const struct comparison *comparison, const char *pattern, u32_vector *indexes)
{
    AUTO_FREE bool *named = memory_new_array(bool, comparison->functions.count);
    size_t misses = 0;
    vector_for_each (run, &comparison->runs) {
        CLEANUP(vector_deinit) u32_vector ids = {0};
        struct error *error = query_resolve_pattern(run->query, slice_from_string(pattern), &ids);
        if (error && ++misses == comparison->runs.count)
            return error;
        error_destroy(error);
        vector_for_each (id, &ids)
            named[run->functions[*id]] = true;
    }
    for (uint32_t index = 0; index < comparison->functions.count; index++)
        if (named[index])
            vector_push(indexes, index);
    return NULL;
}

const char *const diff_order_names[] = {"self-change", "total-change", "self", "total",
                                        "base-self",   "base-total",   "name", NULL};

struct ranked_function {
    size_t tier; /* the highest first */
    double size;
    const char *name;
    uint32_t index;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_function *a = left, *b = right;
    int order = COMPARE(b->tier, a->tier) ?: COMPARE(b->size, a->size) ?: strcmp(a->name, b->name);
    return order ?: COMPARE(a->index, b->index);
}

static struct ranked_function rank(const struct diff_function *function, enum diff_order order)
{
    const struct diff_change *self = &function->self, *total = &function->total;
    bool is_by_change = order == DIFF_BY_SELF_CHANGE || order == DIFF_BY_RANK;
    if (is_by_change && !self->significant && total->significant && frame_kind_is_own(function->kind))
        return (struct ranked_function){1, fabs(total->delta)};
    if (is_by_change)
        return (struct ranked_function){self->significant ? 2 : 0, fabs(self->delta)};
    const double sizes[DIFF_BY_RANK] = {
        [DIFF_BY_TOTAL_CHANGE] = fabs(total->delta),    [DIFF_BY_SELF] = self->value[DIFF_NEW],
        [DIFF_BY_TOTAL] = total->value[DIFF_NEW],       [DIFF_BY_BASE_SELF] = self->value[DIFF_BASE],
        [DIFF_BY_BASE_TOTAL] = total->value[DIFF_BASE],
    };
    return (struct ranked_function){order == DIFF_BY_TOTAL_CHANGE && total->significant, sizes[order]};
}

void comparison_order(const struct comparison *comparison, enum diff_order order, u32_vector *indexes)
{
    CLEANUP(vector_deinit) VECTOR(struct ranked_function) list = {0};
    for (uint32_t index = 0; index < comparison->functions.count; index++) {
        const struct diff_function *function = &comparison->functions.items[index];
        if (!diff_size(&function->total) && !diff_size(&function->self))
            continue;
        struct ranked_function ranked = rank(function, order);
        for (size_t i = 0; order == DIFF_BY_RANK && i < comparison->causes.count; i++)
            if (comparison->causes.items[i].function == index)
                ranked.tier = SIZE_MAX - i;
        vector_push(&list, {ranked.tier, ranked.size, function->name, index});
    }
    vector_sort(&list, compare_ranked);
    indexes->count = 0;
    vector_for_each (ranked, &list)
        vector_push(indexes, ranked->index);
}

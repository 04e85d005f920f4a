/* The few functions that explain a change. A slower function makes all its callers slower too, so the flagged costs are
 * taken from the deepest up, and each keeps only the part that no deeper one has explained. */
#include <math.h>

#include "query/diff/judge.h"
#include "query/diff/steps.h"
#include "query/numeric/arrays.h"

/* Each is a bit of a mask. */
enum { MAX_SUSPECTS = 64 };

/* A flagged self or total cost. */
struct suspect {
    struct diff_cause cause;
    bool of_system;
    bool last_resort;     /* the inside of a library: the call into it is the deepest frame that the user can act on */
    double depth, weight; /* a weighted sum of its depths, and of the weights */
};

/* The stacks that have the same suspects. */
struct suspect_cell {
    uint64_t mask;
    double delta, base;
};

struct cause_search {
    struct comparison *comparison;
    VECTOR(struct suspect) suspects;
    VECTOR(struct suspect_cell) cells;
    struct u64_map cell_numbers;
    uint64_t *self_bits, *total_bits; /* by function */
};

static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *first = left, *second = right;
    const struct diff_cause *a = &first->cause, *b = &second->cause;
    int order = COMPARE(first->last_resort, second->last_resort);
    order = order ?: COMPARE(fabs(b->change.delta), fabs(a->change.delta));
    return order ?: COMPARE(b->in_self, a->in_self) ?: COMPARE(a->function, b->function);
}

static void list_suspects(struct cause_search *search)
{
    const struct comparison *comparison = search->comparison;
    for (uint32_t id = 0; id < comparison->functions.count; id++) {
        const struct diff_function *function = &comparison->functions.items[id];
        double size = diff_size(&function->total);
        bool only_self = diff_size(&function->self) >= size * 0.99 && function->self.significant;
        bool internal = is_internal(comparison, id), of_system = frame_kind_is_system(function->kind);
        bool passes_on = comparison->costs->tallies[id].branching < size / 1000;
        struct diff_cause cause = {id, DIFF_NO_FUNCTION, DIFF_NO_FUNCTION, true, function->self};
        if (function->self.significant)
            vector_push(&search->suspects, {cause, of_system, internal});
        cause.in_self = false;
        cause.change = function->total;
        if (function->total.significant && !only_self)
            vector_push(&search->suspects, {cause, of_system, internal || (passes_on && of_system)});
    }
    vector_sort(&search->suspects, compare_suspects);
    search->suspects.count = MIN(search->suspects.count, MAX_SUSPECTS);
    for (size_t i = 0; i < search->suspects.count; i++) {
        const struct diff_cause *cause = &search->suspects.items[i].cause;
        (cause->in_self ? search->self_bits : search->total_bits)[cause->function] = UINT64_C(1) << i;
    }
}

/* From a run's values to its part in a `delta`. */
static double delta_factor(const struct comparison *comparison, const struct diff_run *run)
{
    return (comparison->drift_removed ? run->steadying : run->scale) / run->side_count *
           (run->side == DIFF_NEW ? 1 : -1);
}

static void add_depth(struct cause_search *search, uint64_t bit, double depth, struct weight weight)
{
    struct suspect *suspect = &search->suspects.items[__builtin_ctzll(bit)];
    suspect->depth += depth * fabs((double)weight.value);
    suspect->weight += fabs((double)weight.value);
}

static void fill_cells(struct cause_search *search, const struct diff_run *run)
{
    struct suspect_level {
        uint32_t end;
        uint64_t mask;
    };
    const struct stack_trie *trie = &run->query->trie;
    double factor = delta_factor(search->comparison, run);
    CLEANUP(vector_deinit) VECTOR(struct suspect_level) path = {0};
    vector_push(&path, {trie->count, 0});
    for (uint32_t node = 1; node < trie->count; node++) {
        while (node >= vector_last(&path)->end)
            path.count--;
        uint32_t function = run_node_function(run, node);
        uint64_t above = vector_last(&path)->mask;
        uint64_t total_bit = function == DIFF_NO_FUNCTION ? 0 : search->total_bits[function] & ~above;
        uint64_t self_bit = function == DIFF_NO_FUNCTION ? 0 : search->self_bits[function];
        struct weight self = stack_trie_self(trie, node);
        vector_push(&path, {trie->ends[node], above | total_bit});
        if (total_bit)
            add_depth(search, total_bit, (double)path.count, stack_trie_total(trie, node));
        if (!self.value || !(above | total_bit | self_bit))
            continue;
        uint64_t mask = above | total_bit | self_bit;
        struct suspect_cell *cell = vector_intern(&search->cells, &search->cell_numbers, mask, {mask});
        cell->delta += (double)self.value * factor;
        cell->base -= run->side == DIFF_BASE ? (double)self.value * factor : 0;
    }
}

/* Over the stacks that have the suspect `bit`, and any of the suspects in `others`. */
static struct suspect_cell overlap(const struct cause_search *search, uint64_t bit, uint64_t others)
{
    struct suspect_cell sum = {0};
    vector_for_each (cell, &search->cells) {
        if (cell->mask & bit && cell->mask & others) {
            sum.delta += cell->delta;
            sum.base += cell->base;
        }
    }
    return sum;
}

/* Self costs come first: they never overlap. Returns MAX_SUSPECTS when none is left. */
static size_t deepest_left(const struct cause_search *search, uint64_t done)
{
    size_t best = MAX_SUSPECTS;
    double best_depth = -1;
    for (size_t i = 0; i < search->suspects.count; i++) {
        const struct suspect *suspect = &search->suspects.items[i];
        double depth = suspect->cause.in_self ? INFINITY : suspect->depth / fmax(suspect->weight, 1);
        if (!(done >> i & 1) && !suspect->last_resort && depth > best_depth) {
            best_depth = depth;
            best = i;
        }
    }
    return best;
}

static bool is_unexplained(const struct cause_search *search, size_t index, uint64_t causes)
{
    double delta = search->suspects.items[index].cause.change.delta;
    double rest = delta - overlap(search, UINT64_C(1) << index, causes).delta;
    return rest / delta >= 0.5 && fabs(rest) >= search->comparison->costs->extent * DIFF_LEAST_SHARE;
}

static bool is_nearly_all(const struct comparison *comparison, const struct diff_change *change)
{
    return change->value[DIFF_BASE] > 0.9 * comparison->total.value[DIFF_BASE] &&
           change->value[DIFF_NEW] > 0.9 * comparison->total.value[DIFF_NEW];
}

/* Decides on one total, given the causes so far, and returns the causes after it. It replaces those below it where they
 * are only pieces of a change that runs through all of it, as when it is called more often. One function of the user's
 * that has most of the change is never replaced. */
static uint64_t consider_total(struct cause_search *search, size_t index, uint64_t causes)
{
    struct suspect *suspect = &search->suspects.items[index];
    const struct diff_change *change = &suspect->cause.change;
    uint64_t bit = UINT64_C(1) << index, below = 0;
    if (causes && is_nearly_all(search->comparison, change))
        return causes;
    for (uint64_t left = causes; left; left &= left - 1) {
        const struct suspect *other = &search->suspects.items[__builtin_ctzll(left)];
        double inside = overlap(search, bit, left & -left).delta, part = inside / change->delta;
        if (part >= 0.75 && !other->of_system)
            return causes;
        if (part >= 0.5 && other->of_system && !suspect->of_system)
            suspect->cause.callee = other->cause.function;
        if (part > 0 && inside / other->cause.change.delta >= 0.7)
            below |= left & -left;
    }
    struct suspect_cell pieces = overlap(search, bit, below);
    bool is_even = fabs(change->delta) * pieces.base >= 0.75 * fabs(pieces.delta) * change->value[DIFF_BASE];
    return (below && is_even) || is_unexplained(search, index, causes) ? (causes & ~below) | bit : causes;
}

static uint64_t choose_causes(struct cause_search *search)
{
    uint64_t causes = 0, done = 0;
    for (size_t next; (next = deepest_left(search, done)) < MAX_SUSPECTS; done |= UINT64_C(1) << next)
        causes = search->suspects.items[next].cause.in_self ? causes | UINT64_C(1) << next
                                                            : consider_total(search, next, causes);
    for (size_t i = 0; i < search->suspects.count; i++) {
        const struct suspect *suspect = &search->suspects.items[i];
        if (suspect->last_resort && !(causes && is_nearly_all(search->comparison, &suspect->cause.change)) &&
            is_unexplained(search, i, causes))
            causes |= UINT64_C(1) << i;
    }
    return causes;
}

static int compare_causes(const void *left, const void *right)
{
    return compare_suspects(&(struct suspect){*(const struct diff_cause *)left},
                            &(struct suspect){*(const struct diff_cause *)right});
}

static uint32_t nearest_own_caller(const struct comparison *comparison, const struct diff_run *run, uint32_t node,
                                   uint32_t callee)
{
    const struct stack_trie *trie = &run->query->trie;
    while ((node = trie->parents[node])) {
        uint32_t caller = run_node_function(run, node);
        if (caller != callee && caller != DIFF_NO_FUNCTION &&
            frame_kind_is_own(comparison->functions.items[caller].kind))
            return caller;
    }
    return DIFF_NO_FUNCTION;
}

static uint32_t find_caller(const struct comparison *comparison, const struct diff_cause *cause)
{
    AUTO_FREE double *deltas = memory_new_array(double, comparison->functions.count);
    vector_for_each (run, &comparison->runs) {
        const struct stack_trie *trie = &run->query->trie;
        for (uint32_t node = 1; node < trie->count; node++) {
            if (run_node_function(run, node) != cause->function)
                continue;
            uint32_t caller = nearest_own_caller(comparison, run, node, cause->function);
            if (caller != DIFF_NO_FUNCTION)
                deltas[caller] += (double)stack_trie_total(trie, node).value * delta_factor(comparison, run);
            node = trie->ends[node] - 1;
        }
    }
    for (uint32_t caller = 0; caller < comparison->functions.count; caller++)
        if (deltas[caller] / cause->change.delta > 0.7)
            return caller;
    return DIFF_NO_FUNCTION;
}

void diff_find_causes(struct comparison *comparison)
{
    AUTO_FREE uint64_t *self_bits = memory_new_array(uint64_t, comparison->functions.count);
    AUTO_FREE uint64_t *total_bits = memory_new_array(uint64_t, comparison->functions.count);
    struct cause_search search = {comparison, .self_bits = self_bits, .total_bits = total_bits};
    list_suspects(&search);
    if (search.suspects.count)
        vector_for_each (run, &comparison->runs)
            fill_cells(&search, run);
    uint64_t causes = choose_causes(&search);
    for (size_t i = 0; i < search.suspects.count; i++) {
        const struct diff_cause *cause = &search.suspects.items[i].cause;
        if (causes >> i & 1 && !(cause->in_self && causes & total_bits[cause->function]))
            vector_push(&comparison->causes, *cause);
    }
    vector_sort(&comparison->causes, compare_causes);
    comparison->causes.count = MIN(comparison->causes.count, DIFF_MAX_CAUSES);
    vector_for_each (cause, &comparison->causes)
        cause->caller = find_caller(comparison, cause);
    vector_deinit(&search.suspects);
    vector_deinit(&search.cells);
    u64_map_deinit(&search.cell_numbers);
}

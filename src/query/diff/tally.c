/* Each function's cost in each run. */
#include "query/diff/state.h"
#include "query/select/frame_kind.h"

struct sums {
    int64_t self, total, branching, internal;
    uint32_t counted_until; /* the end of the subtree that `total` has last taken in */
};

static int64_t largest_child(const struct stack_trie *trie, uint32_t node)
{
    int64_t largest = 0;
    for (uint32_t child = node + 1; child < trie->ends[node]; child = trie->ends[child])
        largest = MAX(largest, stack_trie_total(trie, child).value);
    return largest;
}

static void tally_run(struct comparison *comparison, size_t index)
{
    struct comparison_state *state = comparison->state;
    const struct diff_run *run = &state->runs.items[index];
    const struct stack_trie trie = run->query->state->flat;
    AUTO_FREE struct sums *sums = memory_new_array(struct sums, comparison->functions.count);
    const uint8_t *kinds = run->engine->function_kinds;
    const uint32_t *keys = run->query->state->frame_keys;
    for (uint32_t node = 1, own_until = 0; node < trie.count; node++) {
        uint32_t function = run_node_function(run, node);
        if (function == DIFF_NO_FUNCTION)
            continue;
        struct sums *sum = &sums[function];
        sum->self += stack_trie_self(&trie, node).value;
        enum frame_kind kind = kinds[keys[trie.frames[node]]];
        if (frame_kind_is_own(kind))
            own_until = MAX(own_until, trie.ends[node]);
        if (node < sum->counted_until)
            continue;
        int64_t total = stack_trie_total(&trie, node).value;
        sum->total += total;
        sum->counted_until = trie.ends[node];
        if (!frame_kind_is_system(kind) || node >= own_until)
            sum->branching += total - largest_child(&trie, node);
        else if (frame_kind_is_own(kinds[keys[trie.frames[trie.parents[node]]]]))
            sum->branching += total;
        else
            sum->internal += total;
    }
    for (uint32_t function = 0; function < comparison->functions.count; function++) {
        run_values(state, state->selves, function)[index] = (double)sums[function].self;
        run_values(state, state->totals, function)[index] = (double)sums[function].total;
        double weight = run->scale / (double)comparison->sides[run->side].run_count / DIFF_SIDES;
        state->tallies[function].branching += (double)MAX(sums[function].branching, 0) * weight;
        state->tallies[function].internal += (double)sums[function].internal * weight;
    }
}

void diff_tally(struct comparison *comparison)
{
    struct comparison_state *state = comparison->state;
    size_t count = comparison->functions.count;
    state->selves = memory_resize(state->selves, count, state->runs.count * sizeof(double));
    state->totals = memory_resize(state->totals, count, state->runs.count * sizeof(double));
    state->tallies = memory_resize(state->tallies, count, sizeof *state->tallies);
    for (size_t function = 0; function < count; function++)
        state->tallies[function] = (struct function_tally){.self = NO_INFLATION, .total = NO_INFLATION};
    double totals[DIFF_SIDES] = {0};
    for (size_t index = 0; index < state->runs.count; index++) {
        const struct diff_run *run = &state->runs.items[index];
        tally_run(comparison, index);
        totals[run->side] += (double)run->query->total * run->scale / (double)comparison->sides[run->side].run_count;
    }
    state->extent = MAX(totals[DIFF_BASE], totals[DIFF_NEW]);
}

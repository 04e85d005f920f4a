/* Time that a flame graph hides, because it lies in many narrow boxes: one function with many callers, or many small
 * functions with one caller. */
#include "query/findings/rule.h"
#include "query/trees/costs.h"

#define LEAST_SHARE_FOR_CALLERS 0.15
#define LEAST_SHARE_FOR_CALLEES 0.4

/* A call is small if it has at most this share of what it is part of. */
#define SMALL_CALLER 0.25
#define SMALL_CALLEE 0.1

enum { LEAST_CALLERS = 8, LEAST_CALLEES = 16, MOST_CANDIDATES = 64 };

struct candidate_calls {
    struct cost cost;
    struct tally callers; /* by frame: the nearest own code above its outermost calls */
    struct tally callees; /* by function: what those calls call */
    uint32_t counted_until;
};

typedef VECTOR(struct candidate_calls) candidate_vector;

static void candidates_destroy(candidate_vector *candidates)
{
    vector_for_each (candidate, candidates) {
        tally_deinit(&candidate->callers);
        tally_deinit(&candidate->callees);
    }
    vector_deinit(candidates);
}

/* The narrowest that are wide enough, since a wider one is usually only their caller. */
static void choose_candidates(const struct finding_context *context, candidate_vector *candidates)
{
    CLEANUP(vector_deinit) cost_table costs = {0};
    query_function_costs(context->cpu, &costs);
    size_t kept = 0;
    vector_for_each (cost, &costs)
        if (finding_is_large(context, cost->total, LEAST_SHARE_FOR_CALLERS) &&
            query_function_kind(context->cpu, cost->function) != FRAME_KIND_SYNTHETIC)
            costs.items[kept++] = *cost;
    costs.count = kept;
    cost_table_sort(&costs, context->cpu, COST_BY_TOTAL);
    while (costs.count && candidates->count < MOST_CANDIDATES)
        vector_push(candidates, (struct candidate_calls){vector_pop(&costs)});
}

static void tally_calls(const struct attribution *attribution, candidate_vector *candidates)
{
    const struct stack_trie *trie = &attribution->query->trie;
    AUTO_FREE uint8_t *places = memory_new_array(uint8_t, attribution->query->functions->count);
    for (size_t i = 0; i < candidates->count; i++)
        places[candidates->items[i].cost.function] = (uint8_t)(i + 1);
    for (uint32_t node = 1; node < trie->count; node++) {
        uint8_t place = places[attribution_function(attribution, trie->frames[node])];
        struct candidate_calls *candidate = place && candidates->items ? &candidates->items[place - 1] : NULL;
        if (!candidate || node < candidate->counted_until || attribution->blames[node].cause > CAUSE_LIBRARY ||
            !stack_trie_total(trie, node).value)
            continue;
        candidate->counted_until = trie->ends[node];
        tally_add(&candidate->callers, attribution->blames[trie->parents[node]].site,
                  stack_trie_total(trie, node).value);
        for (uint32_t child = node + 1; child < trie->ends[node]; child = trie->ends[child])
            if (stack_trie_total(trie, child).value)
                tally_add(&candidate->callees, attribution_function(attribution, trie->frames[child]),
                          stack_trie_total(trie, child).value);
    }
}

static struct code_site definition(const struct candidate_calls *candidate)
{
    return (struct code_site){candidate->cost.function, candidate->cost.file, candidate->cost.line};
}

static bool report_many_callers(const struct finding_context *context, const struct candidate_calls *candidate)
{
    int64_t value = 0;
    u64_map_for_each (caller, &candidate->callers.sums)
        value += caller->key ? (int64_t)caller->value : 0;
    struct top_site top = attribution_top_site(&context->attribution, &candidate->callers);
    if (top.function_count < LEAST_CALLERS || (double)top.value > SMALL_CALLER * (double)value ||
        !finding_is_large(context, value, LEAST_SHARE_FOR_CALLERS))
        return false;
    function_id function = candidate->cost.function;
    bool is_own = query_function_kind(context->cpu, function) == FRAME_KIND_USER;
    struct draft draft =
        draft_for_share(context, FINDING_FRAGMENTED, value, is_own ? definition(candidate) : top.site, " is under ");
    draft_say_site(&draft, &draft.text, is_own ? definition(candidate) : (struct code_site){function});
    buffer_printf(&draft.text, ", scattered over %zu callers", top.function_count);
    buffer_printf(&draft.evidence, "The largest has only %s: ", draft_share(&draft, top.value).text);
    draft_say_site(&draft, &draft.evidence, top.site);
    draft_next_report(&draft, "--view callers", function);
    draft_submit(&draft, "No one caller is to blame: make the function itself cheaper");
    return true;
}

static bool report_many_callees(const struct finding_context *context, const struct candidate_calls *candidate)
{
    int64_t value = 0, largest = 0;
    size_t count = 0;
    u64_map_for_each (callee, &candidate->callees.sums) {
        if ((double)(int64_t)callee->value > SMALL_CALLEE * (double)candidate->cost.total)
            continue;
        value += (int64_t)callee->value;
        largest = MAX(largest, (int64_t)callee->value);
        count++;
    }
    if (count < LEAST_CALLEES || !finding_is_large(context, value, LEAST_SHARE_FOR_CALLEES) ||
        query_function_kind(context->cpu, candidate->cost.function) != FRAME_KIND_USER)
        return false;
    struct draft draft = draft_for_cpu(context, FINDING_FRAGMENTED, value, definition(candidate));
    draft_say_share(&draft, &draft.text, value);
    buffer_printf(&draft.text, " is scattered over %zu small functions, called by ", count);
    draft_say_site(&draft, &draft.text, draft.finding.site);
    buffer_printf(&draft.evidence, "None of them has more than %s", draft_share(&draft, largest).text);
    draft_next_report(&draft, "--view callees", candidate->cost.function);
    draft_submit(&draft, "Tuning one gains little: run the caller less often, or do the steps for many items at once");
    return true;
}

void find_scattered_calls(const struct finding_context *context)
{
    if (!context->cpu)
        return;
    CLEANUP(candidates_destroy) candidate_vector candidates = {0};
    choose_candidates(context, &candidates);
    tally_calls(&context->attribution, &candidates);
    for (size_t i = candidates.count; i--;)
        if (report_many_callers(context, &candidates.items[i]) || report_many_callees(context, &candidates.items[i]))
            return;
}

/* Where a profile has no inlined frames, a function that the compiler began to inline vanishes, and its cost turns up
 * in its caller. That is no change, so such a function is charged to its caller on both sides. */
#include <math.h>

#include "query/diff/judge.h"
#include "query/diff/steps.h"
#include "query/numeric/arrays.h"
#include "query/select/pattern.h"

/* How much of its cost must turn up in the caller. */
#define LEAST_MOVED 0.6

/* The callee of an edge that stands for the caller's own code. */
#define OWN_CODE DIFF_NO_FUNCTION

/* Cost that goes from `caller` to `callee` by way of `head`, and perhaps more functions that one side alone has. */
struct detour {
    uint32_t head, caller, callee;
    double value;
};

struct detour_search {
    struct comparison *comparison;
    enum diff_side side; /* that has the functions */
    VECTOR(struct detour) detours;
    struct u64_map detour_numbers;
    struct u64_map members; /* a head and a function on its detours */
    struct u64_map edges;   /* a caller and a callee: 1 + the index of its gain */
    VECTOR(double) gains;   /* of direct calls, on the other side over this one */
    bool *callers;
};

static bool is_lone(const struct detour_search *search, uint32_t id)
{
    if (id == DIFF_NO_FUNCTION)
        return false;
    const struct diff_function *function = &search->comparison->functions.items[id];
    return function->total.value[search->side] && !function->total.value[!search->side] &&
           function->kind != FRAME_KIND_SYNTHETIC;
}

static bool is_head(const struct detour_search *search, uint32_t id)
{
    return is_lone(search, id) && search->comparison->functions.items[id].total.p < DIFF_DETAIL_LEVEL &&
           diff_size(&search->comparison->functions.items[id].total) >=
               search->comparison->costs->extent * DIFF_LEAST_SHARE / 2;
}

static double mean_part(const struct diff_run *run, struct weight weight)
{
    return (double)weight.value * run->steadying / run->side_count;
}

static void add_detour(struct detour_search *search, struct detour detour)
{
    uint64_t edge = pack_ids(detour.caller, detour.callee);
    uint64_t key = hash_combine(hash_u64(edge), detour.head);
    vector_intern(&search->detours, &search->detour_numbers, key, {detour.head, detour.caller, detour.callee})->value +=
        detour.value;
    (void)vector_intern(&search->gains, &search->edges, edge, 0);
    search->callers[detour.caller] = true;
}

static void find_detours(struct detour_search *search, const struct diff_run *run)
{
    const struct stack_trie *trie = &run->query->trie;
    for (uint32_t top = 1; top < trie->count; top++) {
        uint32_t head = run_node_function(run, top);
        if (!is_head(search, head) || !trie->parents[top])
            continue;
        uint32_t caller = run_node_function(run, trie->parents[top]);
        if (caller == DIFF_NO_FUNCTION || is_lone(search, caller))
            continue;
        for (uint32_t node = top; node < trie->ends[top];) {
            uint32_t function = run_node_function(run, node);
            bool inside = is_lone(search, function);
            struct weight weight = inside ? stack_trie_self(trie, node) : stack_trie_total(trie, node);
            add_detour(search, (struct detour){head, caller, inside ? OWN_CODE : function, mean_part(run, weight)});
            if (inside)
                u64_map_insert(&search->members, pack_ids(head, function));
            node = inside ? node + 1 : trie->ends[node];
        }
    }
}

static void add_gain(struct detour_search *search, const struct diff_run *run, uint64_t edge, struct weight weight)
{
    const struct u64_entry *number = u64_map_find(&search->edges, edge);
    if (number)
        search->gains.items[number->value - 1] += mean_part(run, weight) * (run->side == search->side ? -1 : 1);
}

static void find_gains(struct detour_search *search, const struct diff_run *run)
{
    const struct stack_trie *trie = &run->query->trie;
    for (uint32_t node = 1; node < trie->count; node++) {
        uint32_t caller = run_node_function(run, node);
        if (caller == DIFF_NO_FUNCTION || !search->callers[caller])
            continue;
        add_gain(search, run, pack_ids(caller, OWN_CODE), stack_trie_self(trie, node));
        for (uint32_t child = node + 1; child < trie->ends[node]; child = trie->ends[child])
            add_gain(search, run, pack_ids(caller, run_node_function(run, child)), stack_trie_total(trie, child));
    }
}

static int compare_detours(const void *left, const void *right)
{
    const struct detour *a = left, *b = right;
    return COMPARE(b->value, a->value) ?: COMPARE(a->head, b->head);
}

/* A gain is evidence once: the largest detour that it could be takes it. */
static void mark_inlined(struct detour_search *search, bool *inlined)
{
    AUTO_FREE double *surplus = memory_new_array(double, search->comparison->functions.count);
    vector_sort(&search->detours, compare_detours);
    vector_for_each (detour, &search->detours) {
        uint64_t number = u64_map_insert(&search->edges, pack_ids(detour->caller, detour->callee))->value;
        double *gain = &search->gains.items[number - 1], moved = fmax(fmin(*gain, detour->value), 0);
        if (moved >= LEAST_MOVED * detour->value)
            *gain -= moved;
        surplus[detour->head] += moved - LEAST_MOVED * detour->value;
    }
    u64_map_for_each (member, &search->members)
        inlined[(uint32_t)member->key] |= surplus[member->key >> 32] > 0;
}

/* Such a side would still show the function. */
static bool shows_own_inlining(const struct diff_run *run)
{
    const struct query *query = run->query;
    for (uint32_t frame = 0; !query->selection.no_inline && frame < query->frames->count; frame++) {
        const struct module *module = &query->profile->modules.items[frame_location(query->frames, frame)->module];
        if (query->frames->inlined[frame] && module->kind != MODULE_SYSTEM && module->kind != MODULE_KERNEL)
            return true;
    }
    return false;
}

static void search_side(struct comparison *comparison, enum diff_side side, bool *inlined)
{
    struct detour_search search = {comparison, side};
    bool any = false;
    for (uint32_t function = 0; function < comparison->functions.count; function++)
        any |= is_head(&search, function);
    vector_for_each (run, &comparison->runs)
        any = any && (run->side == side || !shows_own_inlining(run));
    if (!any)
        return;
    search.callers = memory_new_array(bool, comparison->functions.count);
    vector_for_each (run, &comparison->runs)
        if (run->side == side)
            find_detours(&search, run);
    vector_for_each (run, &comparison->runs)
        find_gains(&search, run);
    mark_inlined(&search, inlined);
    vector_deinit(&search.detours);
    vector_deinit(&search.gains);
    u64_map_deinit(&search.detour_numbers);
    u64_map_deinit(&search.members);
    u64_map_deinit(&search.edges);
    memory_free(search.callers);
}

static struct error *hide_calls(struct diff_run *run, const bool *inlined)
{
    CLEANUP(selection_deinit) struct selection selection;
    selection_copy(&selection, &run->query->selection);
    for (function_id id = 1; id < run->query->functions->count; id++) {
        if (run->functions[id] == DIFF_NO_FUNCTION || !inlined[run->functions[id]])
            continue;
        CLEANUP(buffer_deinit) struct buffer pattern = {0};
        query_append_pattern(run->query, id, &pattern);
        selection_add_transform(&selection, TRANSFORM_EXCLUDE_CALL, buffer_string(&pattern));
    }
    query_destroy_at(&run->query);
    return query_create(run->engine, &selection, &run->query);
}

struct error *diff_fold_inlined(struct comparison *comparison)
{
    AUTO_FREE bool *inlined = memory_new_array(bool, comparison->functions.count);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        search_side(comparison, side, inlined);
    for (uint32_t id = 0; id < comparison->functions.count; id++)
        if (inlined[id])
            vector_push(&comparison->inlined, memory_copy_string(comparison->functions.items[id].short_name));
    if (comparison->inlined.count)
        vector_for_each (run, &comparison->runs)
            TRY(hide_calls(run, inlined));
    return NULL;
}

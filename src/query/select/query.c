#include "query/select/query_state.h"

#include "query/names/candidates.h"
#include "query/select/transforms.h"

static struct error *find_metric(struct query *query)
{
    const char *name = query->selection.metric;
    query->metric = query_engine_find_metric(query->engine, name);
    if (query->metric)
        return NULL;
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, slice_from_string(name));
    vector_for_each (metric, &query->engine->metrics)
        candidates_offer(&candidates, slice_from_string(metric->name));
    struct error *error = error_create(ERROR_FAILED, "this profile has no metric '%s'", name);
    return candidates_advise(&candidates, error, "Its metrics are:", "The nearest are:");
}

/* Gives MARK_SCRATCH to each node that has rows left at or below it, and returns how many of those show. */
static uint32_t mark_living(const struct stack_trie *trie, uint8_t *marks)
{
    const uint32_t *parents = trie->parents;
    uint32_t showing = 0;
    for (uint32_t node = trie->count; node-- > NO_STACK_NODE + 1;) {
        uint8_t mark = marks[node];
        mark |= (!(mark & MARK_DROPPED) & !weight_is_zero(stack_trie_self(trie, node))) * MARK_SCRATCH;
        marks[node] = mark;
        marks[parents[node]] |= mark & MARK_SCRATCH;
        showing += (mark & (MARK_SCRATCH | MARK_HIDDEN)) == MARK_SCRATCH;
    }
    marks[NO_STACK_NODE] = (marks[NO_STACK_NODE] & MARK_DROPPED) | MARK_SCRATCH;
    return showing + 1;
}

/* Copies what the marks leave of the engine's trie. */
static void copy_trie(struct query *query, uint8_t *marks)
{
    const struct stack_trie from = query->state->flat;
    struct stack_trie to = {.count = 1 + mark_living(&from, marks)};
    to.parents = memory_new_array(uint32_t, to.count);
    to.frames = memory_new_array(uint32_t, to.count);
    to.before = memset(engine_take_weights(query->engine), 0, to.count * sizeof *to.before);
    uint32_t *places = query->state->flat_nodes = memory_resize(NULL, from.count, sizeof *places);
    places[0] = NO_STACK_NODE;
    for (uint32_t node = 1, next = 1; node < from.count; node++) {
        uint8_t mark = marks[node];
        if (!(mark & MARK_SCRATCH)) {
            places[node] = NODE_DROPPED;
            continue;
        }
        uint32_t place = places[from.parents[node]] & ~NODE_DROPPED;
        if (!(mark & MARK_HIDDEN)) {
            to.parents[next] = place == NO_STACK_NODE ? 0 : place;
            to.frames[next] = from.frames[node];
            place = next++;
        }
        if (mark & MARK_DROPPED)
            place |= NODE_DROPPED;
        else
            weight_add(&to.before[place], stack_trie_self(&from, node));
        places[node] = place;
    }
    stack_trie_sum_weights(&to);
    stack_trie_find_ends(&to);
    query->state->flat = to;
}

bool selection_drops_stacks(const struct selection *selection)
{
    vector_for_each (transform, &selection->transforms)
        if (transform->kind != TRANSFORM_EXCLUDE_CALL)
            return true;
    return selection->modules.count;
}

static struct error *run(struct query *query)
{
    struct query_engine *engine = query->engine;
    struct query_state *state = query->state;
    if (!engine->trie.count)
        return error_create(ERROR_BAD_INPUT, "the profile has too many frames, with its inlined calls, to hold");
    TRY(find_metric(query));
    TRY(row_filter_init(&state->filter, query));
    TRY(zone_filter_init(&state->zones, query));
    state->frame_keys = query_engine_frame_keys(engine, query->selection.merge_templates);
    AUTO_FREE uint8_t *marks = memory_new_array(uint8_t, engine->trie.count);
    TRY(transforms_mark(query, marks));

    /* Where nothing is hidden or dropped, nothing is copied: views pass over the nodes that have no rows. */
    const struct row_sums *sums = state->sums = row_sums_acquire(query);
    state->flat = engine->trie;
    state->flat.before = sums->before;
    const struct selection *selection = &query->selection;
    if (selection->modules.count || selection->no_inline || selection->hide_library || selection->transforms.count)
        copy_trie(query, marks);
    if (!selection_drops_stacks(selection)) {
        size_t size = query->profile->threads.count * sizeof *state->by_thread;
        state->by_thread = memcpy(memory_alloc(size), sums->by_thread, size);
    }
    struct weight total = stack_trie_total(&state->flat, 0);
    query->total = total.value;
    query->samples = total.samples;
    return NULL;
}

struct error *query_create(struct query_engine *engine, const struct selection *selection, struct query **query)
{
    *query = memory_new(struct query);
    **query = (struct query){.profile = engine->profile, .engine = engine, .state = memory_new(struct query_state)};
    selection_copy(&(*query)->selection, selection);
    struct error *error = run(*query);
    if (error)
        query_destroy_at(query);
    return error;
}

struct query *query_for_metric(const struct query *query, const char *metric)
{
    struct selection selection = query->selection;
    selection.metric = (char *)metric;
    struct query *other = NULL;
    error_destroy(query_create(query->engine, &selection, &other));
    return other;
}

static void recycle_trie(struct query_engine *engine, struct stack_trie *trie)
{
    engine_give_weights(engine, trie->before);
    trie->before = NULL;
    stack_trie_deinit(trie);
}

void query_destroy(struct query *query)
{
    if (!query)
        return;
    struct query_state *state = query->state;
    row_filter_deinit(&state->filter);
    zone_filter_deinit(&state->zones, query->profile);
    if (state->flat_nodes)
        recycle_trie(query->engine, &state->flat);
    recycle_trie(query->engine, &state->collapsed);
    row_sums_release(query->engine, state->sums);
    stack_trie_deinit(&state->threaded);
    memory_free(state->flat_nodes);
    memory_free(state->collapsed_nodes);
    memory_free(state->by_thread);
    memory_free(state);
    selection_deinit(&query->selection);
    memory_free(query);
}

void query_destroy_at(struct query **query)
{
    query_destroy(*query);
    *query = NULL;
}

const char *query_function_short_name(const struct query *query, function_id function)
{
    return function_names_get(&query->engine->names, function, NAME_SHORT);
}

static const char *name_unless_merged(const struct query *query, function_id function, enum name_form form)
{
    if (query->selection.merge_templates && strstr(query_function_short_name(query, function), "<>"))
        form = NAME_SHORT;
    return function_names_get(&query->engine->names, function, form);
}

const char *query_function_name(const struct query *query, function_id function)
{
    return name_unless_merged(query, function, NAME_FULL);
}

const char *query_function_linkage_name(const struct query *query, function_id function)
{
    return name_unless_merged(query, function, NAME_LINKAGE);
}

const char *query_function_module(const struct query *query, function_id function)
{
    const struct module *module = &query->profile->modules.items[query->profile->functions.items[function].module];
    return module->kind == MODULE_SYNTHETIC ? "" : profile_text(query->profile, module->name);
}

enum frame_kind query_function_kind(const struct query *query, function_id function)
{
    return query->engine->function_kinds[function];
}

function_id query_function_id(const struct query *query, function_id function)
{
    return query->selection.merge_templates ? function_names_template(&query->engine->names, function) : function;
}

#include "query/select/query.h"

#include "query/names/candidates.h"
#include "query/select/threaded_trie.h"
#include "query/select/transforms.h"

/* What a query makes only if it is needed. */
struct query_cache {
    struct query_metric cut_metric; /* owns its parts */
    struct weight *by_thread;
    struct stack_trie collapsed, threaded;
};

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

/* Replaces the metric with the rows that the selected spans leave of it. The query then runs on these as on any. */
static struct error *cut_metric(struct query *query)
{
    const struct query_metric *whole = query->metric;
    if (whole->part_count && !(whole->flags & METRIC_TIMED))
        return error_create(ERROR_FAILED, "cannot select by --zone: the rows of '%s' have no times", whole->name);
    struct query_metric *cut = &query->cache->cut_metric;
    *cut = *whole;
    query->metric = cut;
    for (cut->part_count = 0; cut->part_count < whole->part_count;) {
        const struct metric *all = whole->parts[cut->part_count];
        struct metric *kept = memory_new(struct metric);
        *kept = (struct metric){.name = all->name, .unit = all->unit, .scale = all->scale, .flags = all->flags};
        cut->parts[cut->part_count++] = kept;
        if (query_metric_is_zone(whole))
            span_filter_make_zone_rows(&query->spans, &query_engine_spans(query->engine)->nesting, all, kept);
        else
            TRY(span_filter_cut_rows(&query->spans, all, kept));
    }
    return NULL;
}

static struct error *run(struct query *query, struct profile_stacks *stacks)
{
    const struct selection *selection = &query->selection;
    if (!stacks->trie.count)
        return error_create(ERROR_BAD_INPUT, "the profile has too many frames, with its inlined calls, to hold");
    TRY(find_metric(query));
    TRY(row_filter_init(&query->rows, query->profile, selection, query->metric));
    TRY(span_filter_init(&query->spans, query->profile, selection, query->metric, &query->rows));
    if (selection->zone || (query_metric_is_zone(query->metric) && (query->rows.by_time || query->rows.label_lists)))
        TRY(cut_metric(query));

    /* Until something is hidden or dropped, `trie` borrows the nodes of the whole one, and has no `places`. */
    struct stack_trie *trie = &query->trie;
    *trie = stacks->trie;
    trie->places = NULL;
    trie->keys = frame_table_keys(&stacks->frames, query->functions, selection->merge_templates);
    AUTO_FREE uint8_t *marks = memory_new_array(uint8_t, trie->count);
    TRY(transforms_mark(query, marks));
    query->sums = query_engine_sum_rows(query->engine, selection, query->metric, &query->rows);
    trie->before = query->sums->before;
    if (selection->modules.count || selection->no_inline || selection->hide_library || selection->transforms.count)
        stack_trie_prune(trie, trie, marks, profile_stacks_take_weights(stacks));

    struct weight total = stack_trie_total(trie, 0);
    query->total = total.value;
    query->samples = total.samples;
    return NULL;
}

struct error *query_create(struct query_engine *engine, const struct selection *selection, struct query **query)
{
    *query = memory_new(struct query);
    struct profile_stacks *stacks = &engine->stacks;
    **query = (struct query){.profile = engine->profile,
                             .engine = engine,
                             .functions = &engine->functions,
                             .frames = &stacks->frames,
                             .whole_trie = &stacks->trie,
                             .cache = memory_new(struct query_cache)};
    selection_copy(&(*query)->selection, selection);
    struct error *error = run(*query, stacks);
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

const struct query *query_on_metric(const struct query *query, const char *metric, struct query **made)
{
    return query_has_metric(query, metric) ? query : (*made = query_for_metric(query, metric));
}

static void recycle_trie(struct query_engine *engine, struct stack_trie *trie)
{
    profile_stacks_give_weights(&engine->stacks, trie->before);
    trie->before = NULL;
    stack_trie_deinit(trie);
}

void query_destroy(struct query *query)
{
    if (!query)
        return;
    struct query_cache *cache = query->cache;
    row_filter_deinit(&query->rows);
    span_filter_deinit(&query->spans);
    if (query->trie.places)
        recycle_trie(query->engine, &query->trie);
    recycle_trie(query->engine, &cache->collapsed);
    row_sums_release(query->sums);
    stack_trie_deinit(&cache->threaded);
    for (size_t part = 0; part < cache->cut_metric.part_count; part++)
        metric_destroy((struct metric *)cache->cut_metric.parts[part]);
    memory_free(cache->by_thread);
    memory_free(cache);
    selection_deinit(&query->selection);
    memory_free(query);
}

void query_destroy_at(struct query **query)
{
    query_destroy(*query);
    *query = NULL;
}

static void sum_kept_rows(const struct query *query, const struct metric *metric, const bool *kept, struct weight *sums)
{
    const struct row_filter filter = query->rows;
    for (size_t row = 0; row < metric->row_count; row++) {
        int64_t value, keep = kept[metric->stacks[row]];
        if (row_filter_keeps(&filter, metric, row, &value))
            weight_add(&sums[metric->threads[row]],
                       (struct weight){value * keep, metric_row_samples(metric, row) * keep});
    }
}

const struct weight *query_thread_weights(const struct query *query)
{
    struct query_cache *cache = query->cache;
    if (!selection_drops_stacks(&query->selection))
        return query->sums->by_thread;
    if (cache->by_thread)
        return cache->by_thread;
    cache->by_thread = memory_new_array(struct weight, query->profile->threads.count);
    AUTO_FREE bool *kept = memory_new_array(bool, query->profile->stacks.count);
    for (stack_id stack = 0; stack < query->profile->stacks.count; stack++)
        kept[stack] = query_find_node(query, stack) != NO_NODE;
    for (size_t part = 0; part < query->metric->part_count; part++)
        sum_kept_rows(query, query->metric->parts[part], kept, cache->by_thread);
    return cache->by_thread;
}

const struct stack_trie *query_shaped_trie(const struct query *query)
{
    if (!query->selection.collapse_recursion)
        return &query->trie;
    if (!query->cache->collapsed.count)
        stack_trie_collapse(&query->cache->collapsed, &query->trie, query->functions->count,
                            profile_stacks_take_weights(&query->engine->stacks));
    return &query->cache->collapsed;
}

const struct stack_trie *query_threaded_trie(const struct query *query)
{
    if (!query->cache->threaded.count)
        threaded_trie_init(&query->cache->threaded, query);
    return &query->cache->threaded;
}

const char *query_function_short_name(const struct query *query, function_id function)
{
    return function_table_name(query->functions, function, NAME_SHORT);
}

static const char *name_unless_merged(const struct query *query, function_id function, enum name_form form)
{
    if (query->selection.merge_templates && strstr(query_function_short_name(query, function), "<>"))
        form = NAME_SHORT;
    return function_table_name(query->functions, function, form);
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

function_id query_function_id(const struct query *query, function_id function)
{
    return query->selection.merge_templates ? function_table_template(query->functions, function) : function;
}

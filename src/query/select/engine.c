#include "query/select/engine.h"

static struct query_metric describe_metric(const struct profile *profile, const struct metric *metric)
{
    return (struct query_metric){
        .name = profile_text(profile, metric->name),
        .unit = profile_text(profile, metric->unit),
        .scale = metric->scale,
        .flags = metric->flags,
        .total = metric->total,
        .samples = metric->total_samples,
        .parts = {metric},
        .part_count = 1,
    };
}

static void add_wall_metric(struct query_engine *engine)
{
    const struct profile *profile = engine->profile;
    const struct metric *cpu = profile_find_metric(profile, "cpu"), *wait = profile_find_metric(profile, "wait");
    if (!cpu || !wait || profile_find_metric(profile, "wall") || cpu->unit != wait->unit || cpu->scale != wait->scale ||
        cpu->magnitude + wait->magnitude > INT64_MAX || cpu->total_samples + wait->total_samples > INT64_MAX)
        return;
    struct query_metric wall = describe_metric(profile, cpu);
    wall.name = "wall";
    wall.flags = METRIC_DERIVED | (cpu->flags & wait->flags & METRIC_TIMED) |
                 ((cpu->flags | wait->flags) & (METRIC_ESTIMATED | METRIC_TREE_ESTIMATED));
    wall.total += wait->total;
    wall.samples += wait->total_samples;
    wall.parts[wall.part_count++] = wait;
    vector_push(&engine->metrics, wall);
}

static const struct query_metric *metric_for(const struct query_engine *engine, const struct metric *stored)
{
    vector_for_each (metric, &engine->metrics)
        if (metric->part_count == 1 && metric->parts[0] == stored)
            return metric;
    return NULL;
}

static void list_metrics(struct query_engine *engine)
{
    const struct profile *profile = engine->profile;
    vector_for_each (metric, &profile->metrics)
        vector_push(&engine->metrics, describe_metric(profile, *metric));
    add_wall_metric(engine);
    if (!engine->metrics.count) {
        bool recorded = profile->quality.engine && !profile->run.origin;
        vector_push(&engine->metrics, (struct query_metric){.name = recorded ? "cpu" : "samples",
                                                            .unit = recorded ? UNIT_NANOSECONDS : UNIT_COUNT});
    }
    const struct query_metric *chosen = metric_for(engine, profile_default_metric(profile));
    engine->default_metric = chosen ? chosen : engine->metrics.items;
}

struct query_engine *query_engine_create(const struct profile *profile)
{
    struct query_engine *engine = memory_new(struct query_engine);
    engine->profile = profile;
    list_metrics(engine);
    function_table_init(&engine->functions, profile);
    profile_stacks_init(&engine->stacks, profile);
    return engine;
}

void query_engine_destroy(struct query_engine *engine)
{
    if (!engine)
        return;
    for (size_t i = 0; i < ARRAY_COUNT(engine->cached); i++) {
        buffer_deinit(&engine->cached[i].key);
        row_sums_release(engine->cached[i].sums);
    }
    span_index_deinit(&engine->spans);
    profile_stacks_deinit(&engine->stacks);
    function_table_deinit(&engine->functions);
    vector_deinit(&engine->metrics);
    memory_free(engine);
}

void query_engine_destroy_at(struct query_engine **engine)
{
    query_engine_destroy(*engine);
    *engine = NULL;
}

const struct query_metric *query_engine_metrics(const struct query_engine *engine, size_t *count)
{
    *count = engine->metrics.count;
    return engine->metrics.items;
}

const struct query_metric *query_engine_find_metric(const struct query_engine *engine, const char *name)
{
    if (!name)
        return engine->default_metric;
    vector_for_each (metric, &engine->metrics)
        if (strcmp(metric->name, name) == 0)
            return metric;
    return metric_for(engine, profile_find_metric(engine->profile, name));
}

struct span_index *query_engine_spans(struct query_engine *engine)
{
    if (!engine->spans.profile)
        span_index_init(&engine->spans, engine->profile);
    return &engine->spans;
}

struct row_sums *query_engine_sum_rows(struct query_engine *engine, const struct selection *selection,
                                       const struct query_metric *metric, const struct row_filter *filter)
{
    struct selection rows_only = {.threads = selection->threads,
                                  .processes = selection->processes,
                                  .labels = selection->labels,
                                  .has_from = selection->has_from,
                                  .has_to = selection->has_to,
                                  .from_ns = selection->from_ns,
                                  .to_ns = selection->to_ns,
                                  .zone = selection->zone,
                                  .slower_than = selection->slower_than};
    CLEANUP(buffer_deinit) struct buffer key = {0};
    buffer_append_u64(&key, (uint64_t)(query_engine_find_metric(engine, selection->metric) - engine->metrics.items));
    selection_append_options(&rows_only, &key);

    struct cached_sums *cached = &engine->cached[selection->zone || !row_filter_is_empty(filter)];
    if (!slice_equals(buffer_slice(&key), buffer_slice(&cached->key))) {
        row_sums_release(cached->sums);
        cached->sums = row_sums_create(&engine->stacks, metric, filter);
        cached->key.size = 0;
        buffer_append_slice(&cached->key, buffer_slice(&key));
    }
    cached->sums->users++;
    return cached->sums;
}

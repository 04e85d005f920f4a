#include "query/select/engine_state.h"

#include "query/select/frame_kind.h"
#include "query/select/zone_filter.h"

/* A small file can describe far more inlined frames than memory holds. */
#define MAX_NODES (UINT32_C(1) << (sizeof(size_t) > 4 ? 28 : 26))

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

/* How many frames each location has, or NULL if they or the trie's nodes are too many. */
static uint32_t *count_frames(const struct profile *profile, uint32_t *node_count)
{
    AUTO_FREE uint32_t *links = memory_new_array(uint32_t, profile->symbols.count);
    for (size_t id = 1; id < profile->symbols.count; id++)
        links[id] = links[profile->symbols.items[id].inlined_into] + 1;
    uint32_t *lengths = memory_new_array(uint32_t, profile->locations.count);
    uint64_t frames = profile->threads.count, nodes = NO_STACK_NODE + 1;
    for (size_t id = 0; id < profile->locations.count; id++)
        frames += lengths[id] = MAX(links[profile->locations.items[id].symbol], 1);
    for (size_t id = 1; id < profile->stacks.count; id++)
        nodes += lengths[profile->stacks.items[id].location];
    *node_count = (uint32_t)nodes;
    if (frames <= MAX_NODES && nodes <= MAX_NODES)
        return lengths;
    memory_free(lengths);
    return NULL;
}

/* Gives each location its frames, outermost first. Returns where each location's begin. */
static uint32_t *list_frames(struct query_engine *engine, const uint32_t *lengths)
{
    const struct profile *profile = engine->profile;
    uint32_t *firsts = memory_new_array(uint32_t, profile->locations.count);
    for (location_id id = 0; id < profile->locations.count; id++) {
        firsts[id] = (uint32_t)engine->frames.count;
        vector_resize(&engine->frames, engine->frames.count + lengths[id]);
        symbol_id symbol = profile->locations.items[id].symbol;
        for (uint32_t link = lengths[id]; link--; symbol = profile->symbols.items[symbol].inlined_into)
            engine->frames.items[firsts[id] + link] = (struct frame){id, symbol};
    }
    engine->first_thread_frame = (uint32_t)engine->frames.count;
    vector_resize(&engine->frames, engine->frames.count + profile->threads.count);
    engine->inlined_frames = memory_new_array(bool, engine->frames.count);
    for (uint32_t frame = 0; frame < engine->first_thread_frame; frame++)
        engine->inlined_frames[frame] = engine_frame_symbol(engine, frame)->inlined_into != 0;
    return firsts;
}

static void build_trie(struct query_engine *engine)
{
    const struct profile *profile = engine->profile;
    uint32_t count;
    AUTO_FREE uint32_t *lengths = count_frames(profile, &count);
    if (!lengths)
        return;
    AUTO_FREE uint32_t *firsts = list_frames(engine, lengths);

    AUTO_FREE uint32_t *parents = memory_new_array(uint32_t, count);
    AUTO_FREE uint32_t *frames = memory_new_array(uint32_t, count);
    uint32_t *nodes = engine->node_of_stack = memory_new_array(uint32_t, profile->stacks.count);
    uint32_t next = NO_STACK_NODE + 1;
    for (size_t id = 1; id < profile->stacks.count; id++) {
        struct stack stack = profile->stacks.items[id];
        uint32_t node = nodes[stack.parent];
        for (uint32_t link = 0; link < lengths[stack.location]; link++) {
            parents[next] = node;
            frames[next] = firsts[stack.location] + link;
            node = next++;
        }
        nodes[id] = node;
    }
    nodes[0] = NO_STACK_NODE;

    AUTO_FREE uint32_t *places = stack_trie_arrange(&engine->trie, count, parents, frames);
    for (size_t id = 0; id < profile->stacks.count; id++)
        nodes[id] = places[nodes[id]];
}

struct query_engine *query_engine_create(const struct profile *profile)
{
    struct query_engine *engine = memory_new(struct query_engine);
    engine->profile = profile;
    list_metrics(engine);
    function_names_init(&engine->names, profile);
    engine->function_kinds = memory_new_array(uint8_t, profile->functions.count);
    for (function_id id = 0; id < profile->functions.count; id++)
        engine->function_kinds[id] = (uint8_t)frame_kind_of_function(profile, id);
    build_trie(engine);
    return engine;
}

void query_engine_destroy(struct query_engine *engine)
{
    if (!engine)
        return;
    for (size_t i = 0; i < ARRAY_COUNT(engine->sums); i++)
        row_sums_release(engine, engine->sums[i]);
    memory_free(engine->spare_weights);
    memory_free(engine->frame_keys[false]);
    memory_free(engine->frame_keys[true]);
    zone_index_destroy(engine->zones);
    memory_free(engine->inlined_frames);
    memory_free(engine->node_of_stack);
    memory_free(engine->function_kinds);
    stack_trie_deinit(&engine->trie);
    function_names_deinit(&engine->names);
    vector_deinit(&engine->frames);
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

const uint32_t *query_engine_frame_keys(struct query_engine *engine, bool merge_templates)
{
    if (engine->frame_keys[merge_templates])
        return engine->frame_keys[merge_templates];
    uint32_t *keys = engine->frame_keys[merge_templates] = memory_new_array(uint32_t, engine->frames.count);
    for (uint32_t frame = 0; frame < engine->first_thread_frame; frame++) {
        function_id function = engine_frame_symbol(engine, frame)->function;
        keys[frame] = merge_templates ? function_names_template(&engine->names, function) : function;
    }
    for (uint32_t frame = engine->first_thread_frame; frame < engine->frames.count; frame++)
        keys[frame] = engine->names.count + frame - engine->first_thread_frame;
    return keys;
}

struct weight *engine_take_weights(struct query_engine *engine)
{
    struct weight *weights = engine->spare_weights;
    engine->spare_weights = NULL;
    return weights ? weights : memory_resize(NULL, (size_t)engine->trie.count + 1, sizeof *weights);
}

void engine_give_weights(struct query_engine *engine, struct weight *weights)
{
    if (engine->spare_weights)
        memory_free(weights);
    else
        engine->spare_weights = weights;
}

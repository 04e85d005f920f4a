/* The rows are read name by name. Each copies the part of its stack that is not yet under that name, so the work
 * follows the rows and the result, and never the threads times the nodes. */
#include "query/select/threaded_trie.h"

#include "query/numeric/arrays.h"
#include "query/select/rows.h"

struct trie_builder {
    const struct stack_trie *shaped;
    u32_vector parents, frames;
    VECTOR(struct weight) weights;
    u64_vector folds;
    uint32_t top;     /* the node of the name in hand */
    uint32_t first;   /* copies from this one on are under `top` */
    uint32_t *copies; /* the latest of each shaped node */
    u32_vector missing;
};

static void builder_deinit(struct trie_builder *builder)
{
    vector_deinit(&builder->parents);
    vector_deinit(&builder->frames);
    vector_deinit(&builder->weights);
    vector_deinit(&builder->folds);
    vector_deinit(&builder->missing);
    memory_free(builder->copies);
}

static uint32_t add_node(struct trie_builder *builder, uint32_t parent, uint32_t frame, uint64_t fold)
{
    vector_push(&builder->parents, parent);
    vector_push(&builder->frames, frame);
    vector_push(&builder->weights, (struct weight){0});
    if (builder->shaped->folds)
        vector_push(&builder->folds, fold);
    return (uint32_t)builder->parents.count - 1;
}

static uint32_t copy_stack(struct trie_builder *builder, uint32_t node)
{
    const struct stack_trie *shaped = builder->shaped;
    for (; node && builder->copies[node] < builder->first; node = shaped->parents[node])
        vector_push(&builder->missing, node);
    uint32_t copy = node ? builder->copies[node] : builder->top;
    while (builder->missing.count) {
        node = vector_pop(&builder->missing);
        copy = add_node(builder, copy, shaped->frames[node], shaped->folds ? shaped->folds[node] : 0);
        builder->copies[node] = copy;
    }
    return copy;
}

/* For each thread, the first that has its name; 0 if it has none. */
static uint32_t *find_namesakes(const struct profile *profile)
{
    uint32_t *namesakes = memory_new_array(uint32_t, profile->threads.count);
    CLEANUP(u64_map_deinit) struct u64_map firsts = {0};
    for (thread_id id = 1; id < profile->threads.count; id++) {
        string_id name = profile->threads.items[id].name;
        namesakes[id] = name ? first_with_key(&firsts, name, id) : 0;
    }
    return namesakes;
}

static void arrange(const struct trie_builder *builder, struct stack_trie *trie)
{
    uint32_t count = (uint32_t)builder->parents.count;
    stack_trie_arrange(trie, count, builder->parents.items, builder->frames.items);
    AUTO_FREE uint32_t *places = trie->places;
    trie->places = NULL;
    trie->keys = builder->shaped->keys;
    trie->before = memory_new_array(struct weight, (size_t)count + 1);
    trie->folds = builder->folds.count ? memory_new_array(uint64_t, count) : NULL;
    for (uint32_t node = 0; node < count; node++) {
        trie->before[places[node]] = builder->weights.items[node];
        if (trie->folds)
            trie->folds[places[node]] = builder->folds.items[node];
    }
    stack_trie_sum_weights(trie);
}

void threaded_trie_init(struct stack_trie *trie, const struct query *query)
{
    CLEANUP(builder_deinit) struct trie_builder builder = {.shaped = query_shaped_trie(query), .first = 1};
    builder.copies = memory_new_array(uint32_t, builder.shaped->count);
    AUTO_FREE uint32_t *namesakes = find_namesakes(query->profile);
    add_node(&builder, 0, 0, 0);

    CLEANUP(vector_deinit) row_order order = query_order_groups(query, namesakes);
    struct row_cursor row = {0};
    for (thread_id named = 0; query_next_ordered(query, &order, &row);) {
        if (namesakes[row.thread] != named) {
            named = namesakes[row.thread];
            builder.first = builder.top = add_node(&builder, 0, query->frames->count + named, 0);
        }
        uint32_t copy = copy_stack(&builder, query_row_stack(query, &row));
        weight_add(&builder.weights.items[copy], (struct weight){row.value, metric_row_samples(row.metric, row.index)});
    }
    arrange(&builder, trie);
}

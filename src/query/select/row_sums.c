/* Summing millions of rows by stack. The time goes to cache misses, so that is what this avoids. */
#include "query/select/query_state.h"

enum { BATCH = 128, ROWS_AHEAD = 32 };

/* Additions wait here, so that the two misses of each, for its node and for its sum, overlap with others. */
struct batch {
    const uint32_t *node_of_stack;
    struct weight *by_node;
    size_t count;
    uint32_t targets[BATCH];
    struct weight weights[BATCH];
};

static void batch_flush(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        batch->targets[i] = batch->node_of_stack[batch->targets[i]];
    for (size_t i = 0; i < batch->count; i++)
        weight_add(&batch->by_node[batch->targets[i]], batch->weights[i]);
    batch->count = 0;
}

static inline void batch_add(struct batch *batch, stack_id stack, struct weight weight)
{
    batch->targets[batch->count] = stack;
    batch->weights[batch->count] = weight;
    if (++batch->count == BATCH)
        batch_flush(batch);
}

/* Most rows of a recording are one sample of one period. Those are only counted, in a table small enough to cache. */
static void sum_rows(const struct query *query, const struct metric *shared, struct row_sums *sums)
{
    /* Copies, which the compiler knows that no store below can change. */
    const struct row_filter filter = query->state->filter;
    const struct metric metric = *shared;
    struct weight *const by_thread = sums->by_thread;
    const size_t stack_count = query->profile->stacks.count;

    const int64_t usual = metric.values[metric.row_count / 2];
    AUTO_FREE uint8_t *counts = memory_new_array(uint8_t, stack_count);
    struct batch batch = {query->engine->node_of_stack, sums->before};
    for (size_t row = 0; row < metric.row_count; row++) {
        struct weight weight = {.samples = metric_row_samples(&metric, row)};
        if (!row_filter_keeps(&filter, &metric, row, &weight.value))
            continue;
        __builtin_prefetch(&counts[metric.stacks[MIN(row + ROWS_AHEAD, metric.row_count - 1)]]);
        stack_id stack = metric.stacks[row];
        weight_add(&by_thread[metric.threads[row]], weight);
        if (weight.value != usual || weight.samples != 1)
            batch_add(&batch, stack, weight);
        else if (UNLIKELY(!++counts[stack]))
            batch_add(&batch, stack, (struct weight){usual * (UINT8_MAX + 1), UINT8_MAX + 1});
    }
    for (stack_id stack = 0; stack < stack_count; stack++)
        if (counts[stack])
            batch_add(&batch, stack, (struct weight){usual * counts[stack], counts[stack]});
    batch_flush(&batch);
}

static struct row_sums *create_sums(const struct query *query, char *filter)
{
    struct stack_trie trie = query->engine->trie;
    trie.before = memset(engine_take_weights(query->engine), 0, trie.count * sizeof *trie.before);
    struct row_sums *sums = memory_new(struct row_sums);
    *sums = (struct row_sums){1, filter, trie.before, memory_new_array(struct weight, query->profile->threads.count)};
    for (size_t part = 0; part < query->metric->part_count; part++)
        if (query->metric->parts[part]->row_count)
            sum_rows(query, query->metric->parts[part], sums);
    stack_trie_sum_weights(&trie);
    return sums;
}

void row_sums_release(struct query_engine *engine, struct row_sums *sums)
{
    if (!sums || --sums->users)
        return;
    engine_give_weights(engine, sums->before);
    memory_free(sums->by_thread);
    memory_free(sums->filter);
    memory_free(sums);
}

struct row_sums *row_sums_acquire(const struct query *query)
{
    struct query_engine *engine = query->engine;
    const struct selection *all = &query->selection;
    struct selection rows_only = {.threads = all->threads,
                                  .processes = all->processes,
                                  .labels = all->labels,
                                  .has_from = all->has_from,
                                  .has_to = all->has_to,
                                  .from_ns = all->from_ns,
                                  .to_ns = all->to_ns,
                                  .zone = all->zone,
                                  .slower_than = all->slower_than};
    CLEANUP(buffer_deinit) struct buffer filter = {0};
    buffer_append_u64(&filter, (uint64_t)(query_engine_find_metric(engine, all->metric) - engine->metrics.items));
    selection_append_options(&rows_only, &filter);

    struct row_sums **cached = &engine->sums[all->zone || !row_filter_is_empty(&query->state->filter)];
    if (!*cached || !slice_is(buffer_slice(&filter), (*cached)->filter)) {
        row_sums_release(engine, *cached);
        *cached = create_sums(query, buffer_take_string(&filter));
    }
    (*cached)->users++;
    return *cached;
}

/* Summing millions of rows by stack. The time goes to cache misses, so that is what this avoids. */
#include "query/select/row_sums.h"

enum { BATCH = 128, ROWS_AHEAD = 32 };

/* Additions wait here, so that the two misses of each, for its node and for its sum, overlap with others. */
struct sum_batch {
    const uint32_t *node_of_stack;
    struct weight *by_node;
    size_t count;
    uint32_t targets[BATCH];
    struct weight weights[BATCH];
};

static void batch_flush(struct sum_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        batch->targets[i] = batch->node_of_stack[batch->targets[i]];
    for (size_t i = 0; i < batch->count; i++)
        weight_add(&batch->by_node[batch->targets[i]], batch->weights[i]);
    batch->count = 0;
}

static inline void batch_add(struct sum_batch *batch, stack_id stack, struct weight weight)
{
    batch->targets[batch->count] = stack;
    batch->weights[batch->count] = weight;
    if (++batch->count == BATCH)
        batch_flush(batch);
}

/* Most rows of a recording are one sample of one period. Those are only counted, in a table small enough to cache. */
static void sum_rows(struct row_sums *sums, const struct metric *shared, const struct row_filter *shared_filter)
{
    /* Copies, which the compiler knows that no store below can change. */
    const struct row_filter filter = *shared_filter;
    const struct metric metric = *shared;
    struct weight *const by_thread = sums->by_thread;
    const size_t stack_count = sums->stacks->frames.profile->stacks.count;

    const int64_t usual = metric.values[metric.row_count / 2];
    AUTO_FREE uint8_t *counts = memory_new_array(uint8_t, stack_count);
    struct sum_batch batch = {sums->stacks->trie.places, sums->before};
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

struct row_sums *row_sums_create(struct profile_stacks *stacks, const struct query_metric *metric,
                                 const struct row_filter *filter)
{
    struct stack_trie trie = stacks->trie;
    trie.before = memset(profile_stacks_take_weights(stacks), 0, trie.count * sizeof *trie.before);
    struct row_sums *sums = memory_new(struct row_sums);
    *sums = (struct row_sums){stacks, 1, trie.before,
                              memory_new_array(struct weight, stacks->frames.profile->threads.count)};
    for (size_t part = 0; part < metric->part_count; part++)
        if (metric->parts[part]->row_count)
            sum_rows(sums, metric->parts[part], filter);
    stack_trie_sum_weights(&trie);
    return sums;
}

void row_sums_release(struct row_sums *sums)
{
    if (!sums || --sums->users)
        return;
    profile_stacks_give_weights(sums->stacks, sums->before);
    memory_free(sums->by_thread);
    memory_free(sums);
}

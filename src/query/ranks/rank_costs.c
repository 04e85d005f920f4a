/* Each function's cost in each rank. A rank is summed by itself, in time that follows its own stacks and not the whole
 * merge's, so the work is linear in the number of ranks. */
#include "query/ranks/ranks.h"
#include "query/select/rows.h"

struct node_value {
    uint32_t node;
    int64_t value;
};

typedef VECTOR(struct node_value) node_values;

struct function_sums {
    int64_t self, total; /* in the rank at hand */
    uint64_t visit;      /* the last stack that counted towards `total` */
    uint32_t rank;       /* the last that ran it: an index plus 1 */
    uint32_t next_rank;  /* the first that is not yet in its spreads */
};

struct rank_summing {
    const struct query *query;
    const struct rank_table *table;
    struct rank_cost *costs; /* `mean` holds the sum until the end */
    struct function_sums *functions;
    u32_vector touched;
    int64_t *by_node; /* all 0 between ranks */
    uint64_t visits;
};

static void spread_add(struct rank_spread *spread, int64_t value, uint64_t rank, bool is_first)
{
    if (is_first || value < spread->least) {
        spread->least = value;
        spread->least_rank = rank;
    }
    if (is_first || value > spread->most) {
        spread->most = value;
        spread->most_rank = rank;
    }
    spread->mean += value;
}

static void add_rank(struct rank_summing *summing, function_id function, uint32_t index, int64_t self, int64_t total)
{
    uint64_t number = summing->table->ranks.items[index].number;
    spread_add(&summing->costs[function].self, self, number, !index);
    spread_add(&summing->costs[function].total, total, number, !index);
}

/* The ranks before `index` that did not run the function count as one with 0. */
static void add_absent_ranks(struct rank_summing *summing, function_id function, uint32_t index)
{
    if (summing->functions[function].next_rank < index)
        add_rank(summing, function, summing->functions[function].next_rank, 0, 0);
    summing->functions[function].next_rank = index + 1;
}

static void add_stack(struct rank_summing *summing, uint32_t index, uint32_t leaf, int64_t value)
{
    const struct stack_trie *trie = &summing->query->trie;
    summing->visits++;
    for (uint32_t node = leaf; node; node = trie->parents[node]) {
        function_id function = stack_trie_function(trie, node);
        struct function_sums *sums = &summing->functions[function];
        if (sums->rank != index + 1) {
            *sums = (struct function_sums){.rank = index + 1, .next_rank = sums->next_rank};
            vector_push(&summing->touched, function);
        }
        sums->self += node == leaf ? value : 0;
        sums->total += sums->visit != summing->visits ? value : 0;
        sums->visit = summing->visits;
    }
}

static void sum_rank(struct rank_summing *summing, uint32_t index, const node_values *rows)
{
    vector_for_each (row, rows)
        summing->by_node[row->node] += row->value;
    summing->touched.count = 0;
    vector_for_each (row, rows) {
        if (summing->by_node[row->node])
            add_stack(summing, index, row->node, summing->by_node[row->node]);
        summing->by_node[row->node] = 0;
    }
    vector_for_each (function, &summing->touched) {
        add_absent_ranks(summing, *function, index);
        add_rank(summing, *function, index, summing->functions[*function].self, summing->functions[*function].total);
    }
}

struct rank_cost *query_rank_costs(const struct query *query, const struct rank_table *table)
{
    uint32_t count = (uint32_t)table->ranks.count, function_count = query->functions->count;
    if (!count)
        return NULL;
    AUTO_FREE node_values *rows = memory_new_array(node_values, count);
    for (struct row_cursor row = {0}; query_next_row(query, &row);)
        if (table->rank_of_thread[row.thread])
            vector_push(&rows[table->rank_of_thread[row.thread] - 1], (struct node_value){row.node, row.value});

    AUTO_FREE struct function_sums *functions = memory_new_array(struct function_sums, function_count);
    AUTO_FREE int64_t *by_node = memory_new_array(int64_t, query->trie.count);
    struct rank_summing summing = {query, table, memory_new_array(struct rank_cost, function_count), functions,
                                   .by_node = by_node};
    for (uint32_t index = 0; index < count; index++) {
        sum_rank(&summing, index, &rows[index]);
        vector_deinit(&rows[index]);
    }
    vector_deinit(&summing.touched);
    for (function_id function = 0; function < function_count; function++) {
        add_absent_ranks(&summing, function, count);
        summing.costs[function].self.mean /= count;
        summing.costs[function].total.mean /= count;
    }
    return summing.costs;
}

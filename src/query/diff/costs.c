#include "query/diff/costs.h"

#include <math.h>

#include "base/hash.h"
#include "query/select/rows.h"

struct run_sums {
    struct node_sum cost;
    int64_t branching, internal;
};

static int64_t largest_child(const struct stack_trie *trie, uint32_t node)
{
    int64_t largest = 0;
    for (uint32_t child = node + 1; child < trie->ends[node]; child = trie->ends[child])
        largest = MAX(largest, stack_trie_total(trie, child).value);
    return largest;
}

static void tally_run(struct diff_costs *costs, const struct diff_run *run, size_t index)
{
    const struct stack_trie trie = run->query->trie;
    AUTO_FREE struct run_sums *sums = memory_new_array(struct run_sums, costs->function_count);
    const uint8_t *kinds = run->query->functions->kinds;
    for (uint32_t node = 1, own_until = 0; node < trie.count; node++) {
        uint32_t function = run_node_function(run, node);
        if (function == DIFF_NO_FUNCTION)
            continue;
        struct run_sums *sum = &sums[function];
        enum frame_kind kind = kinds[stack_trie_function(&trie, node)];
        if (frame_kind_is_own(kind))
            own_until = MAX(own_until, trie.ends[node]);
        if (!node_sum_add(&sum->cost, &trie, node))
            continue;
        int64_t total = stack_trie_total(&trie, node).value;
        if (!frame_kind_is_system(kind) || node >= own_until)
            sum->branching += total - largest_child(&trie, node);
        else if (frame_kind_is_own(kinds[stack_trie_function(&trie, trie.parents[node])]))
            sum->branching += total;
        else
            sum->internal += total;
    }
    for (uint32_t function = 0; function < costs->function_count; function++) {
        diff_costs_self(costs, function)[index] = (double)sums[function].cost.self.value;
        diff_costs_total(costs, function)[index] = (double)sums[function].cost.total.value;
        double weight = run->scale / run->side_count / DIFF_SIDES;
        costs->tallies[function].branching += (double)MAX(sums[function].branching, 0) * weight;
        costs->tallies[function].internal += (double)sums[function].internal * weight;
    }
}

struct diff_costs *diff_costs_create(const diff_run_vector *runs, size_t function_count)
{
    struct diff_costs *costs = memory_new(struct diff_costs);
    *costs = (struct diff_costs){function_count, runs->count,
                                 memory_alloc_zeroed(function_count, runs->count * sizeof(double)),
                                 memory_alloc_zeroed(function_count, runs->count * sizeof(double)),
                                 memory_new_array(struct function_tally, function_count)};
    for (size_t function = 0; function < function_count; function++)
        costs->tallies[function] = (struct function_tally){.self = NO_INFLATION, .total = NO_INFLATION};

    double totals[DIFF_SIDES] = {0};
    for (size_t index = 0; index < runs->count; index++) {
        const struct diff_run *run = &runs->items[index];
        tally_run(costs, run, index);
        totals[run->side] += (double)run->query->total * run->scale / run->side_count;
    }
    costs->extent = MAX(totals[DIFF_BASE], totals[DIFF_NEW]);
    return costs;
}

void diff_costs_destroy(struct diff_costs *costs)
{
    if (!costs)
        return;
    memory_free(costs->selves);
    memory_free(costs->totals);
    memory_free(costs->tallies);
    memory_free(costs);
}

/* Samples that are close in time are alike, so they tell less than as many independent ones. This cuts a run into
 * blocks of time, and finds how much more each function's share varies between them than independence allows. */

enum { BLOCKS = 32, TIME_BINS = 1 << 14 };

/* Of more rows, this many are picked at random. That overstates the error, but only to a fifth of the least change that
 * is ever flagged. */
enum { ENOUGH_ROWS = 250000 };

typedef double block_sums[BLOCKS];

struct timed_row {
    int64_t time_ns;
    float value;
    uint32_t node;
};

/* The selected rows in the order of the trie, so that those of a subtree are a range. */
struct blocked_rows {
    uint32_t *starts; /* for each node, and one more */
    struct blocked_row {
        float value;
        uint8_t block;
    } * rows;
    block_sums totals;
};

typedef VECTOR(struct timed_row) timed_rows;

static void read_rows(const struct query *query, timed_rows *rows)
{
    uint64_t stride = MIN(query->samples, query->metric->parts[0]->row_count) / ENOUGH_ROWS + 1;
    for (struct row_cursor row = {0}; rows->count < UINT32_MAX && query_next_row(query, &row);) {
        vector_push(rows, {row.metric->times_ns[row.index], (float)row.value * (float)stride, row.node});
        row.next += (size_t)(hash_u64(rows->count) % (2 * stride - 1));
    }
}

/* Replaces each row's time with its block. Blocks hold equal numbers of rows, so that idle time takes none. */
static void assign_blocks(timed_rows *rows)
{
    int64_t first = INT64_MAX, last = INT64_MIN;
    vector_for_each (row, rows) {
        first = MIN(first, row->time_ns);
        last = MAX(last, row->time_ns);
    }
    AUTO_FREE uint64_t *before = memory_new_array(uint64_t, TIME_BINS + 1);
    vector_for_each (row, rows) {
        row->time_ns = (row->time_ns - first) / ((last - first) / TIME_BINS + 1);
        before[row->time_ns + 1]++;
    }
    for (size_t bin = 0; bin < TIME_BINS; bin++)
        before[bin + 1] += before[bin];
    vector_for_each (row, rows)
        row->time_ns = (int64_t)(before[row->time_ns] * BLOCKS / rows->count);
}

static struct blocked_rows block_rows(const struct query *query)
{
    CLEANUP(vector_deinit) timed_rows rows = {0};
    read_rows(query, &rows);
    assign_blocks(&rows);
    uint32_t node_count = query->trie.count;
    struct blocked_rows blocked = {memory_new_array(uint32_t, node_count + 2),
                                   memory_new_array(struct blocked_row, rows.count + 1)};
    vector_for_each (row, &rows)
        blocked.starts[row->node + 2]++;
    for (uint32_t node = 2; node < node_count + 2; node++)
        blocked.starts[node] += blocked.starts[node - 1];
    vector_for_each (row, &rows) {
        blocked.rows[blocked.starts[row->node + 1]++] = (struct blocked_row){row->value, (uint8_t)row->time_ns};
        blocked.totals[row->time_ns] += row->value;
    }
    return blocked;
}

static void add_nodes(const struct blocked_rows *blocked, uint32_t first, uint32_t end, double *sums)
{
    for (uint32_t row = blocked->starts[first]; row < blocked->starts[end]; row++)
        sums[blocked->rows[row].block] += blocked->rows[row].value;
}

/* The variance comes from the steps between neighbouring blocks, so that a program's phases count only as steps. */
static double find_inflation(const struct diff_run *run, const double *sums, const double *totals, double value)
{
    double share = value / (double)run->query->total, independent = run->quantum * value * (1 - share), steps = 0;
    if (!(independent > 0))
        return 1;
    for (size_t block = 1; block < BLOCKS; block++)
        steps += pow(sums[block] - sums[block - 1] - share * (totals[block] - totals[block - 1]), 2);
    return fmax(1, steps / 2 * BLOCKS / (BLOCKS - 1) / independent);
}

static void measure_run(struct diff_costs *costs, const struct diff_run *run)
{
    struct block_costs {
        block_sums self, total;
        uint32_t function, counted_until;
    };
    CLEANUP(vector_deinit) VECTOR(struct block_costs) followed = {0};
    AUTO_FREE uint32_t *numbers = memory_new_array(uint32_t, costs->function_count);
    for (uint32_t function = 0; function < costs->function_count; function++) {
        if (diff_costs_total(costs, function)[run->side] * run->scale > costs->extent * DIFF_LEAST_SHARE / 4) {
            vector_push(&followed, {.function = function});
            numbers[function] = (uint32_t)followed.count;
        }
    }
    struct blocked_rows blocked = block_rows(run->query);
    const struct stack_trie *trie = &run->query->trie;
    for (uint32_t node = 1; followed.count && node < trie->count; node++) {
        uint32_t function = run_node_function(run, node);
        if (function == DIFF_NO_FUNCTION || !numbers[function])
            continue;
        struct block_costs *each = &followed.items[numbers[function] - 1];
        add_nodes(&blocked, node, node + 1, each->self);
        if (node >= each->counted_until)
            add_nodes(&blocked, node, each->counted_until = trie->ends[node], each->total);
    }
    vector_for_each (each, &followed) {
        struct function_tally *tally = &costs->tallies[each->function];
        tally->self.sides[run->side] =
            find_inflation(run, each->self, blocked.totals, diff_costs_self(costs, each->function)[run->side]);
        tally->total.sides[run->side] =
            find_inflation(run, each->total, blocked.totals, diff_costs_total(costs, each->function)[run->side]);
    }
    memory_free(blocked.starts);
    memory_free(blocked.rows);
}

void diff_costs_measure_correlation(struct diff_costs *costs, const diff_run_vector *runs)
{
    vector_for_each (run, runs)
        if (run->query->metric->flags & METRIC_TIMED && run->quantum && run->query->total > 0)
            measure_run(costs, run);
}

#include "query/waits/wait_rows.h"

struct wait_so_far {
    int64_t end_ns, length_ns;
};

bool query_has_waits(const struct query *query)
{
    const struct query_metric *metric = query_engine_find_metric(query->engine, METRIC_NAME_WAIT);
    return metric && metric->part_count && query_metric_is_time(metric) && !metric->scale;
}

void wait_rows_init(struct wait_rows *rows, const struct query *query)
{
    *rows = (struct wait_rows){0};
    if (!query_has_waits(query))
        return;
    rows->query = query_on_metric(query, METRIC_NAME_WAIT, &rows->own_query);
    rows->facts = memory_new_array(const struct wait_facts *, query->profile->labels.count);
    rows->slices = memory_new_array(struct wait_so_far, query->profile->threads.count);
}

void wait_rows_deinit(struct wait_rows *rows)
{
    query_destroy(rows->own_query);
    memory_free(rows->facts);
    memory_free(rows->slices);
    thread_table_deinit(&rows->threads);
    arena_deinit(&rows->arena);
}

static const struct wait_facts *find_facts(struct wait_rows *rows, labels_id labels)
{
    if (!rows->facts[labels]) {
        struct wait_facts *facts = arena_alloc(&rows->arena, sizeof *facts);
        *facts = wait_facts_read(rows->query->profile, labels);
        rows->facts[labels] = facts;
    }
    return rows->facts[labels];
}

static int64_t join_slices(struct wait_so_far *slice, const struct wait_interval *row)
{
    if (row->count > 1)
        return row->wait_ns / (int64_t)row->count;
    bool continues = !row->count && row->time_ns == slice->end_ns;
    *slice = (struct wait_so_far){saturating_add(row->time_ns, row->wait_ns),
                                  row->wait_ns + (continues ? slice->length_ns : 0)};
    return slice->length_ns;
}

bool wait_rows_next(struct wait_rows *rows, struct wait_interval *row)
{
    const struct query *query = rows->query;
    while (query && query_next_row(query, &rows->cursor)) {
        const struct metric *metric = rows->cursor.metric;
        size_t at = rows->cursor.index;
        row->wait_ns = rows->cursor.value;
        row->time_ns = query_row_time(query, &rows->cursor);
        row->count = metric_row_samples(metric, at);
        row->thread = metric->threads[at];
        row->stack = metric->stacks[at];
        row->labels = metric_row_labels(metric, at);
        row->facts = find_facts(rows, row->labels);
        row->length_ns = join_slices(&rows->slices[row->thread], row);
        if (row->wait_ns || row->count)
            return true;
    }
    return false;
}

const struct thread_cost *wait_rows_pool(struct wait_rows *rows, thread_id thread)
{
    static const struct thread_cost nameless = {.name = ""};
    if (!rows->threads.pool_of_thread)
        query_thread_costs(rows->query, &rows->threads);
    uint32_t pool = rows->threads.pool_of_thread[thread];
    return pool ? &rows->threads.pools.items[pool - 1] : &nameless;
}

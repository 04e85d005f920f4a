#include "query/select/rows.h"

#include "query/numeric/arrays.h"

static inline const struct metric *locate(const struct query_metric *metric, size_t *row)
{
    if (*row < metric->parts[0]->row_count)
        return metric->parts[0];
    *row -= metric->parts[0]->row_count;
    return metric->parts[1];
}

static inline thread_id thread_of(const struct query_metric *metric, size_t row)
{
    const struct metric *part = locate(metric, &row);
    return part->threads[row];
}

static inline int64_t time_of(const struct query_metric *metric, size_t row)
{
    const struct metric *part = locate(metric, &row);
    return part->times_ns[row];
}

static size_t count_rows(const struct query_metric *metric)
{
    size_t count = 0;
    for (size_t part = 0; part < metric->part_count; part++)
        count += metric->parts[part]->row_count;
    return count;
}

/* The end of the run of rows in time order that starts at `start`. */
static size_t run_end(const struct query_metric *metric, const size_t *rows, size_t start, size_t count)
{
    size_t end = MIN(start + 1, count);
    while (end < count && time_of(metric, rows[end - 1]) <= time_of(metric, rows[end]))
        end++;
    return end;
}

/* A stable merge of the runs that are in order already: a recording has few. */
static void sort_by_time(const struct query_metric *metric, size_t *rows, size_t count)
{
    if (!(metric->flags & METRIC_TIMED) || run_end(metric, rows, 0, count) == count)
        return;
    AUTO_FREE size_t *left = memory_resize(NULL, count, sizeof *left);
    for (bool sorted = false; !sorted;) {
        for (size_t start = 0, end; start < count; start = end) {
            size_t middle = run_end(metric, rows, start, count), left_count = middle - start;
            end = run_end(metric, rows, middle, count);
            sorted = start == 0 && end == count;
            memcpy(left, rows + start, left_count * sizeof *left);
            for (size_t out = start, l = 0, r = middle; l < left_count; out++)
                rows[out] = r < end && time_of(metric, rows[r]) < time_of(metric, left[l]) ? rows[r++] : left[l++];
        }
    }
}

/* A counting sort. */
row_order query_order_groups(const struct query *query, const uint32_t *groups)
{
    const struct query_metric *metric = query->metric;
    size_t count = count_rows(metric), group_count = query->profile->threads.count;
    AUTO_FREE size_t *places = memory_new_array(size_t, group_count + 1);
    for (size_t row = 0; row < count; row++)
        places[groups[thread_of(metric, row)] + 1]++;
    for (size_t group = 0; group < group_count; group++)
        places[group + 1] += places[group];
    size_t *rows = memory_new_array(size_t, count);
    for (size_t row = 0; row < count; row++)
        rows[places[groups[thread_of(metric, row)]]++] = row;
    return (row_order){rows, count, count};
}

row_order query_order_thread(const struct query *query, thread_id thread)
{
    row_order rows = {0};
    for (size_t row = 0, count = count_rows(query->metric); row < count; row++)
        if (thread_of(query->metric, row) == thread)
            vector_push(&rows, row);
    sort_by_time(query->metric, rows.items, rows.count);
    return rows;
}

bool query_next_ordered(const struct query *query, const row_order *order, struct row_cursor *row)
{
    while (row->next < order->count) {
        size_t index = order->items[row->next++];
        const struct metric *metric = locate(query->metric, &index);
        if (query_seek_row(query, metric, index, row))
            return true;
    }
    return false;
}

void query_stack_frames(const struct query *query, uint32_t stack, frame_vector *frames)
{
    const struct stack_trie *trie = query_shaped_trie(query);
    frames->count = 0;
    for (uint32_t node = stack; node && trie->frames[node]; node = trie->parents[node])
        vector_push(frames, query_describe_frame(query, trie->frames[node]));
    if (!query->selection.invert)
        vector_reverse(frames);
}

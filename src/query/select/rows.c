#include "query/select/rows.h"

#include "query/numeric/arrays.h"

/* Rows are numbered through all the parts of the metric. */
struct row_reader {
    const struct query *query;
    const uint32_t *collapsed; /* the places in the shaped trie, or NULL if that is the query's own */
    size_t *order;             /* NULL for all rows, as stored */
    size_t next, count;
};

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

struct row_reader *row_reader_create(const struct query *query)
{
    struct row_reader *reader = memory_new(struct row_reader);
    reader->query = query;
    reader->collapsed = query->selection.collapse_recursion ? query_shaped_trie(query)->places : NULL;
    for (size_t part = 0; part < query->metric->part_count; part++)
        reader->count += query->metric->parts[part]->row_count;
    return reader;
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
struct row_reader *row_reader_create_grouped(const struct query *query, const uint32_t *groups)
{
    struct row_reader *reader = row_reader_create(query);
    const struct query_metric *metric = query->metric;
    size_t group_count = query->profile->threads.count;
    AUTO_FREE size_t *places = memory_new_array(size_t, group_count + 1);
    for (size_t row = 0; row < reader->count; row++)
        places[groups[thread_of(metric, row)] + 1]++;
    for (size_t group = 0; group < group_count; group++)
        places[group + 1] += places[group];
    reader->order = memory_new_array(size_t, reader->count);
    for (size_t row = 0; row < reader->count; row++)
        reader->order[places[groups[thread_of(metric, row)]]++] = row;
    return reader;
}

struct row_reader *row_reader_create_for_thread(const struct query *query, thread_id thread)
{
    struct row_reader *reader = row_reader_create(query);
    VECTOR(size_t) rows = {0};
    for (size_t row = 0; row < reader->count; row++)
        if (thread_of(query->metric, row) == thread)
            vector_push(&rows, row);
    sort_by_time(query->metric, rows.items, rows.count);
    reader->order = rows.items;
    reader->count = rows.count;
    return reader;
}

void row_reader_destroy_at(struct row_reader **reader)
{
    if (*reader)
        memory_free((*reader)->order);
    memory_free(*reader);
    *reader = NULL;
}

bool row_reader_next(struct row_reader *reader, struct query_row *row)
{
    const struct query *query = reader->query;
    while (reader->next < reader->count) {
        size_t index = reader->order ? reader->order[reader->next] : reader->next;
        reader->next++;
        const struct metric *metric = locate(query->metric, &index);
        struct row_cursor at;
        if (!query_seek_row(query, metric, index, &at))
            continue;
        row->value = at.value;
        row->stack = reader->collapsed ? reader->collapsed[at.node] : at.node;
        row->thread = at.thread;
        row->time_ns = query->metric->flags & METRIC_TIMED ? MAX(metric->times_ns[index], query->rows.from_ns) : 0;
        row->samples = metric_row_samples(metric, index);
        row->labels = metric_row_labels(metric, index);
        row->interval = metric->flags & METRIC_INTERVALS;
        return true;
    }
    return false;
}

void query_stack_frames(const struct query *query, query_stack_id stack, frame_vector *frames)
{
    const struct stack_trie *trie = query_shaped_trie(query);
    frames->count = 0;
    for (uint32_t node = stack; node && trie->frames[node]; node = trie->parents[node])
        vector_push(frames, query_describe_frame(query, trie->frames[node]));
    if (!query->selection.invert)
        vector_reverse(frames);
}

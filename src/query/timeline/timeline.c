#include "query/timeline/timeline.h"

#include "query/numeric/arrays.h"
#include "query/numeric/buckets.h"
#include "query/select/rows.h"

/* A bit for each stack whose rows are dropped, or NULL if none can be. It stays in the cache, as the trie would not. */
static uint8_t *find_dropped_stacks(const struct query *query)
{
    if (!selection_drops_stacks(&query->selection))
        return NULL;
    uint8_t *dropped = memory_new_array(uint8_t, query->profile->stacks.count / 8 + 1);
    for (stack_id stack = 0; stack < query->profile->stacks.count; stack++)
        dropped[stack / 8] |= (query_find_node(query, stack) == NO_NODE) << stack % 8;
    return dropped;
}

void query_timeline(const struct query *query, int64_t from_ns, int64_t to_ns, size_t bucket_count, double *values)
{
    if (!(query->metric->flags & METRIC_TIMED) || to_ns <= from_ns || !bucket_count)
        return;
    const double buckets_per_ns = (double)bucket_count / ((double)to_ns - (double)from_ns);
    const struct row_filter filter = query->rows;
    const int64_t run_start_ns = query->profile->run.start_ns;
    AUTO_FREE uint8_t *dropped = find_dropped_stacks(query);
    for (size_t part = 0; part < query->metric->part_count; part++) {
        const struct metric metric = *query->metric->parts[part];
        const bool intervals = metric.flags & METRIC_INTERVALS;
        for (size_t row = 0; row < metric.row_count; row++) {
            int64_t value, time_ns = saturating_subtract(MAX(metric.times_ns[row], filter.from_ns), run_start_ns);
            if (time_ns >= to_ns || (time_ns < from_ns && !intervals) ||
                !row_filter_keeps(&filter, &metric, row, &value) ||
                (dropped && dropped[metric.stacks[row] / 8] >> metric.stacks[row] % 8 & 1))
                continue;
            double *buckets = values + metric.threads[row] * bucket_count;
            double start = (double)saturating_subtract(time_ns, from_ns) * buckets_per_ns;
            double end = intervals ? start + (double)value * buckets_per_ns : start;
            if (end > start)
                buckets_spread(buckets, bucket_count, 1, start, end, (double)value / (end - start));
            else if (time_ns >= from_ns)
                buckets[start < (double)bucket_count ? (size_t)start : bucket_count - 1] += (double)value;
        }
    }
}

/* Rows in order, none overlapping the next. */
struct chart_row {
    int64_t start, end;
    uint32_t stack;
};

struct chart {
    const struct query *query;
    VECTOR(struct chart_row) rows;
};

/* A sample lasts for its value, or until the next if that is about on time. One that is no time lasts until then. */
static void close_row(struct chart_row *row, int64_t next_start, bool exact, bool measures_time)
{
    int64_t slack = exact ? 0 : saturating_subtract(row->end, row->start) / 2;
    if (!measures_time || next_start <= saturating_add(row->end, slack))
        row->end = next_start;
}

struct chart *chart_create(const struct query *query, thread_id thread)
{
    struct chart *chart = memory_new(struct chart);
    chart->query = query;
    const bool timed = query->metric->flags & METRIC_TIMED;
    const bool measures_time = query_metric_is_time(query->metric) && !query->metric->scale;
    CLEANUP(vector_deinit) row_order order = query_order_thread(query, thread);
    bool exact = false;
    for (struct row_cursor row = {0}; query_next_ordered(query, &order, &row);) {
        struct chart_row *last = chart->rows.count ? vector_last(&chart->rows) : NULL;
        int64_t start = saturating_subtract(query_row_time(query, &row), query->profile->run.start_ns);
        if (!timed)
            start = last ? last->end : 0;
        int64_t length = MAX(row.value, 0);
        if (timed && last)
            close_row(last, start, exact, measures_time);
        if (timed && !measures_time)
            length = last ? MAX(saturating_subtract(last->end, last->start), 1) : 1;
        vector_push(&chart->rows,
                    (struct chart_row){start, saturating_add(start, length), query_row_stack(query, &row)});
        exact = row.metric->flags & METRIC_INTERVALS;
    }
    return chart;
}

void chart_destroy(struct chart *chart)
{
    if (chart)
        vector_deinit(&chart->rows);
    memory_free(chart);
}

void chart_extent(const struct chart *chart, int64_t *start, int64_t *end)
{
    *start = chart->rows.count ? chart->rows.items[0].start : 0;
    *end = chart->rows.count ? vector_last(&chart->rows)->end : 0;
}

/* The first row from `low` on that ends after `time`. */
static size_t find_row(const struct chart *chart, size_t low, int64_t time)
{
    return partition_point(at, low, chart->rows.count, chart->rows.items[at].end <= time);
}

void chart_draw(const struct chart *chart, int64_t from, int64_t to, int64_t resolution, chart_boxes *boxes)
{
    CLEANUP(vector_deinit) frame_vector frames = {0};
    CLEANUP(vector_deinit) VECTOR(size_t) open = {0};
    boxes->count = 0;
    int64_t drawn_until = INT64_MIN;
    for (size_t at = find_row(chart, 0, from), next; at < chart->rows.count; at = next) {
        const struct chart_row *row = &chart->rows.items[at];
        if (row->start >= to)
            break;
        /* It stands for the later rows that end within the resolution. */
        next = find_row(chart, at + 1, saturating_add(row->start, resolution));
        if (row->start > saturating_add(drawn_until, resolution))
            open.count = 0;
        drawn_until = chart->rows.items[next - 1].end;

        query_stack_frames(chart->query, row->stack, &frames);
        size_t depth = 0;
        for (; depth < MIN(open.count, frames.count); depth++) {
            struct chart_box *box = &boxes->items[open.items[depth]];
            if (box->function != frames.items[depth].function)
                break;
            box->end = drawn_until;
        }
        for (open.count = depth; depth < frames.count; depth++) {
            const struct query_frame *frame = &frames.items[depth];
            vector_push(&open, boxes->count);
            vector_push(boxes,
                        (struct chart_box){row->start, drawn_until, frame->function, (uint32_t)depth, frame->inlined});
        }
    }
}

/* The summary's table of a heap profile. */
#include "profile/heap.h"
#include "query/select/metric_format.h"
#include "render/views/summary.h"

/* A function after the first needs this share for a row. */
#define LEAST_ROW_SHARE 0.1
enum { MOST_ROWS = 2 };

static const struct table_column columns[] = {
    {0},
    {.right = true},
    {.right = true},
    {.least_width = 28, .cut = TEXT_CUT_MIDDLE},
    {.least_width = 24, .cut = TEXT_CUT_START, .drop_rank = 1},
};

static void add_rows(const struct report *report, const struct query *query, const char *title, struct table *table)
{
    CLEANUP(vector_deinit) own_cost_table costs = {0};
    query_own_costs(query, MOST_ROWS, 0, &costs);
    for (size_t row = 0; row < MAX(costs.count, 1); row++) {
        struct own_cost cost = row < costs.count ? costs.items[row] : (struct own_cost){0};
        if (row && (double)cost.value < LEAST_ROW_SHARE * (double)query->total)
            break;
        table_add(table, STYLE_PLAIN, row ? "" : title);
        table_add(table, STYLE_STRONG, row ? "" : format_metric(query->metric, query->total).text);
        table_add(table, style_for_share(cost.value, query->total),
                  cost.value ? format_share(cost.value, query->total, 0).text : "");
        if (cost.function)
            table_add_cell(table, report_function_cell(report, cost.function, false));
        else
            table_add(table, STYLE_FAINT, cost.value ? "(outside your code)" : "");
        report_add_place(report, table, cost.file, cost.line);
    }
}

void summary_write_heap(const struct summary *summary)
{
    static const struct {
        const char *metric, *title;
    } parts[] = {
        {METRIC_ALLOC_COUNT, "allocations"}, {METRIC_TEMPORARY_COUNT, "temporary"}, {METRIC_ALLOC_BYTES, "allocated"},
        {METRIC_PEAK_BYTES, "at the peak"},  {METRIC_LIVE_BYTES, "at the end"},
    };
    const struct report *report = summary->report;
    const struct query_metric *count = query_engine_find_metric(report->query->engine, METRIC_ALLOC_COUNT);
    if (!count || !count->total || report->query->selection.metric)
        return;
    CLEANUP(table_deinit) struct table table = {columns, ARRAY_COUNT(columns), .indent = 3};
    for (size_t i = 0; i < ARRAY_COUNT(parts); i++) {
        CLEANUP(query_destroy_at) struct query *query = query_for_metric(report->query, parts[i].metric);
        if (query)
            add_rows(report, query, parts[i].title, &table);
    }
    if (!table.cells.count)
        return;
    buffer_append_char(report->out, '\n');
    style_append(report->out, report->options->color, STYLE_STRONG, "Heap");
    if (count->flags & METRIC_ESTIMATED)
        style_append(report->out, report->options->color, STYLE_FAINT, " (estimated from samples)");
    buffer_append_char(report->out, '\n');
    report_write_table(report, &table, 0);
}

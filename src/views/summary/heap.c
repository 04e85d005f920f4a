/* The summary's table of a heap profile. */
#include "profile/heap.h"

#include "views/summary/sections.h"

/* A function after the first needs this share for a row. */
#define LEAST_ROW_SHARE 0.1
enum { MOST_ROWS = 2 };

struct heap_part_row {
    const char *title;
    struct view_cell total, name;
    struct own_cost cost;
    int64_t whole;
};

static const struct view_column columns[] = {
    {CELL_TEXT, "title", "", MEMBER(heap_part_row, title)},
    {CELL_VALUE, NULL, "", MEMBER(heap_part_row, total)},
    {CELL_PERCENT, NULL, "", MEMBER(heap_part_row, cost.value), COLUMN_HIDES_ZERO,
     .second = MEMBER(heap_part_row, whole), get_heat},
    {CELL_FUNCTION, NULL, "", MEMBER(heap_part_row, name), COLUMN_MAIN, .least_width = 28, .cut = TEXT_CUT_MIDDLE},
    {CELL_PLACE, NULL, "", MEMBER(heap_part_row, cost.file), COLUMN_SUBJECT, STYLE_FAINT,
     MEMBER(heap_part_row, cost.line), .least_width = 24, .cut = TEXT_CUT_START, .drop_rank = 1},
};

static void load(struct view_table *table)
{
    static const struct {
        const char *metric, *title;
    } parts[] = {
        {METRIC_ALLOC_COUNT, "allocations"}, {METRIC_TEMPORARY_COUNT, "temporary"}, {METRIC_ALLOC_BYTES, "allocated"},
        {METRIC_PEAK_BYTES, "at the peak"},  {METRIC_LIVE_BYTES, "at the end"},
    };
    const struct query_metric *allocations = query_engine_find_metric(table->report->query->engine, METRIC_ALLOC_COUNT);
    struct heap_part_row rows[ARRAY_COUNT(parts) * MOST_ROWS];
    size_t count = 0;
    CLEANUP(vector_deinit) own_cost_table costs = {0};
    for (size_t i = 0; allocations && allocations->total && i < ARRAY_COUNT(parts); i++) {
        CLEANUP(query_destroy_at) struct query *query = query_for_metric(table->report->query, parts[i].metric);
        if (query)
            query_own_costs(query, MOST_ROWS, 0, &costs);
        for (size_t row = 0; query && row < MAX(costs.count, 1); row++) {
            struct own_cost cost = row < costs.count ? costs.items[row] : (struct own_cost){0};
            if (row && (double)cost.value < LEAST_ROW_SHARE * (double)query->total)
                break;
            struct view_cell total = {.style = STYLE_STRONG, query->total, .metric = query->metric, .is_blank = row};
            struct view_cell name = function_cell(cost.function);
            name.is_blank = !cost.function && !cost.value;
            rows[count++] = (struct heap_part_row){row ? "" : parts[i].title, total, name, cost, query->total};
        }
    }
    view_table_fill(table, rows, count);
}

static const struct row_type part_rows = ROW_TYPE("HeapPart", heap_part_row, columns);

void summary_add_heap(struct report *report)
{
    static const struct table_type table = {"heap_summary", &part_rows, load};
    const struct query_metric *count = query_engine_find_metric(report->query->engine, METRIC_ALLOC_COUNT);
    if (count && !report->query->selection.metric)
        report_add_section(report, "Heap", count->flags & METRIC_ESTIMATED ? " (estimated from samples)" : NULL,
                           &table);
}

/* The heap by function: all its metrics side by side, each charged to the innermost frame of the user's own code. */
#include "profile/heap.h"

#include "base/u64_map.h"
#include "query/trees/own_code.h"
#include "views/heading.h"

/* Its sort keys. */
static const char *const metrics[] = {METRIC_PEAK_BYTES,  METRIC_LIVE_BYTES,      METRIC_ALLOC_BYTES,
                                      METRIC_ALLOC_COUNT, METRIC_TEMPORARY_COUNT, NULL};
enum { PEAK, LIVE, ALLOCATED, ALLOCATIONS, TEMPORARY, METRIC_COUNT, USUAL_ROWS = 40 };

struct heap_row {
    int64_t values[METRIC_COUNT];
    struct view_cell function;
    string_id file; /* of the costliest line, by the first metric that has one */
    uint32_t line;
};

static const struct view_column columns[] = {
    {CELL_BYTES, METRIC_PEAK_BYTES, "At the peak", MEMBER(heap_row, values[PEAK]), COLUMN_HIDES_ZERO, STYLE_STRONG},
    {CELL_BYTES, METRIC_LIVE_BYTES, "At the end", MEMBER(heap_row, values[LIVE]), COLUMN_HIDES_ZERO},
    {CELL_BYTES, METRIC_ALLOC_BYTES, "Allocated", MEMBER(heap_row, values[ALLOCATED]), COLUMN_HIDES_ZERO},
    {CELL_COUNT, METRIC_ALLOC_COUNT, "Allocations", MEMBER(heap_row, values[ALLOCATIONS]), COLUMN_HIDES_ZERO},
    {CELL_COUNT, METRIC_TEMPORARY_COUNT, "Temporary", MEMBER(heap_row, values[TEMPORARY]), COLUMN_HIDES_ZERO,
     .drop_rank = 1},
    {CELL_FUNCTION, "name", "Function", MEMBER(heap_row, function), COLUMN_MAIN, .least_width = 24,
     .cut = TEXT_CUT_MIDDLE},
    {CELL_PLACE, "file", "Source", MEMBER(heap_row, file), COLUMN_SUBJECT, STYLE_FAINT, MEMBER(heap_row, line),
     .least_width = 16, .cut = TEXT_CUT_START, .drop_rank = 2},
};

static bool has_heap(const struct query *query)
{
    return query_engine_find_metric(query->engine, METRIC_ALLOC_COUNT);
}

/* Each metric lists its functions from the costliest, so adding the new ones last keeps the order of the first. */
static void load(struct view_table *table)
{
    const struct query *selected = table->report->query;
    CLEANUP(vector_deinit) VECTOR(struct heap_row) rows = {0};
    CLEANUP(u64_map_deinit) struct u64_map row_of = {0};
    CLEANUP(vector_deinit) own_cost_table costs = {0};
    for (size_t metric = 0; metric < METRIC_COUNT; metric++) {
        CLEANUP(query_destroy_at) struct query *query = query_for_metric(selected, metrics[metric]);
        if (!query)
            continue;
        if (query->metric->flags & METRIC_ESTIMATED)
            table->remark = "The figures are estimated from samples.";
        query_own_costs(query, SIZE_MAX, 0, &costs);
        vector_for_each (cost, &costs) {
            if (!cost->value)
                continue;
            struct u64_entry *entry = u64_map_insert(&row_of, cost->function);
            if (!entry->value) {
                vector_push(&rows,
                            (struct heap_row){.function = function_cell(cost->function), cost->file, cost->line});
                entry->value = rows.count;
            }
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an entry has its row */
            rows.items[entry->value - 1].values[metric] = cost->value;
        }
    }
    view_table_fill(table, rows.items, rows.count);
    if (!rows.count)
        table->remark = has_heap(selected) ? NULL : "This profile has no heap. Record it with `sear --heap COMMAND`.";
}

static const struct row_type heap_rows = ROW_TYPE("HeapRow", heap_row, columns);
static const struct table_type heap_table = {"heap",  &heap_rows, load,
                                             metrics, USUAL_ROWS, "No allocation is selected."};

static void describe(struct report *report)
{
    report_add_title(report, "the heap, with libraries counted in your code that calls them");
    report_add_selection(report);
    report_add_notes_on(report, "heap");
    report_add_table(report, &heap_table);
}

const struct view_type heap_view = {"heap", "Heap", &heap_table, has_heap, describe, .metric = METRIC_ALLOC_BYTES};

#include "query/waits/waits.h"
#include "views/findings.h"
#include "views/summary/sections.h"
#include "views/syscalls.h"
#include "views/zones.h"

enum { FEW_SAMPLES = 20, CANDIDATES_TO_ANNOTATE = 3, CALLS_SHOWN = 6, ZONES_SHOWN = 5 };

static void add_calls(struct report *report)
{
    struct view_table *calls = report_copy(report, report_table(report, &traced_table), sizeof *calls);
    if (!calls->count)
        return;
    calls->printed = CALLS_SHOWN;
    report_add_gap(report);
    report_add(report, (struct view_block){BLOCK_TABLE, .table = calls, .is_excerpt = true});
    report_suggest(report, 0, "report --view syscalls");
}

static const struct view_column zone_columns[] = {
    {CELL_DURATION, NULL, "Total", MEMBER(zone_row, cost.total_ns)},
    {CELL_COUNT, NULL, "Count", MEMBER(zone_row, cost.count), .style = STYLE_FAINT, .drop_rank = 1},
    {CELL_DURATION, NULL, "p50", MEMBER(zone_row, cost.p50_ns)},
    {CELL_DURATION, NULL, "p99", MEMBER(zone_row, cost.p99_ns)},
    {CELL_DURATION, NULL, "Max", MEMBER(zone_row, cost.max_ns), .drop_rank = 2},
    {CELL_TEXT, NULL, "", MEMBER(zone_row, cost.name), COLUMN_MAIN, .least_width = 16},
};

static bool is_not_of(const void *zone, uint64_t category)
{
    return ((const struct zone_row *)zone)->category != category;
}

static void load_zones(struct view_table *table)
{
    const struct view_table *zones =
        view_table_filter(report_table(table->report, &zones_table), is_not_of, SPAN_SYSCALL);
    view_table_fill(table, zones->items, MIN(zones->count, (size_t)ZONES_SHOWN));
}

static void add_zones(struct report *report)
{
    static const struct row_type rows = ROW_TYPE("TopZone", zone_row, zone_columns);
    static const struct table_type table = {"top_zones", &rows, load_zones};
    report_add_section(report, "Zones", NULL, &table);
    if (report_table(report, &table)->count)
        report_suggest(report, 3, "report --view zones");
}

/* The words of the command that looks closer at the costliest code. */
static const char *closer_look(struct report *report)
{
    const own_cost_table *costs = summary_own_costs(report);
    for (size_t i = 0; i < MIN(costs->count, CANDIDATES_TO_ANNOTATE); i++) {
        if (!costs->items[i].line || report->options.file_count > 1)
            continue;
        CLEANUP(buffer_deinit) struct buffer words = {0};
        buffer_append_string(&words, "annotate");
        command_line_append_function(&words, report->query, costs->items[i].function);
        return report_take_text(report, &words);
    }
    return "report --view tree";
}

static void add_next_steps(struct report *report, bool has_samples, bool only_waits)
{
    const struct report_options *options = &report->options;
    bool has_more = has_samples || only_waits;
    if (!report_command_line(report, "") || !(options->page || has_more))
        return;
    report_add_gap(report);
    if (options->page)
        report_add(report, (struct view_block){BLOCK_ITEM,
                                               report_printf(report, "%s, %s",
                                                             options->file_count ? options->files[0] : "profile.sear",
                                                             options->page)});
    if (!has_more)
        return;
    const char *steps[] = {"view", only_waits ? "report --view tree --metric wall" : closer_look(report)};
    for (size_t i = 0; i < ARRAY_COUNT(steps); i++)
        report_add(report, (struct view_block){BLOCK_ITEM, report_command_line(report, steps[i]), STYLE_COMMAND});
}

/* The few samples of CPU time that there are then tell nothing. */
static bool does_only_wait(const struct query *query)
{
    const struct run *run = &query->profile->run;
    return query_has_waits(query) && selection_is_empty(&query->selection) && strcmp(query->metric->name, "cpu") == 0 &&
           query->samples < FEW_SAMPLES && query->total < (run->end_ns - run->start_ns) / 10;
}

static void describe(struct report *report)
{
    bool only_waits = does_only_wait(report->query);
    summary_add_run(report);
    bool has_samples = !report_add_no_samples(report, true);
    /* Where there are no samples, that has said all about their quality. */
    report_add_findings(report, has_samples ? UINT64_MAX : ~FINDINGS_OF(FINDING_QUALITY));
    if (has_samples && !only_waits)
        summary_add_functions(report);
    if (has_samples)
        summary_add_ranks(report);
    summary_add_waits(report);
    summary_add_heap(report);
    add_calls(report);
    add_zones(report);
    summary_add_notes(report);
    add_next_steps(report, has_samples, only_waits);
}

const struct view_type summary_view = {
    "summary",
    "Summary",
    &summary_table,
    .describe = describe,
    true,
    .extra = TABLES(&own_code_table, &hottest_table, &top_modules_table, &code_kinds_table, &wait_classes_table,
                    &waiting_table, &idle_table),
};

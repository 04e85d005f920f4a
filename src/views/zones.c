/* The view of zones: a table, and the slowest instances. */
#include "views/zones.h"

#include "base/shell.h"
#include "views/heading.h"

enum { USUAL_ROWS = 30, SLOWEST_SHOWN = 8, SLOWEST_OF_EACH = 3, CATEGORY_FRAME = SPAN_CATEGORY_COUNT };

static const char *const categories[] = {"zone", "syscall", "call", [CATEGORY_FRAME] = "frame", NULL};
static const char *const splits[] = {"none", "estimated", "measured", NULL};
static const char *const sort_keys[] = {"total", "self", "count", "mean", "p50",  "p99",
                                        "p999",  "max",  "cpu",   "wait", "name", NULL};

struct instance_row describe_instance(const struct profile *profile, const struct span *span)
{
    const struct thread *thread = &profile->threads.items[span->thread];
    struct instance_row row = {*span,        profile->span_kinds.items[span->kind].name,
                               thread->name, span_text(profile, span),
                               thread->tid,  profile_find_label(profile, span->labels, LABEL_UNFINISHED)};
    row.span.start_ns -= profile->run.start_ns;
    return row;
}

static void get_moment(const struct view_table *table, const void *item, struct view_cell *cell)
{
    const struct instance_row *row = item;
    cell->text = report_printf(table->report, "%s, at %s", report_text(table->report, row->thread),
                               format_duration(row->span.start_ns).text);
}

static const struct view_column instance_columns[] = {
    {CELL_DURATION, "start", NULL, MEMBER(instance_row, span.start_ns)},
    {CELL_DURATION, "duration", NULL, MEMBER(instance_row, span.duration_ns)},
    {CELL_DURATION, NULL, "Max", MEMBER(instance_row, span.duration_ns), .style = STYLE_WARM},
    {CELL_TEXT, NULL, "Instance", .flags = COLUMN_MAIN, STYLE_FAINT, .get = get_moment},
    {CELL_TEXT, "thread", NULL, MEMBER(instance_row, thread), COLUMN_JSON_DATA},
    {CELL_ID, "thread", NULL, MEMBER(instance_row, span.thread), COLUMN_PAGE_DATA},
    {CELL_ID, "tid", NULL, MEMBER(instance_row, tid)},
    {CELL_TEXT, "text", "Text", MEMBER(instance_row, text)},
    {CELL_FLAG, "unfinished", NULL, MEMBER(instance_row, is_unfinished)},
};

const struct row_type instance_rows = ROW_TYPE("Instance", instance_row, instance_columns);

static void get_slowest(const struct view_table *table, const void *row, struct view_cell *cell)
{
    const struct profile *profile = table->report->query->profile;
    const struct zone_cost *zone = &((const struct zone_row *)row)->cost;
    struct instance_row rows[ZONE_SLOWEST_KEPT];
    for (size_t i = 0; i < zone->slowest_count; i++)
        rows[i] = describe_instance(profile, &profile->spans.items[zone->slowest[i]]);
    cell->table = report_new_table(table->report, &instance_rows, rows, zone->slowest_count);
}

static void get_self(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->is_blank = ((const struct zone_row *)row)->category == CATEGORY_FRAME;
}

static void get_name(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->style = ((const struct zone_row *)row)->category == SPAN_SYSCALL ? STYLE_KERNEL : STYLE_PLAIN;
}

static const struct view_column zone_columns[] = {
    {CELL_COUNT, "count", "Count", MEMBER(zone_row, cost.count)},
    {CELL_DURATION, "total", "Total", MEMBER(zone_row, cost.total_ns), .style = STYLE_STRONG},
    {CELL_DURATION, "self", "Self", MEMBER(zone_row, cost.self_ns), .get = get_self, .drop_rank = 1,
     .least_window = 90},
    {CELL_PERCENT, "cpu", "CPU", MEMBER(zone_row, cost.cpu_ns), .second = MEMBER(zone_row, split_ns), .drop_rank = 3,
     .least_window = WINDOW_WIDER},
    {CELL_PERCENT, "wait", "Wait", MEMBER(zone_row, cost.wait_ns), .second = MEMBER(zone_row, split_ns),
     .drop_rank = 2},
    {CELL_DURATION, "p50", "p50", MEMBER(zone_row, cost.p50_ns)},
    {CELL_DURATION, "p99", "p99", MEMBER(zone_row, cost.p99_ns)},
    {CELL_DURATION, "p999", "p99.9", MEMBER(zone_row, cost.p999_ns), .drop_rank = 4, .least_window = WINDOW_WIDE},
    {CELL_DURATION, "max", "Max", MEMBER(zone_row, cost.max_ns)},
    {CELL_TEXT, "name", "Zone", MEMBER(zone_row, cost.name), COLUMN_MAIN | COLUMN_BREAKS_TIES, .get = get_name,
     .least_width = 16},
    {CELL_PLACE, "file", "Source", MEMBER(zone_row, file), 0, STYLE_FAINT, MEMBER(zone_row, line), .least_width = 12,
     .cut = TEXT_CUT_START, .drop_rank = 5, .least_window = WINDOW_WIDE},
    {CELL_TEXT, "category", NULL, MEMBER(zone_row, category), .choices = categories},
    {CELL_DURATION, "mean", NULL, MEMBER(zone_row, cost.mean_ns)},
    {CELL_DURATION, "min", NULL, MEMBER(zone_row, cost.min_ns)},
    {CELL_DURATION, "p90", NULL, MEMBER(zone_row, cost.p90_ns)},
    {CELL_TEXT, "split", NULL, MEMBER(zone_row, split), .choices = splits},
    {CELL_TABLE, "slowest", "", .get = get_slowest, .rows = &instance_rows},
};

static void load_zones(struct view_table *table)
{
    const struct profile *profile = table->report->query->profile;
    CLEANUP(zone_table_deinit) struct zone_table zones;
    query_zone_costs(table->report->query, &zones);
    CLEANUP(vector_deinit) VECTOR(struct zone_row) rows = {0};
    vector_for_each (zone, &zones.zones) {
        const struct span_kind *kind = &profile->span_kinds.items[zone->zone];
        vector_push(&rows, (struct zone_row){*zone, kind->file, kind->line,
                                             span_kind_is_frame(profile, zone->zone) ? CATEGORY_FRAME : zone->category,
                                             zones.split, zone->cpu_ns + zone->wait_ns});
    }
    view_table_fill(table, rows.items, rows.count);
    if (!profile->spans.count)
        table->remark = "This profile has no zones. Mark them with SEAR_ZONE() from <sear/sear.h>, link with -lsear, "
                        "and start the program under sear.";
    else if (rows.count && zones.split == ZONE_SPLIT_ESTIMATED)
        table->remark = "CPU and wait are estimated from samples.";
}

static struct narrowing narrow(const struct view_table *table, const void *row)
{
    return (struct narrowing){"zone", report_glob(table->report, ((const struct zone_row *)row)->cost.name)};
}

static const struct row_type zone_rows = ROW_TYPE("ZoneRow", zone_row, zone_columns);
const struct table_type zones_table = {
    "zones", &zone_rows, load_zones, sort_keys, USUAL_ROWS, "No instance is selected.", .narrow = narrow};

static void get_outlier_name(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->note = ((const struct instance_row *)row)->is_unfinished ? " [unfinished]" : NULL;
}

static const struct view_column outlier_columns[] = {
    {CELL_DURATION, NULL, "Slowest", MEMBER(instance_row, span.duration_ns), .style = STYLE_STRONG},
    {CELL_PERCENT, NULL, "CPU", MEMBER(instance_row, cpu_ns), .second = MEMBER(instance_row, split_ns), .drop_rank = 3},
    {CELL_PERCENT, NULL, "Wait", MEMBER(instance_row, wait_ns), .second = MEMBER(instance_row, split_ns),
     .drop_rank = 2},
    {CELL_DURATION, NULL, "At", MEMBER(instance_row, span.start_ns), .style = STYLE_FAINT},
    {CELL_TEXT, NULL, "Zone", MEMBER(instance_row, name), COLUMN_MAIN, .get = get_outlier_name, .least_width = 16},
    {CELL_TEXT, NULL, "Thread", MEMBER(instance_row, thread), .style = STYLE_FAINT, .least_width = 10, .drop_rank = 4},
    {CELL_TEXT, NULL, "Text", MEMBER(instance_row, text), .least_width = 20},
};

static int compare_outliers(const void *left, const void *right)
{
    const struct instance_row *a = left, *b = right;
    return COMPARE(b->excess_ns, a->excess_ns) ?: COMPARE(b->span.duration_ns, a->span.duration_ns)
                                                      ?: COMPARE(a->span.start_ns, b->span.start_ns);
}

/* Ranked by how far they exceed their zone's median, so that a zone that is merely long does not fill the list. */
static void load_outliers(struct view_table *table)
{
    const struct query *query = table->report->query;
    span_kind_id named = query->selection.zone ? query_find_zone(query, query->selection.zone) : 0;
    CLEANUP(vector_deinit) VECTOR(struct instance_row) rows = {0};
    for_each_row (struct zone_cost, zone, report_table(table->report, &zones_table)) {
        size_t count = !named                ? MIN(zone->slowest_count, SLOWEST_OF_EACH)
                       : zone->zone == named ? zone->slowest_count
                                             : 0;
        for (size_t i = 0; i < count; i++) {
            struct instance_row row = describe_instance(query->profile, &query->profile->spans.items[zone->slowest[i]]);
            row.excess_ns = row.span.duration_ns - zone->p50_ns;
            row.index = zone->slowest[i];
            vector_push(&rows, row);
        }
    }
    vector_sort(&rows, compare_outliers);
    rows.count = MIN(rows.count, named ? ZONE_SLOWEST_KEPT : SLOWEST_SHOWN);
    vector_for_each (row, &rows)
        if (query_span_split(query, &query->profile->spans.items[row->index], &row->cpu_ns, &row->wait_ns))
            row->split_ns = row->cpu_ns + row->wait_ns;
    view_table_fill(table, rows.items, rows.count);
}

static const struct row_type outlier_rows = ROW_TYPE("Outlier", instance_row, outlier_columns);
static const struct table_type outliers_table = {"outliers", &outlier_rows, load_outliers};

static void suggest_tail(struct report *report, const char *zone)
{
    const struct selection *selection = &report->query->selection;
    const char *start = report_command_line(report, "report");
    if (selection->zone || !start)
        return;
    CLEANUP(buffer_deinit) struct buffer command = {0};
    bool has_wall = !selection->metric && query_engine_find_metric(report->query->engine, "wall");
    buffer_printf(&command, "%s%s --zone=", start, has_wall ? " --metric wall" : "");
    shell_append_word(&command, slice_from_string(zone));
    buffer_append_string(&command, " --slower-than p99 --view tree");
    report_add_gap(report);
    report_add(report, (struct view_block){BLOCK_COMMAND, report_take_text(report, &command)});
}

static void describe(struct report *report)
{
    const struct view_table *zones = report_table(report, &zones_table);
    uint64_t count = 0;
    for_each_row (struct zone_cost, zone, zones)
        count += zone->count;
    report_add_title(report, report_printf(report, "%s of %s", report_counted(report, count, "instance"),
                                           report_counted(report, zones->count, "zone")));
    report_add_selection(report);
    report_add_notes_on(report, " zone");
    report_add_table(report, &zones_table);
    report_add_table(report, &outliers_table);
    const struct view_table *outliers = report_table(report, &outliers_table);
    if (outliers->count)
        suggest_tail(report, report_text(report, ((const struct instance_row *)view_row(outliers, 0))->name));
}

static bool has_zones(const struct query *query)
{
    return query->profile->spans.count;
}

const struct view_type zones_view = {"zones", "Zones", &zones_table, has_zones, describe};

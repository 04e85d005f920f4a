/* The view of traced calls: what was called, on which files, by whom, and power-of-two histograms. */
#include "views/syscalls.h"

#include "query/traced/calls.h"
#include "views/findings.h"
#include "views/heading.h"

enum { USUAL_ROWS = 20, USUAL_DETAILS = 8, SHOWN_ERRORS = 3, HISTOGRAM_WIDTH = 40 };

static const char *const sort_keys[] = {"total", "count", "errors", "bytes", "p99", "max", "name", NULL};

/* A call's figures for one file, or with one error. */
struct part_row {
    struct call_part part;
    const char *call;
    int64_t mean_size;
};

typedef VECTOR(struct part_row) part_rows;

static const struct view_column file_columns[] = {
    {CELL_COUNT, "count", "Count", MEMBER(part_row, part.figures.count), COLUMN_HIDES_ZERO},
    {CELL_DURATION, "total", "Total", MEMBER(part_row, part.figures.total_ns), COLUMN_HIDES_ZERO, STYLE_STRONG},
    {CELL_BYTES, "bytes", "Bytes", MEMBER(part_row, part.figures.bytes), COLUMN_HIDES_ZERO, .drop_rank = 1},
    {CELL_BYTES, NULL, "Each", MEMBER(part_row, mean_size), COLUMN_HIDES_ZERO, .drop_rank = 2},
    {CELL_TEXT, NULL, "Call", MEMBER(part_row, call), .style = STYLE_KERNEL, .least_width = 10},
    {CELL_TEXT, "name", "File", MEMBER(part_row, part.name), COLUMN_MAIN, .least_width = 24, .cut = TEXT_CUT_START},
    {CELL_TEXT, "kind", NULL, MEMBER(part_row, part.file_kind)},
    {CELL_COUNT, "errors", NULL, MEMBER(part_row, part.figures.errors)},
    {CELL_COUNT, "unfinished", NULL, MEMBER(part_row, part.figures.unfinished)},
};

static const struct view_column error_columns[] = {
    {CELL_TEXT, "name", NULL, MEMBER(part_row, part.name)},
    {CELL_COUNT, "count", NULL, MEMBER(part_row, part.figures.count)},
};

static const struct row_type file_rows = ROW_TYPE("CallFile", part_row, file_columns);
static const struct row_type error_rows = ROW_TYPE("CallErrors", part_row, error_columns, SHAPE_MAP);

static void get_caller(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->function = call_site_function(row);
}

static const struct view_column site_columns[] = {
    {CELL_COUNT, "count", "Count", MEMBER(call_site, count), COLUMN_HIDES_ZERO},
    {CELL_DURATION, "total", "Total", MEMBER(call_site, total_ns), COLUMN_HIDES_ZERO, STYLE_STRONG},
    {CELL_BYTES, "bytes", "Bytes", MEMBER(call_site, bytes), COLUMN_HIDES_ZERO, .drop_rank = 1},
    {CELL_TEXT, NULL, "Call", MEMBER(call_site, call), .style = STYLE_KERNEL, .least_width = 10},
    {CELL_FUNCTION, "function", "Caller", .flags = COLUMN_MAIN, .get = get_caller, .least_width = 20},
    {CELL_PLACE, "file", "Source", MEMBER(call_site, place.file), COLUMN_SUBJECT, STYLE_FAINT,
     MEMBER(call_site, place.line), .least_width = 14, .cut = TEXT_CUT_START, .drop_rank = 2},
};

static void load_sites(struct view_table *table)
{
    CLEANUP(vector_deinit) call_sites sites = {0};
    query_call_sites(table->report->query, 0, 0, &sites);
    view_table_fill(table, sites.items, sites.count);
    if (query_call_sites_are_estimated(table->report->query))
        table->remark = "The callers' shares come from sampled stacks. All else is counted.";
}

static const struct row_type site_rows = ROW_TYPE("CallSite", call_site, site_columns);
static const struct table_type sites_table = {"call_sites", &site_rows, load_sites, .usual_rows = USUAL_DETAILS};

struct bin_row {
    int64_t from, count;
    uint64_t below;
    enum cell_type type; /* of its bounds */
};

static void get_bound(UNUSED const struct view_table *table, const void *item, struct view_cell *cell)
{
    const struct bin_row *row = item;
    cell->type = row->from < 0 ? CELL_COUNT : row->type;
    cell->is_blank = cell->number < 0 && !cell->is_unsigned;
    cell->number = cell->number < 0 ? INT64_MAX : cell->number;
}

static const struct view_column bin_columns[] = {
    {CELL_ID, "from", NULL, MEMBER(bin_row, from)},
    {CELL_ID, "below", NULL, MEMBER(bin_row, below)},
    {CELL_COUNT, NULL, "From", MEMBER(bin_row, from), .get = get_bound},
    {CELL_COUNT, NULL, "Below", MEMBER(bin_row, below), .style = STYLE_FAINT, .get = get_bound},
    {CELL_COUNT, "count", "Count", MEMBER(bin_row, count)},
    {CELL_SHARE, NULL, "Share", MEMBER(bin_row, count), COLUMN_HIDES_ZERO, STYLE_FAINT, .drop_rank = 1},
    {CELL_BAR, NULL, "", MEMBER(bin_row, count), .least_width = HISTOGRAM_WIDTH},
};

static const struct row_type bin_rows = ROW_TYPE("HistogramBin", bin_row, bin_columns);

/* Text has the empty bins between the others too. */
static const struct view_table *describe_histogram(struct report *report, span_kind_id call, const char *key)
{
    struct call_histogram histogram;
    query_call_histogram(report->query, call, key, &histogram);
    enum cell_type type = strcmp(key, "latency") == 0 ? CELL_DURATION
                          : strcmp(key, "size") == 0  ? CELL_BYTES
                                                      : CELL_COUNT;
    struct bin_row rows[CALL_BINS + 1] = {{INT64_MIN, histogram.negative}};
    struct view_table *table = report_new_table(report, &bin_rows, NULL, 0);
    table->whole = histogram.total;
    table->largest = histogram.negative;
    size_t count = histogram.negative != 0, end = count;
    for (unsigned bin = 0; bin < CALL_BINS; bin++) {
        int64_t calls = histogram.counts[bin];
        if (calls || (!report->is_data && count > (histogram.negative != 0)))
            rows[count++] = (struct bin_row){bin ? INT64_C(1) << (bin - 1) : 0, calls, UINT64_C(1) << bin, type};
        end = calls ? count : end;
        table->largest = MAX(table->largest, calls);
    }
    return view_table_fill(table, rows, end);
}

struct histogram_row {
    const char *key;
    const struct view_table *bins;
};

static const struct view_column histogram_columns[] = {
    {CELL_TEXT, "key", NULL, MEMBER(histogram_row, key)},
    {CELL_TABLE, "bins", NULL, MEMBER(histogram_row, bins), .rows = &bin_rows},
};

static const struct row_type histogram_rows = ROW_TYPE("Histograms", histogram_row, histogram_columns, SHAPE_MAP);

struct traced_row {
    struct call_cost cost; /* without its vectors */
    const char *label, *outcomes;
    const struct view_table *files, *errors;
};

static void get_histograms(const struct view_table *table, const void *row, struct view_cell *cell)
{
    CLEANUP(vector_deinit) VECTOR(struct histogram_row) rows = {0};
    for (const char *const *key = call_histogram_keys; *key; key++) {
        const struct view_table *bins =
            describe_histogram(table->report, ((const struct traced_row *)row)->cost.kind, *key);
        if (bins->count)
            vector_push(&rows, (struct histogram_row){*key, bins});
    }
    cell->table = report_new_table(table->report, &histogram_rows, rows.items, rows.count);
}

static bool is_site_of(const void *site, uint64_t call)
{
    return ((const struct call_site *)site)->call == call;
}

static void get_sites(const struct view_table *table, const void *row, struct view_cell *cell)
{
    string_id call = table->report->query->profile->span_kinds.items[((const struct traced_row *)row)->cost.kind].name;
    cell->table = view_table_filter(report_table(table->report, &sites_table), is_site_of, call);
}

static void get_name(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->style = ((const struct traced_row *)row)->cost.is_syscall ? STYLE_KERNEL : STYLE_PLAIN;
}

static void get_first_file(const struct view_table *table, const void *row, struct view_cell *cell)
{
    const struct view_table *files = ((const struct traced_row *)row)->files;
    cell->text = report_text(table->report, files->count ? ((const struct part_row *)files->items)->part.name : 0);
}

static const struct view_column traced_columns[] = {
    {CELL_COUNT, "count", "Count", MEMBER(traced_row, cost.figures.count), COLUMN_HIDES_ZERO},
    {CELL_DURATION, "total", "Total", MEMBER(traced_row, cost.figures.total_ns), COLUMN_HIDES_ZERO, STYLE_STRONG},
    {CELL_DURATION, "p50", "p50", MEMBER(traced_row, cost.p50_ns), COLUMN_HIDES_ZERO, .drop_rank = 2},
    {CELL_DURATION, "p99", "p99", MEMBER(traced_row, cost.p99_ns), COLUMN_HIDES_ZERO},
    {CELL_DURATION, "p999", "p99.9", MEMBER(traced_row, cost.p999_ns), COLUMN_HIDES_ZERO, .drop_rank = 4},
    {CELL_DURATION, "max", "Max", MEMBER(traced_row, cost.max_ns), COLUMN_HIDES_ZERO, .drop_rank = 3},
    {CELL_BYTES, "bytes", "Bytes", MEMBER(traced_row, cost.figures.bytes), COLUMN_HIDES_ZERO, .drop_rank = 1},
    {CELL_TEXT, "name", "Call", MEMBER(traced_row, cost.name), COLUMN_MAIN | COLUMN_BREAKS_TIES, .get = get_name,
     .least_width = 18},
    {CELL_TEXT, NULL, "Errors", MEMBER(traced_row, outcomes), .style = STYLE_WARM, .sort = "errors", .least_width = 18},
    {CELL_COUNT, "errors", NULL, MEMBER(traced_row, cost.figures.errors)},
    {CELL_COUNT, "unfinished", NULL, MEMBER(traced_row, cost.figures.unfinished)},
    {CELL_TEXT, "label", NULL, MEMBER(traced_row, label), COLUMN_PAGE_DATA},
    {CELL_TEXT, "file", .flags = COLUMN_PAGE_DATA, .get = get_first_file},
    {CELL_TABLE, "errors_by_name", NULL, MEMBER(traced_row, errors), COLUMN_JSON_DATA, .rows = &error_rows},
    {CELL_TABLE, "files", NULL, MEMBER(traced_row, files), COLUMN_JSON_DATA, .rows = &file_rows},
    {CELL_TABLE, "callers", .flags = COLUMN_JSON_DATA, .get = get_sites, .rows = &site_rows},
    {CELL_TABLE, "histograms", .flags = COLUMN_JSON_DATA, .get = get_histograms, .rows = &histogram_rows},
};

static const struct view_table *describe_parts(struct report *report, const struct row_type *type, const char *call,
                                               const call_parts *parts)
{
    CLEANUP(vector_deinit) part_rows rows = {0};
    vector_for_each (part, parts)
        vector_push(&rows, (struct part_row){*part, call, call_mean_size(&part->figures)});
    return report_new_table(report, type, rows.items, rows.count);
}

static const char *describe_outcomes(struct report *report, const struct call_cost *call)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (size_t i = 0; i < MIN(call->errors.count, (size_t)SHOWN_ERRORS); i++)
        buffer_printf(&text, "%s%s %s", i ? ", " : "", format_count((uint64_t)call->errors.items[i].figures.count).text,
                      report_text(report, call->errors.items[i].name));
    buffer_append_string(&text, call->errors.count > SHOWN_ERRORS ? ", ..." : "");
    if (call->figures.unfinished)
        buffer_printf(&text, "%s%s did not return", text.size ? ", " : "",
                      format_count((uint64_t)call->figures.unfinished).text);
    return report_take_text(report, &text);
}

static void load_traced(struct view_table *table)
{
    struct report *report = table->report;
    CLEANUP(call_table_deinit) call_table calls;
    query_call_costs(report->query, &calls);
    CLEANUP(vector_deinit) VECTOR(struct traced_row) rows = {0};
    vector_for_each (call, &calls)
        vector_push(&rows, (struct traced_row){*call, call->is_syscall ? LABEL_SYSCALL : LABEL_CALL,
                                               describe_outcomes(report, call),
                                               describe_parts(report, &file_rows, call->name, &call->files),
                                               describe_parts(report, &error_rows, call->name, &call->errors)});
    view_table_fill(table, rows.items, rows.count);
    if (!query_has_calls(report->query))
        table->remark = query_engine_find_metric(report->query->engine, METRIC_NAME_CALLS)
                            ? "None of the traced calls was made."
                            : "This profile has no traced calls. Record them with `sear trace COMMAND`.";
}

static const struct row_type traced_rows = ROW_TYPE("TracedCall", traced_row, traced_columns);
const struct table_type traced_table = {"traced",  &traced_rows, load_traced,
                                        sort_keys, USUAL_ROWS,   "No call is selected."};

static bool is_syscall(const void *row, uint64_t wanted)
{
    return ((const struct traced_row *)row)->cost.is_syscall == wanted;
}

static void load_syscalls(struct view_table *table)
{
    const struct view_table *kept = view_table_filter(report_table(table->report, &traced_table), is_syscall, true);
    view_table_fill(table, kept->items, kept->count);
}

static void load_other_calls(struct view_table *table)
{
    const struct view_table *kept = view_table_filter(report_table(table->report, &traced_table), is_syscall, false);
    view_table_fill(table, kept->items, kept->count);
}

static const struct table_type syscalls_table = {"syscalls", &traced_rows, load_syscalls, .usual_rows = USUAL_ROWS};
static const struct table_type calls_table = {"calls", &traced_rows, load_other_calls, .usual_rows = USUAL_ROWS};

static void load_estimated(struct view_table *table)
{
    view_table_fill(table, &(struct view_cell){.number = query_call_sites_are_estimated(table->report->query)}, 1);
}

static const struct view_column estimated_columns[] = {{CELL_FLAG, "", NULL, MEMBER(view_cell, number)}};
static const struct row_type estimated_rows = ROW_TYPE("CallersEstimated", view_cell, estimated_columns, SHAPE_ONE);
static const struct table_type estimated_table = {"callers_estimated", &estimated_rows, load_estimated};

static void load_files(struct view_table *table)
{
    CLEANUP(vector_deinit) part_rows rows = {0};
    for_each_row (struct traced_row, call, report_table(table->report, &traced_table))
        for_each_row (struct part_row, file, call->files)
            vector_push(&rows, *file);
    view_table_sort(view_table_fill(table, rows.items, rows.count), "total");
}

static const struct table_type files_table = {"call_files", &file_rows, load_files, .usual_rows = USUAL_DETAILS};

static void add_histograms(struct report *report, const struct view_table *calls, const char *key)
{
    size_t count = 0, limit = report_limit(report, USUAL_DETAILS);
    for_each_row (struct call_cost, call, calls) {
        const struct view_table *bins = describe_histogram(report, call->kind, key);
        if (bins->count && count++ < limit)
            report_add_titled_table(report, report_printf(report, "%s by %s", call->name, key), bins);
    }
    if (count && count <= limit)
        return;
    report_add_gap(report);
    report_add_text(report, STYLE_FAINT,
                    count ? report_printf(report, "and %zu more histograms; --limit 0 shows all", count - limit)
                          : report_printf(report, "No call has %s. %s", strcmp(key, "size") == 0 ? "a size" : key,
                                          key[0] == 'a' ? "An argument is counted only if `sear trace --hist` names it."
                                          : key[0] == 's'
                                              ? "It is the bytes that a system call moved; for a function, use argN."
                                              : "Tracepoints take no time."));
}

static void add_heading(struct report *report, const struct view_table *calls)
{
    const struct profile *profile = report->query->profile;
    const struct run *run = &profile->run;
    uint64_t count = 0, errors = 0;
    bool are_syscalls = calls->count;
    for_each_row (struct call_cost, call, calls) {
        count += (uint64_t)call->figures.count;
        errors += (uint64_t)call->figures.errors;
        are_syscalls &= call->is_syscall;
    }
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, report_counted(report, count, are_syscalls ? "system call" : "traced call"));
    if (run->end_ns > run->start_ns)
        buffer_printf(&text, " in %s", format_duration(run->end_ns - run->start_ns).text);
    if (errors)
        buffer_printf(&text, ", %s failed", format_count(errors).text);
    buffer_printf(&text, ", %s dropped", format_count(profile->quality.lost).text);
    append_ending(run, &text);
    report_add_title(report, report_take_text(report, &text));
    report_add_selection(report);
    report_add_unfinished(report);
    /* Samples are beside the point here. */
    vector_for_each (note, &profile->notes)
        if (!slice_starts_with(profile_slice(profile, note->text), "No samples"))
            report_add_profile_note(report, note);
}

static void describe(struct report *report)
{
    const struct view_table *calls = report_table(report, &traced_table);
    add_heading(report, calls);
    if (calls->count)
        report_add_findings(report, FINDINGS_OF(FINDING_SYSCALL) | FINDINGS_OF(FINDING_IO));
    report_add_table(report, &traced_table);
    if (!calls->count)
        return;
    report_add_table(report, &files_table);
    report_add_table(report, &sites_table);
    if (report->options.histogram)
        add_histograms(report, calls, report->options.histogram);
    if (report->query->selection.metric)
        return;
    report_add_gap(report);
    report_suggest(report, 0, "report --metric " METRIC_NAME_CALLS " --view tree");
}

const struct view_type syscalls_view = {"syscalls",
                                        "Syscalls",
                                        &traced_table,
                                        query_has_calls,
                                        describe,
                                        true,
                                        .metric = METRIC_NAME_CALLS,
                                        .data = TABLES(&syscalls_table, &calls_table, &estimated_table)};

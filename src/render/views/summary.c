#include "render/views/summary.h"

#include "query/waits/waits.h"

enum { FEW_SAMPLES = 20, FOOTER_GAP = 4, CANDIDATES_TO_ANNOTATE = 3 };
enum { ROWS_WITH_CALLEES = 100 }; /* all that can have 1% */

/* Items share a line while they fit. None is broken, so that a command can be copied. */
static void write_item(const struct report *report, enum style style, struct buffer *item, size_t *column)
{
    size_t width = text_width(buffer_slice(item)), limit = report->options->width ? report->options->width : 120;
    if (!*column || *column + FOOTER_GAP + width > limit) {
        buffer_append_char(report->out, '\n');
        *column = width;
    } else {
        buffer_append_repeated(report->out, ' ', FOOTER_GAP);
        *column += FOOTER_GAP + width;
    }
    style_append(report->out, report->options->color, style, buffer_string(item));
    item->size = 0;
}

/* Appends the words of the command that looks closer at the costliest code. */
static void append_closer_look(const struct summary *summary, struct buffer *words)
{
    const struct report *report = summary->report;
    if (summary->only_waits) {
        buffer_append_string(words, "report --view tree --metric wall");
        return;
    }
    for (size_t i = 0; i < MIN(summary->own_costs.count, CANDIDATES_TO_ANNOTATE); i++) {
        const struct own_cost *cost = &summary->own_costs.items[i];
        if (!cost->line || report->options->file_count > 1)
            continue;
        buffer_append_string(words, "annotate");
        command_line_append_function(words, report->query, cost->function);
        return;
    }
    buffer_append_string(words, "report --view tree");
}

static void write_next_steps(const struct summary *summary, bool has_samples)
{
    const struct report *report = summary->report;
    const struct report_options *options = report->options;
    if (!report_can_read_again(report))
        return;
    CLEANUP(buffer_deinit) struct buffer item = {0};
    size_t column = 0;
    if (options->page) {
        buffer_printf(&item, "%s, %s", options->file_count ? options->files[0] : "profile.sear", options->page);
        write_item(report, STYLE_PLAIN, &item, &column);
    }
    if (has_samples || summary->only_waits) {
        CLEANUP(buffer_deinit) struct buffer words = {0};
        append_closer_look(summary, &words);
        const char *commands[] = {"view", buffer_string(&words)};
        for (size_t i = 0; i < ARRAY_COUNT(commands); i++) {
            buffer_append_string(&item, "> ");
            report_append_command(report, commands[i], &item);
            write_item(report, STYLE_COMMAND, &item, &column);
        }
    }
    if (column)
        buffer_append_char(report->out, '\n');
}

static bool only_waits(const struct query *query)
{
    const struct run *run = &query->profile->run;
    return query_has_waits(query) && selection_is_empty(&query->selection) && strcmp(query->metric->name, "cpu") == 0 &&
           query->samples < FEW_SAMPLES && query->total < (run->end_ns - run->start_ns) / 10;
}

/* Where there are no samples, the summary has said so already. */
static void drop_quality_findings(struct findings *findings)
{
    size_t kept = 0;
    vector_for_each (finding, &findings->list)
        if (finding->kind != FINDING_QUALITY)
            findings->list.items[kept++] = *finding;
    findings->list.count = kept;
}

static void write_summary(const struct report *report)
{
    /* In the order shown. A program that only waits has no samples, and still much to tell. */
    static const struct {
        void (*write)(const struct summary *);
        bool needs_samples;
    } sections[] = {
        {summary_write_findings, false}, {summary_write_functions, true}, {summary_write_ranks, true},
        {summary_write_waits, false},    {summary_write_heap, false},     {summary_write_calls, false},
        {summary_write_zones, false},
    };
    struct summary summary = {report, .only_waits = only_waits(report->query)};
    query_own_costs(report->query, SIZE_MAX, MAX(report->limit, ROWS_WITH_CALLEES), &summary.own_costs);
    query_findings(report->query, report_files(report), &summary.findings);
    summary_write_run(report);
    summary_write_warnings(report);
    bool has_samples = !report_write_no_samples(report, true);
    if (!has_samples)
        drop_quality_findings(&summary.findings);
    for (size_t i = 0; i < ARRAY_COUNT(sections); i++)
        if (has_samples || !sections[i].needs_samples)
            sections[i].write(&summary);
    summary_write_notes(report);
    write_next_steps(&summary, has_samples);
    findings_deinit(&summary.findings);
    vector_deinit(&summary.own_costs);
}

static void write_summary_json(const struct report *report, struct json *json)
{
    json_begin_object(json, "summary");
    summary_write_functions_json(report, json);
    json_end_object(json);
}

const struct report_view summary_view = {
    "summary", .text_limit = 8, .own_heading = true, .write_text = write_summary, .write_json = write_summary_json,
};

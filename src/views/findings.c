/* Findings: a section of other views, and the view that has all of each. */
#include "views/findings.h"

#include "views/heading.h"

/* In a section, those after the first few get one line each. */
enum { SHOWN_IN_FULL = 3, SHOWN = 6 };

static void get_kind(UNUSED const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->text = finding_kind_name((enum finding_kind)cell->number);
}

static void get_tag(UNUSED const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->text = finding_kind_tag((enum finding_kind)cell->number);
}

static void get_value(UNUSED const struct view_table *table, const void *row, struct view_cell *cell)
{
    cell->metric = ((const struct finding *)row)->metric;
    cell->text = cell->type == CELL_TEXT ? cell->metric->name : NULL;
}

static void get_whole_text(const struct view_table *table, const void *row, struct view_cell *cell)
{
    const struct finding *finding = row;
    cell->text =
        report_printf(table->report, "%s%s%s", finding->text, *finding->evidence ? ". " : "", finding->evidence);
}

static const struct view_column columns[] = {
    {CELL_TEXT, "kind", NULL, MEMBER(finding, kind), .get = get_kind},
    {CELL_FUNCTION, "function", NULL, MEMBER(finding, site.function), COLUMN_HIDES_ZERO},
    {CELL_PLACE, "file", NULL, MEMBER(finding, site.file), COLUMN_SUBJECT, .second = MEMBER(finding, site.line)},
    {CELL_TEXT, "metric", .get = get_value},
    {CELL_VALUE, "value", NULL, MEMBER(finding, value), .get = get_value},
    {CELL_TEXT, "text", .flags = COLUMN_JSON_DATA, .get = get_whole_text},
    {CELL_TEXT, "advice", NULL, MEMBER(finding, advice)},
    {CELL_TEXT, "next", NULL, MEMBER(finding, next)},
    {CELL_TEXT, "tag", NULL, MEMBER(finding, kind), COLUMN_PAGE_DATA, .get = get_tag},
    {CELL_TEXT, "headline", NULL, MEMBER(finding, text), COLUMN_PAGE_DATA},
    {CELL_TEXT, "evidence", NULL, MEMBER(finding, evidence), COLUMN_PAGE_DATA},
};

static void load(struct view_table *table)
{
    struct report *report = table->report;
    CLEANUP(findings_deinit) struct findings findings;
    query_findings(report->query, report_files(report), &findings);
    vector_for_each (finding, &findings.list) {
        const char **texts[] = {&finding->text, &finding->evidence, &finding->advice, &finding->next};
        for (size_t i = 0; i < ARRAY_COUNT(texts); i++)
            *texts[i] = arena_copy(&report->arena, slice_from_string(*texts[i]));
    }
    view_table_fill(table, findings.list.items, findings.list.count);
}

static const struct row_type finding_rows = ROW_TYPE("Finding", finding, columns);
const struct table_type findings_table = {"findings", &finding_rows, load};

static void add_list(struct report *report, const struct finding *findings, size_t count, size_t in_full)
{
    int width = 0;
    for (size_t i = 0; i < count; i++)
        width = MAX(width, (int)strlen(finding_kind_tag(findings[i].kind)));
    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &findings[i];
        const char *label =
            report_printf(report, "%*zu %-*s  ", count > 9 ? 2 : 1, i + 1, width, finding_kind_tag(finding->kind));
        report_add(report, (struct view_block){
                               BLOCK_TEXT, finding->text, i < in_full ? STYLE_STRONG : STYLE_PLAIN, .label = label,
                               .label_style = finding->kind == FINDING_QUALITY ? STYLE_WARM : STYLE_HOT});
        if (i >= in_full)
            continue;
        uint32_t indent = (uint32_t)strlen(label);
        if (*finding->evidence)
            report_add(report, (struct view_block){BLOCK_TEXT, finding->evidence, STYLE_PLAIN, indent});
        if (*finding->advice && !(i && strcmp(finding[-1].advice, finding->advice) == 0))
            report_add(report, (struct view_block){BLOCK_TEXT, finding->advice, STYLE_FAINT, indent});
        if (report_command_line(report, ""))
            report_add(report, (struct view_block){BLOCK_COMMAND, finding->next, .indent = indent});
    }
}

static bool is_of_kinds(const void *finding, uint64_t kinds)
{
    return kinds & FINDINGS_OF(((const struct finding *)finding)->kind);
}

void report_add_findings(struct report *report, uint64_t kinds)
{
    const struct view_table *kept = view_table_filter(report_table(report, &findings_table), is_of_kinds, kinds);
    if (!kept->count)
        return;
    size_t in_full = kept->count > SHOWN_IN_FULL + 1 ? SHOWN_IN_FULL : kept->count;
    report_add_gap(report);
    add_list(report, kept->items, MIN(kept->count, (size_t)SHOWN), in_full);
    const char *command = report_command_line(report, "report --view findings");
    if (in_full < kept->count && command)
        report_add(report, (struct view_block){BLOCK_COMMAND, command, .indent = 2,
                                               report_printf(report, "All %zu in full  ", kept->count)});
}

static void describe(struct report *report)
{
    const struct view_table *table = report_table(report, &findings_table);
    report_add_total(report);
    report_add_gap(report);
    add_list(report, table->items, MIN(table->count, report_limit(report, SIZE_MAX)), SIZE_MAX);
    if (!table->count)
        report_add_text(report, STYLE_PLAIN, "No rule finds a problem.");
}

const struct view_type findings_view = {"findings", "Findings", &findings_table, .describe = describe, true};

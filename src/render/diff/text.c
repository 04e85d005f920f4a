#include "render/diff/parts.h"
#include "render/text/table.h"

struct page {
    const struct comparison *comparison;
    const struct diff_report_options *options;
    struct buffer *out;
};

static enum style change_style(const struct diff_change *change)
{
    return !change->significant ? STYLE_FAINT : change->delta > 0 ? STYLE_HOT : STYLE_GOOD;
}

static void write_paragraph(const struct page *page, enum style style, const char *text)
{
    style_append_paragraph(page->out, page->options->color, style, text, 0, page->options->width);
}

static void write_table(const struct page *page, struct table *table)
{
    table_write(table, page->options->full_names ? 0 : page->options->width, page->options->color, page->out);
    table_deinit(table);
}

static void write_cause(const struct page *page, const struct diff_cause *cause)
{
    const struct diff_function *function = &page->comparison->functions.items[cause->function];
    bool color = page->options->color;
    buffer_printf(page->out, "%td  ", cause - page->comparison->causes.items + 1);
    style_append(page->out, color, STYLE_STRONG, diff_shown_name(function, page->options));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    if (function->line && function->kind == FRAME_KIND_USER) {
        buffer_printf(&text, "  %.*s:%u", SLICE_ARGUMENTS(slice_basename(slice_from_string(function->file))),
                      function->line);
        style_append(page->out, color, STYLE_FAINT, buffer_string(&text));
    }
    text.size = 0;
    diff_append_cause(page->comparison, cause, &text);
    buffer_append_string(page->out, "\n   ");
    style_append_paragraph(page->out, color, change_style(&cause->change), buffer_string(&text), 3,
                           page->options->width);
}

static void write_verdict(const struct page *page)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    diff_append_verdict(page->comparison, &text);
    write_paragraph(page, STYLE_STRONG, buffer_string(&text));
    buffer_append_repeated(page->out, '\n', page->comparison->causes.count > 0);
    vector_for_each (cause, &page->comparison->causes)
        write_cause(page, cause);
}

static void add_change(const struct page *page, struct table *table, const struct diff_change *change)
{
    table_add(table, change_style(change), diff_format_judged(page->comparison, change).text);
    table_add(table, change_style(change), diff_has_cost(change) ? diff_format_relative(change).text : "");
}

static void add_cost(const struct page *page, struct table *table, const struct diff_change *change)
{
    enum style style = change->significant ? STYLE_PLAIN : STYLE_FAINT;
    table_add(table, style,
              diff_has_cost(change) ? diff_format_value(page->comparison, change->value[DIFF_BASE]).text : "");
    add_change(page, table, change);
    table_add(table, style, diff_format_shares(page->comparison, change).text);
}

static void write_functions(const struct page *page)
{
    static const struct table_column columns[] = {
        {"Base self", true, .drop_rank = 3},
        {"Self change", true},
        {"", true},
        {"Self share", true, .drop_rank = 2},
        {"Base total", true, .drop_rank = 4},
        {"Total change", true},
        {"", true},
        {"Total share", true, .drop_rank = 1},
        {"Function", .least_width = 22, .cut = TEXT_CUT_MIDDLE},
    };
    CLEANUP(vector_deinit) u32_vector listed = {0};
    size_t count = diff_listed_functions(page->comparison, page->options, DIFF_SHOWN_FUNCTIONS, &listed);
    if (!count)
        return;
    struct table table = {columns, ARRAY_COUNT(columns)};
    vector_for_each (index, &listed) {
        const struct diff_function *function = &page->comparison->functions.items[*index];
        add_cost(page, &table, &function->self);
        add_cost(page, &table, &function->total);
        table_add(&table, diff_is_flagged(function) ? STYLE_PLAIN : STYLE_FAINT,
                  diff_shown_name(function, page->options));
    }
    buffer_append_char(page->out, '\n');
    write_table(page, &table);
    AUTO_FREE char *more = string_printf(" %s more: --limit 0.", format_count(count - listed.count).text);
    AUTO_FREE char *legend = string_printf("~ is within noise.%s", count > listed.count ? more : "");
    write_paragraph(page, STYLE_FAINT, legend);
}

static void write_paths(const struct page *page)
{
    static const struct table_column columns[] = {{0}, {.right = true}, {.least_width = 30, .cut = TEXT_CUT_START}};
    CLEANUP(diff_tree_destroy_at) struct diff_tree *tree = diff_tree_create(page->comparison, CALL_TREE_TOP_DOWN);
    CLEANUP(vector_deinit) u32_vector nodes = {0};
    diff_listed_paths(tree, &nodes);
    if (!nodes.count)
        return;
    struct table table = {columns, ARRAY_COUNT(columns), .indent = 2};
    vector_for_each (node, &nodes) {
        const struct diff_change *change = &tree->nodes.items[*node].total;
        CLEANUP(buffer_deinit) struct buffer path = {0};
        diff_append_path(tree, *node, page->options->full_names, &path);
        table_add(&table, change_style(change), change->value[DIFF_NEW] ? "added" : "removed");
        table_add(&table, change_style(change), diff_format_judged(page->comparison, change).text);
        table_add(&table, STYLE_PLAIN, buffer_string(&path));
    }
    buffer_append_char(page->out, '\n');
    write_paragraph(page, STYLE_STRONG, "Call paths");
    write_table(page, &table);
}

/* `change` is NULL for the earlier text of an edited line. */
static void add_line(const struct page *page, struct table *table, const struct diff_line *line, enum diff_side side,
                     const struct diff_change *change)
{
    static const struct diff_change none = {0};
    add_change(page, table, change ? change : &none);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, line->line[side] ? "%u" : "?", line->line[side]);
    table_add(table, STYLE_FAINT, buffer_string(&text));
    text.size = 0;
    bool differs = line->text[side].data && (line->edited || !line->line[!side]);
    buffer_append_string(&text, !differs ? "  " : side == DIFF_NEW ? "+ " : "- ");
    struct slice code = page->options->function ? line->text[side] : slice_trim(line->text[side]);
    for (size_t i = 0; i < code.size; i++)
        buffer_append_repeated(&text, code.data[i] == '\t' ? ' ' : code.data[i], code.data[i] == '\t' ? 4 : 1);
    table_add(table, change && change->significant ? STYLE_PLAIN : STYLE_FAINT, buffer_string(&text));
}

static void write_lines(const struct page *page, uint32_t index)
{
    static const struct table_column columns[] = {
        {.right = true}, {.right = true}, {.right = true}, {.least_width = 20}};
    const struct diff_function *function = &page->comparison->functions.items[index];
    CLEANUP(vector_deinit) diff_lines lines = {0};
    diff_listed_lines(page->comparison, index, page->options->function, &lines);
    if (!lines.count && !page->options->function)
        return;
    const char *name = diff_shown_name(function, page->options);
    AUTO_FREE char *heading = lines.count
                                  ? string_printf("Lines of %s, in %.*s", name,
                                                  SLICE_ARGUMENTS(slice_basename(slice_from_string(lines.items->file))))
                                  : string_printf("The profiles have no lines of %s.", name);
    struct table table = {columns, ARRAY_COUNT(columns), .indent = 2};
    vector_for_each (line, &lines) {
        if (line->edited)
            add_line(page, &table, line, DIFF_BASE, NULL);
        add_line(page, &table, line, line->line[DIFF_NEW] ? DIFF_NEW : DIFF_BASE, &line->total);
    }
    buffer_append_char(page->out, '\n');
    write_paragraph(page, STYLE_STRONG, heading);
    write_table(page, &table);
}

static void write_notes(const struct page *page)
{
    static const struct table_column columns[] = {{0}, {0}, {.least_width = 20}};
    struct table table = {columns, ARRAY_COUNT(columns)};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (enum diff_side side = 0; side < DIFF_SIDES; side++, text.size = 0) {
        diff_append_runs(&page->comparison->sides[side], &text);
        table_add(&table, STYLE_FAINT, side == DIFF_BASE ? "base" : "new");
        table_add(&table, STYLE_FAINT, buffer_string(&text));
        table_add(&table, STYLE_FAINT, page->comparison->sides[side].title);
    }
    buffer_append_char(page->out, '\n');
    write_table(page, &table);
    CLEANUP(owned_strings_clear) owned_strings notes = {0};
    diff_list_notes(page->comparison, &notes);
    vector_for_each (note, &notes)
        write_paragraph(page, STYLE_PLAIN, *note);
    if (!page->options->has_gate)
        return;
    diff_append_gate(page->comparison, page->options, &text);
    write_paragraph(page, comparison_grew_past(page->comparison, page->options->gate) ? STYLE_HOT : STYLE_GOOD,
                    buffer_string(&text));
}

struct error *diff_write_text(const struct comparison *comparison, const struct diff_report_options *options,
                              struct buffer *out)
{
    CLEANUP(vector_deinit) u32_vector annotated = {0};
    TRY(diff_annotated_functions(comparison, options, &annotated));
    const struct page page = {comparison, options, out};
    write_verdict(&page);
    vector_for_each (function, &annotated)
        write_lines(&page, *function);
    if (!options->function) {
        write_paths(&page);
        write_functions(&page);
    }
    write_notes(&page);
    return NULL;
}

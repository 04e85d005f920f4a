#include <inttypes.h>
#include <stdio.h>

#include "render/text/annotation.h"
#include "render/text/text.h"

enum { TAB_COLUMNS = 4, MAX_LINE_SIZE = 2000 };

void annotation_cells_deinit(struct annotation_cells *cells)
{
    buffer_deinit(&cells->label);
    buffer_deinit(&cells->text);
    buffer_deinit(&cells->note);
}

static void append_without_tabs(struct buffer *out, struct slice text)
{
    size_t column = 0;
    text = slice_take(text, MAX_LINE_SIZE);
    for (struct slice part; slice_split(&text, '\t', &part);) {
        buffer_append_slice(out, part);
        column += text_width(part);
        size_t spaces = text.size ? TAB_COLUMNS - column % TAB_COLUMNS : 0;
        buffer_append_repeated(out, ' ', spaces);
        column += spaces;
    }
}

static const char *name_of(const struct query *query, function_id function, bool full)
{
    return (full ? query_function_name : query_function_short_name)(query, function);
}

static void append_callee(struct buffer *out, const struct query *query, const struct annotation_row *row, bool full)
{
    /* Any hot row has a few interrupts under it, which would read as its calls. */
    bool is_kernel = row->callee && query_function_kind(query, row->callee) == FRAME_KIND_KERNEL;
    if (!row->callee || (is_kernel && row->total - row->self < row->total / 10))
        return;
    buffer_printf(out, "→ %s%s", name_of(query, row->callee, full), row->callee_inlined ? " (inlined)" : "");
}

static void fill_heading(struct annotation_cells *cells, const struct query *query, const struct annotation_row *row,
                         bool full_names)
{
    buffer_append_string(&cells->text, name_of(query, row->function, full_names));
    buffer_append_string(&cells->note, row->file ? profile_text(query->profile, row->file)
                                                 : query_function_module(query, row->function));
    if (row->line)
        buffer_printf(&cells->note, ":%" PRIu32, row->line);
}

static void fill_line(struct annotation_cells *cells, const struct query *query, const struct annotation_row *row,
                      const struct annotation_style *style)
{
    if (row->line)
        buffer_append_u64(&cells->label, row->line);
    if (row->text.data)
        append_without_tabs(&cells->text, style->layout == ANNOTATE_SOURCE ? row->text : slice_trim(row->text));
    else if (!row->line)
        buffer_append_string(&cells->text, "(no line information)");
    if (style->layout == ANNOTATE_SOURCE)
        append_callee(&cells->note, query, row, style->full_names);
    else if (row->line)
        buffer_printf(&cells->note, "%.*s:%" PRIu32,
                      SLICE_ARGUMENTS(slice_basename(profile_slice(query->profile, row->file))), row->line);
}

static void fill_instruction(struct annotation_cells *cells, const struct query *query,
                             const struct annotation_row *row, bool full_names)
{
    if (row->address)
        buffer_printf(&cells->label, "%" PRIx64, row->address);
    buffer_append_string(&cells->text, row->is_jump_target ? "> " : "  ");
    buffer_append_slice(&cells->text, row->text.data ? row->text : SLICE("(no code)"));
    if (row->target_name)
        buffer_printf(&cells->text, " <%s>", profile_text(query->profile, row->target_name));
    else if (row->target)
        buffer_append_string(&cells->text, row->target <= row->address ? " ↑" : " ↓");
    /* An instruction is never the first row. A run from one inlined call names it once, and wherever it costs. */
    bool repeats =
        row[-1].kind == ANNOTATION_INSTRUCTION && row[-1].callee == row->callee && !annotation_row_has_cost(row);
    if ((!row->target_name || row->callee_inlined) && !repeats)
        append_callee(&cells->note, query, row, full_names);
}

void annotation_cells_fill(struct annotation_cells *cells, const struct query *query, const struct annotation_row *row,
                           const struct annotation_style *style)
{
    cells->label.size = cells->text.size = cells->note.size = 0;
    switch (row->kind) {
    case ANNOTATION_HEADING:
        fill_heading(cells, query, row, style->full_names);
        break;
    case ANNOTATION_LINE:
        fill_line(cells, query, row, style);
        break;
    case ANNOTATION_INSTRUCTION:
        fill_instruction(cells, query, row, style->full_names);
        break;
    case ANNOTATION_GAP:
        buffer_append_string(&cells->label, "...");
        break;
    }
}

size_t annotation_label_width(const struct annotation *annotation)
{
    uint64_t address = 0;
    uint32_t line = 0;
    vector_for_each (row, &annotation->rows) {
        address = MAX(address, row->address);
        line = MAX(line, row->line);
    }
    int digits = MAX(snprintf(NULL, 0, "%" PRIx64, address), snprintf(NULL, 0, "%" PRIu32, line));
    return (size_t)MAX(digits, 4);
}

enum style annotation_row_heat(const struct annotation *annotation, const struct annotation_row *row)
{
    double share = annotation->total ? (double)row->total / (double)annotation->total : 0;
    return share >= 0.1 ? STYLE_HOT : share >= 0.02 ? STYLE_WARM : STYLE_PLAIN;
}

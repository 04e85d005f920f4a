#include "render/text/report.h"

#include "render/text/table.h"
#include "views/list.h"

enum { MAX_TITLE_WIDTH = 40, BAR_WIDTH = 8, EIGHTHS = 8, ITEM_GAP = 3, COMMAND_GAP = 4, USUAL_WIDTH = 120 };

struct printer {
    const struct report_options *options;
    struct buffer *out;
    size_t column; /* that items have reached on a line that is still open; else 0 */
    text_marks *marks;
    size_t counted, line; /* `out` has this many lines in its first `counted` bytes */
};

/* Marks the line that is `back` before the one being written. */
static void mark(struct printer *printer, size_t back, struct row_ref row, const char *command)
{
    if (!printer->marks)
        return;
    for (; printer->counted < printer->out->size; printer->counted++)
        printer->line += printer->out->data[printer->counted] == '\n';
    vector_push(printer->marks, (struct text_mark){printer->line - back, row, command});
}

/* The caller has written `indent` columns. */
static void write_line(struct printer *printer, enum style style, size_t indent, const char *text)
{
    style_append_paragraph(printer->out, printer->options->color, style, text, indent, printer->options->width);
}

/* Returns the columns used. */
static size_t write_label(struct printer *printer, const struct view_block *block)
{
    buffer_append_repeated(printer->out, ' ', block->indent);
    style_append(printer->out, printer->options->color, block->label_style, block->label);
    return block->indent + text_string_width(block->label);
}

static void write_text(struct printer *printer, const struct view_block *block)
{
    size_t indent = write_label(printer, block), width = printer->options->width;
    AUTO_FREE char *whole = string_printf("%s%s%s", block->text, *block->remark ? " " : "", block->remark);
    if (!*block->remark || !width || indent + text_string_width(whole) <= width) {
        write_line(printer, block->style, indent, whole);
        return;
    }
    write_line(printer, block->style, indent, block->text);
    buffer_append_repeated(printer->out, ' ', indent + ITEM_GAP);
    write_line(printer, block->style, indent + ITEM_GAP, block->remark);
}

static void write_item(struct printer *printer, const struct view_block *block)
{
    bool is_command = block->style == STYLE_COMMAND;
    AUTO_FREE char *text = string_printf("%s%s", is_command ? "> " : "", block->text);
    size_t gap = is_command ? COMMAND_GAP : ITEM_GAP;
    size_t limit = printer->options->width ?: is_command ? USUAL_WIDTH : SIZE_MAX;
    if (printer->column && printer->column + gap + text_string_width(text) <= limit) {
        buffer_append_repeated(printer->out, ' ', gap);
        printer->column += gap;
    } else {
        buffer_append_string(printer->out, printer->column ? "\n" : "");
        printer->column = write_label(printer, block);
    }
    style_append(printer->out, printer->options->color, block->style, text);
    printer->column += text_string_width(text);
    if (is_command)
        mark(printer, 0, (struct row_ref){0}, block->text);
}

static void write_title(struct printer *printer, const struct view_block *block)
{
    size_t room = printer->options->width ? MIN(printer->options->width / 3, MAX_TITLE_WIDTH) : SIZE_MAX;
    style_begin(printer->out, printer->options->color, STYLE_STRONG);
    size_t used = text_append_fitted(printer->out, slice_from_string(block->label), room, TEXT_CUT_MIDDLE);
    style_end(printer->out, printer->options->color, STYLE_STRONG);
    buffer_append_string(printer->out, ": ");
    write_line(printer, STYLE_PLAIN, used + 2, block->text);
}

static void write_selection(struct printer *printer, const struct view_block *block)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, block->text);
    size_t width = printer->options->width;
    text_append_fitted(&text, slice_from_string(block->remark), width ? 2 * width : SIZE_MAX, TEXT_CUT_MIDDLE);
    write_line(printer, block->style, 0, buffer_string(&text));
}

static void write_heading(struct printer *printer, const struct view_block *block)
{
    size_t width = printer->options->width;
    style_append(printer->out, printer->options->color, STYLE_STRONG, block->text);
    if (!width || text_string_width(block->text) + text_string_width(block->remark) <= width)
        style_append(printer->out, printer->options->color, STYLE_FAINT, block->remark);
    buffer_append_char(printer->out, '\n');
}

static bool is_printed(const struct view_column *column)
{
    return column->title && column->type != CELL_TABLE && !(column->flags & COLUMN_BROWSED);
}

/* A bar of no fixed length is for terminals alone. */
static int bar_eighths(const struct printer *printer, const struct view_column *column, double share)
{
    if (column->least_width)
        return MAX((int)(share * column->least_width * EIGHTHS), share > 0);
    return printer->options->width ? (int)(share * BAR_WIDTH * EIGHTHS + 0.5) : 0;
}

static void add_row(const struct printer *printer, struct table *table, struct row_ref row, struct buffer *room)
{
    for_each_column (column, row.table->rows) {
        if (!is_printed(column))
            continue;
        struct view_cell cell = view_cell(row.table, row.index, column);
        if (column->type == CELL_BAR) {
            room->size = 0;
            text_append_bar(room, bar_eighths(printer, column, view_cell_bar(&cell)));
            table_add(table, STYLE_WARM, buffer_string(room));
            continue;
        }
        bool is_kernel = cell.type == CELL_FUNCTION && cell.style == STYLE_KERNEL;
        const char *kind = is_kernel ? " [k]" : cell.inlined ? " [inlined]" : "";
        AUTO_FREE char *suffix = cell.note ? string_printf("%s%s", kind, cell.note) : NULL;
        const char *prefix = (column->flags & COLUMN_MAIN) && row.heading ? row.heading : cell.prefix;
        table_add_cell(table,
                       (struct table_cell){view_cell_text(row.table, &cell, room), cell.style, prefix, suffix ?: kind});
    }
}

/* Lists the rows to print. Returns how many it leaves out, where one that unfolds counts as its members. */
static size_t choose_rows(const struct view_table *table, row_refs *rows)
{
    const struct view_column *unfolded = NULL;
    for_each_column (column, table->rows)
        unfolded = column->flags & COLUMN_UNFOLDS ? column : unfolded;
    size_t left_out = 0;
    for (size_t row = 0; row < table->count; row++) {
        const struct view_table *members = unfolded ? view_cell(table, row, unfolded).table : NULL;
        size_t count = members ? members->count : 0;
        if (row >= table->printed) {
            left_out += MAX(count, 1);
            continue;
        }
        vector_push(rows, (struct row_ref){table, row});
        for (size_t member = 0; member < count; member++) {
            if (member < members->printed)
                vector_push(rows, (struct row_ref){members, member, member + 1 == count ? "└ " : "├ "});
            else
                left_out++;
        }
    }
    return left_out;
}

static void write_table(struct printer *printer, const struct view_block *block)
{
    CLEANUP(vector_deinit) VECTOR(struct table_column) columns = {0};
    for_each_column (column, block->table->rows) {
        const char *title = view_column_title(block->table, column);
        bool is_bar = column->type == CELL_BAR;
        if (is_printed(column))
            vector_push(&columns, (struct table_column){
                                      columns.count || *title ? title : NULL, cell_is_figure(column->type) && !is_bar,
                                      is_bar ? MIN(column->least_width, BAR_WIDTH) : column->least_width, column->cut,
                                      column->drop_rank});
    }
    CLEANUP(table_deinit) struct table table = {columns.items, columns.count, block->indent};
    CLEANUP(vector_deinit) row_refs rows = {0};
    CLEANUP(buffer_deinit) struct buffer room = {0};
    size_t left_out = choose_rows(block->table, &rows);
    vector_for_each (row, &rows)
        add_row(printer, &table, *row, &room);
    const struct report_options *options = printer->options;
    table_write(&table, options->full_names ? 0 : options->width, options->color, printer->out);
    for (size_t row = 0; row < rows.count; row++)
        mark(printer, rows.count - row, rows.items[row], NULL);
    AUTO_FREE char *more = string_printf("and %s more; --limit 0 shows all", format_count(left_out).text);
    if (left_out && !block->is_excerpt)
        write_line(printer, STYLE_FAINT, 0, more);
    if (block->table->remark)
        write_line(printer, STYLE_FAINT, 0, block->table->remark);
}

static void write_command(struct printer *printer, const struct view_block *block)
{
    AUTO_FREE char *line = string_printf("> %s", block->text);
    write_label(printer, block);
    style_append(printer->out, printer->options->color, STYLE_COMMAND, line);
    mark(printer, 0, (struct row_ref){0}, block->text);
    buffer_append_char(printer->out, '\n');
}

static void write_gap(struct printer *printer, UNUSED const struct view_block *block)
{
    buffer_append_char(printer->out, '\n');
}

void report_write_blocks(const struct report *report, struct buffer *out, text_marks *marks)
{
    static void (*const writers[])(struct printer *, const struct view_block *) = {
        [BLOCK_GAP] = write_gap,         [BLOCK_TITLE] = write_title, [BLOCK_SELECTION] = write_selection,
        [BLOCK_HEADING] = write_heading, [BLOCK_TEXT] = write_text,   [BLOCK_ITEM] = write_item,
        [BLOCK_COMMAND] = write_command, [BLOCK_TABLE] = write_table,
    };
    struct printer printer = {&report->options, out, .marks = marks, out->size};
    vector_for_each (block, &report->blocks) {
        writers[block->kind](&printer, block);
        if (printer.column && (block == vector_last(&report->blocks) || block[1].kind != BLOCK_ITEM)) {
            buffer_append_char(out, '\n');
            printer.column = 0;
        }
    }
}

struct error *report_write_text(const struct query *query, const struct report_options *options, struct buffer *out)
{
    CLEANUP(report_deinit) struct report report;
    TRY(report_init(&report, query, options));
    report_describe(&report);
    report_write_blocks(&report, out, NULL);
    return NULL;
}

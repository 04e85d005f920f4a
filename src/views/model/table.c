#include "views/model/table.h"

#include "views/model/report.h"

void get_linkage_name(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->text = query_function_linkage_name(table->report->query, (function_id)cell->number);
}

void get_module_name(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->text = query_function_module(table->report->query, (function_id)cell->number);
}

void get_frame_kind(const struct view_table *table, UNUSED const void *row, struct view_cell *cell)
{
    cell->text = frame_kind_names[query_function_kind(table->report->query, (function_id)cell->number)];
}

static int64_t read_number(const char *row, struct view_field field)
{
    const void *at = row + field.offset;
    return field.size == 8 ? *(const int64_t *)at : field.size == 4 ? *(const uint32_t *)at : *(const uint8_t *)at;
}

static struct view_cell read_cell(const struct view_table *table, const char *row, const struct view_column *column)
{
    const void *at = row + column->field.offset;
    if (column->field.kind == FIELD_CELL)
        return *(const struct view_cell *)at;
    struct view_cell cell = {.style = column->style};
    if (column->field.kind == FIELD_TEXT) {
        cell.text = *(const char *const *)at;
    } else if (column->field.kind == FIELD_TABLE) {
        cell.table = *(const struct view_table *const *)at;
    } else if (column->field.size) {
        cell.number = read_number(row, column->field);
        cell.is_unsigned = column->field.kind == FIELD_UNSIGNED;
    }
    int64_t second = column->second.size ? read_number(row, column->second) : 0;
    if (column->type == CELL_FUNCTION) {
        cell.function = (function_id)cell.number;
        cell.inlined = second;
    } else if (column->type == CELL_PLACE) {
        cell.file = (string_id)cell.number;
        cell.line = (uint32_t)second;
    } else {
        cell.whole = column->second.size ? second : column->type == CELL_BAR ? table->largest : table->whole;
    }
    return cell;
}

enum style style_for_kind(enum frame_kind kind)
{
    static const enum style styles[FRAME_KIND_COUNT] = {
        [FRAME_KIND_LIBRARY] = STYLE_LIBRARY,
        [FRAME_KIND_KERNEL] = STYLE_KERNEL,
        [FRAME_KIND_JIT] = STYLE_JIT,
        [FRAME_KIND_SYNTHETIC] = STYLE_FAINT,
    };
    return styles[kind];
}

struct view_cell view_cell(const struct view_table *table, size_t row, const struct view_column *column)
{
    const struct query *query = table->report->query;
    const void *item = view_row(table, row);
    struct view_cell cell = read_cell(table, item, column);
    cell.type = column->type;
    cell.metric = cell.metric ?: query->metric;
    if (column->get)
        column->get(table, item, &cell);

    if (cell.type == CELL_TEXT && !cell.text)
        cell.text =
            column->choices ? column->choices[cell.number] : profile_text(query->profile, (string_id)cell.number);
    if (cell.type == CELL_FUNCTION && !cell.text)
        cell.style = style_for_kind(query_function_kind(query, cell.function));
    if (cell.type == CELL_SHARE && !cell.style)
        cell.style = style_for_share(cell.number, cell.whole);
    if (cell_is_figure(cell.type) && cell.type != CELL_ID && !cell.number)
        cell.style = STYLE_FAINT;
    cell.is_blank |= cell.type == CELL_TEXT ? !*cell.text
                     : cell.type == CELL_PLACE
                         ? !cell.function && !cell.file && !cell.line && !(cell.text && *cell.text)
                     : cell.type == CELL_TABLE ? !cell.table || !cell.table->count
                     : cell.type == CELL_PERCENT
                         ? !cell.whole && column->second.size
                         : cell.type == CELL_SAMPLES &&
                               (!query->samples || (!query->metric->scale && query->samples == (uint64_t)query->total));
    cell.is_blank |= !cell.number && (column->flags & COLUMN_HIDES_ZERO);
    return cell;
}

void report_append_place(const struct report *report, function_id function, string_id file, uint32_t line,
                         struct buffer *out)
{
    struct slice path = profile_slice(report->query->profile, file);
    if (function)
        buffer_printf(out, "%s%s", report_function_name(report, function), file || line ? " " : "");
    buffer_append_slice(out, report->options.full_names ? path : slice_basename(path));
    if (line)
        buffer_printf(out, "%s%u", file ? ":" : "line ", line);
}

static struct formatted format_figure(const struct view_cell *cell)
{
    switch (cell->type) {
    case CELL_DURATION:
        return format_duration(cell->number);
    case CELL_BYTES:
        return format_bytes(cell->number);
    case CELL_VALUE:
        return format_metric(cell->metric, cell->number);
    case CELL_SHARE:
    case CELL_PERCENT:
        return format_share(cell->number, cell->whole, cell->type == CELL_SHARE);
    default:
        return format_count((uint64_t)cell->number);
    }
}

const char *view_cell_text(const struct view_table *table, const struct view_cell *cell, struct buffer *room)
{
    if (cell->is_blank || cell->type == CELL_BAR || cell->text)
        return cell->text && !cell->is_blank ? cell->text : "";
    if (cell->type == CELL_FUNCTION)
        return report_function_name(table->report, cell->function);
    room->size = 0;
    if (cell->type == CELL_PLACE)
        report_append_place(table->report, cell->function, cell->file, cell->line, room);
    else if (cell->type == CELL_ID)
        buffer_append_u64(room, (uint64_t)cell->number);
    else
        buffer_append_string(room, format_figure(cell).text);
    return buffer_string(room);
}

double view_cell_bar(const struct view_cell *cell)
{
    return cell->number > 0 && cell->whole >= cell->number ? (double)cell->number / (double)cell->whole : 0;
}

const char *view_column_title(const struct view_table *table, const struct view_column *column)
{
    return (column->flags & COLUMN_MAIN) && table->main_title ? table->main_title : column->title;
}

struct row_rank {
    bool is_last;
    int64_t number;
    const char *text;
    uint32_t index;
};

static int compare_ranks(const void *left, const void *right)
{
    const struct row_rank *a = left, *b = right;
    return COMPARE(a->is_last, b->is_last) ?: COMPARE(b->number, a->number) ?: strcmp(a->text, b->text) ?: COMPARE(a->index, b->index);
}

void view_table_sort(struct view_table *table, const char *key)
{
    const struct view_column *sorted = NULL, *group = NULL, *ties = NULL;
    for_each_column (column, table->rows) {
        sorted = key && column->key && strcmp(column->key, key) == 0 ? column : sorted;
        group = column->flags & COLUMN_GROUPS ? column : group;
        ties = column->flags & COLUMN_BREAKS_TIES ? column : ties;
    }
    table->order = NULL;
    if (!sorted)
        return;
    CLEANUP(vector_deinit) VECTOR(struct row_rank) ranks = {0};
    for (uint32_t row = 0; row < table->count; row++) {
        struct view_cell cell = view_cell(table, row, sorted);
        struct row_rank rank = {group && view_cell(table, row, group).number, .index = row};
        if (cell_is_figure(cell.type))
            rank.number = cell.type == CELL_ID ? ~cell.number : cell.number;
        rank.text = cell.type == CELL_FUNCTION ? query_function_short_name(table->report->query, cell.function)
                    : cell.type == CELL_TEXT   ? cell.text
                    : ties                     ? view_cell(table, row, ties).text
                                               : "";
        vector_push(&ranks, rank);
    }
    vector_sort(&ranks, compare_ranks);
    table->order = arena_alloc(&table->report->arena, ranks.count * sizeof *table->order);
    for (size_t row = 0; row < ranks.count; row++)
        table->order[row] = ranks.items[row].index;
}

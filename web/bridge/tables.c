/* The answers that serve every view: a table's data, a window of its rows to draw, and a view's blocks. */
#include "tables.h"

#include "render/json/report.h"
#include "views/list.h"

enum { MOST_ROWS = 1000, MEASURED_AT_FIRST = 64, MOST_WINDOW = 4096 };

static const char *const style_names[STYLE_COUNT] = {"",        "strong", "faint", "hot",     "warm",
                                                     "library", "kernel", "jit",   "command", "good"};

struct row_window begin_rows(const struct request *request, size_t total, struct json *json)
{
    size_t first = request_count(request, "first", (uint32_t)total);
    json_unsigned(json, "count", total);
    json_unsigned(json, "first", first);
    json_begin_array(json, "rows");
    return (struct row_window){first, first + MIN(total - first, request_count(request, "count", MOST_ROWS))};
}

static void write_cell(struct row_ref row, const struct placed_cell *placed, struct buffer *room, struct json *json)
{
    const struct view_cell *cell = &placed->cell;
    const struct query *query = row.table->report->query;
    json_begin_object(json, NULL);
    json_unsigned(json, "column", placed->column);
    json_string(json, "text", view_cell_text(row.table, cell, room));
    json_string(json, "style", style_names[cell->style]);
    json_bool(json, "isFigure", cell_is_figure(cell->type));
    if (cell->prefix)
        json_string(json, "prefix", cell->prefix);
    if (cell->note)
        json_string(json, "note", cell->note);
    if (cell->type == CELL_BAR)
        json_number(json, "bar", view_cell_bar(cell));
    if (cell->type == CELL_PLACE && cell->file && !cell->function) {
        json_slice(json, "file", profile_slice(query->profile, cell->file));
        json_unsigned(json, "line", cell->line);
    }
    if (cell->type == CELL_FUNCTION) {
        json_string(json, "kind", frame_kind_names[query_function_kind(query, cell->function)]);
        json_bool(json, "inlined", cell->inlined);
    }
    json_end_object(json);
}

static void write_data(struct row_ref row, struct json *json)
{
    struct row_subject subject = row_subject(row);
    json_row(json, row.table, row.index);
    json_begin_object(json, "subject");
    json_unsigned(json, "function", subject.function);
    json_string(json, "file", report_text(row.table->report, subject.file));
    json_unsigned(json, "line", subject.line);
    json_end_object(json);
}

void page_table_write_row(struct page_table *table, struct row_ref row, struct json *json)
{
    write_data(row, json);
    row_measure(table->top->rows, row, table->widths);
    CLEANUP(buffer_deinit) struct buffer room = {0};
    struct placed_cell cells[MOST_COLUMNS];
    json_begin_array(json, "cells");
    for (size_t i = 0, count = row_place_cells(table->top->rows, row, cells); i < count; i++)
        write_cell(row, &cells[i], &room, json);
    json_end_array(json);

    struct narrowing narrowing = {0};
    if (table->type && table->type->narrow && row.table->rows == table->type->rows)
        narrowing = table->type->narrow(row.table, view_row(row.table, row.index));
    if (narrowing.option) {
        json_begin_array(json, "narrowing");
        json_string(json, NULL, narrowing.option);
        json_string(json, NULL, narrowing.value);
        json_end_array(json);
    }
}

void page_table_write_columns(const struct page_table *table, const struct request *request, struct json *json)
{
    struct fitted_column fitted[MOST_COLUMNS];
    size_t count = columns_fit(table->top->rows, request_count(request, "window", MOST_WINDOW), table->widths, fitted);
    json_begin_array(json, "columns");
    for (size_t i = 0; i < count; i++) {
        const struct view_column *column = &table->top->rows->columns[fitted[i].index];
        json_begin_object(json, NULL);
        json_unsigned(json, "index", fitted[i].index);
        json_string(json, "title", view_column_title(table->top, column));
        json_unsigned(json, "width", fitted[i].width);
        json_bool(json, "isFigure", cell_is_figure(column->type));
        json_bool(json, "isMain", column->flags & COLUMN_MAIN);
        json_string(json, "sort", table->type ? column_sort_key(table->type, column) : NULL);
        json_bool(json, "ascends",
                  !column->sort ? !cell_is_figure(column->type) || column->type == CELL_ID
                                : column->flags & COLUMN_MAIN);
        json_end_object(json);
    }
    json_end_array(json);
}

/* An unknown view has no blocks. */
static void describe_view(struct report *report, const struct request *request)
{
    report->view = view_type_find(request_text(request, "view"));
    report->blocks.count = 0;
    if (report->view)
        report_describe(report);
}

/* A request names a "table"; or the one with the key "within", in the "row" of that which has this path; or the "block"
 * of a "view". Returns whether there is one. */
static bool find_table(struct result *result, const struct request *request, struct page_table *table)
{
    struct report *report = result_report(result, request);
    if ((table->type = table_type_find(request_text(request, "table")))) {
        table->top = report_table(report, table->type);
    } else {
        describe_view(report, request);
        size_t block = request_count(request, "block", UINT32_MAX);
        table->top = block < report->blocks.count ? report->blocks.items[block].table : NULL;
        vector_for_each (loaded, &report->tables)
            table->type = loaded->table == table->top ? loaded->type : table->type;
    }
    const char *within = request_text(request, "within");
    if (table->top && *within) {
        struct view_table unsorted = *table->top, *outer = &unsorted;
        unsorted.order = NULL;
        size_t row = request_count(request, "row", UINT32_MAX);
        *table = (struct page_table){0};
        for_each_column (column, outer->rows)
            if (column->key && strcmp(column->key, within) == 0 && column->rows)
                table->top = row < outer->count ? view_cell(outer, row, column).table
                                                : report_new_table(report, column->rows, NULL, 0);
    }
    return table->top != NULL;
}

struct error *answer_data(struct result *result, const struct request *request, struct json *json)
{
    struct page_table table = {0};
    if (!find_table(result, request, &table))
        return error_create(ERROR_USAGE, "there is no such table");
    json_integer(json, "whole", table.top->whole);
    json_string(json, "remark", table.top->remark);
    json_begin_array(json, "rows");
    for (size_t row = 0; row < MIN(table.top->count, request_count(request, "count", UINT32_MAX) ?: SIZE_MAX); row++) {
        json_begin_object(json, NULL);
        write_data((struct row_ref){table.top, row}, json);
        json_end_object(json);
    }
    json_end_array(json);
    return NULL;
}

/* Its path is that of its parent, a dot, and its place among that one's rows. At the top it is that of the row
 * before sorting. */
struct listed_row {
    struct row_ref row;
    const char *parent_path;
    size_t place, depth;
    bool is_open;
};

typedef VECTOR(struct listed_row) listed_rows;

static char *path_of(const struct listed_row *listed)
{
    return listed->depth ? string_printf("%s.%zu", listed->parent_path, listed->place)
                         : string_printf("%zu", listed->row.table->order ? listed->row.table->order[listed->place]
                                                                         : listed->place);
}

/* Returns the request's own copy of the row's path, if it lists that as "open". */
static const char *find_open(const struct request *request, const struct listed_row *listed)
{
    AUTO_FREE char *path = path_of(listed);
    struct request rest = *request;
    for (const char *value; (value = request_next(&rest, "open"));)
        if (strcmp(value, path) == 0)
            return value;
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): tables nest only as deep as their types */
static void list_row(const struct request *opening, struct listed_row listed, listed_rows *rows)
{
    const char *path = opening ? find_open(opening, &listed) : NULL;
    listed.is_open = path;
    vector_push(rows, listed);
    CLEANUP(vector_deinit) row_refs children = {0};
    if (path)
        row_children(listed.row, &children);
    for (size_t i = 0; i < children.count; i++)
        list_row(opening, (struct listed_row){children.items[i], path, i, listed.depth + 1}, rows);
}

static void write_listed(struct page_table *table, const struct listed_row *listed, const char *key, struct json *json)
{
    AUTO_FREE char *path = path_of(listed);
    json_begin_object(json, key);
    page_table_write_row(table, listed->row, json);
    json_begin_object(json, "outline");
    json_string(json, "path", path);
    json_unsigned(json, "depth", listed->depth);
    json_bool(json, "hasChildren", row_children(listed->row, NULL));
    json_bool(json, "open", listed->is_open);
    json_end_object(json);
    json_end_object(json);
}

static bool has_name(struct row_ref row, const char *name)
{
    for_each_column (column, row.table->rows)
        if (column->flags & COLUMN_MAIN)
            return strcmp(view_cell(row.table, row.index, column).text ?: "", name) == 0;
    return false;
}

struct error *answer_table(struct result *result, const struct request *request, struct json *json)
{
    const struct function_set *matches;
    TRY(result_search(result, request, &matches));
    struct page_table table = {0};
    if (!find_table(result, request, &table))
        return error_create(ERROR_USAGE, "there is no such table");
    const char *search = request_text(request, "search"), *name = request_text(request, "name");
    const struct request *opening = *request_text(request, "open") ? request : NULL;
    function_id function = result_function(result, request, "function");
    bool is_reversed = request_flag(request, "reversed");

    CLEANUP(vector_deinit) listed_rows rows = {0};
    int64_t selected = -1;
    for (size_t i = 0; i < table.top->count; i++) {
        struct row_ref row = {table.top, is_reversed ? table.top->count - 1 - i : i};
        if (i < MEASURED_AT_FIRST)
            row_measure(table.top->rows, row, table.widths);
        if (matches && !row_matches(row, search, matches))
            continue;
        if (selected < 0 && (function ? row_subject(row).function == function : *name && has_name(row, name)))
            selected = (int64_t)rows.count;
        list_row(opening, (struct listed_row){row, .place = row.index}, &rows);
    }

    if (*request_text(request, "index") && rows.count)
        selected = request_count(request, "index", (uint32_t)rows.count - 1);
    json_integer(json, "selected", selected);
    json_string(json, "sort", table.top->sort);
    json_string(json, "remark", table.top->remark ?: table.top->count || !table.type ? NULL : table.type->empty);
    struct row_window window = begin_rows(request, rows.count, json);
    for (size_t row = window.first; rows.items && row < window.end; row++)
        write_listed(&table, &rows.items[row], NULL, json);
    json_end_array(json);
    if (selected >= 0 && rows.items)
        write_listed(&table, &rows.items[selected], "current", json);
    page_table_write_columns(&table, request, json);
    return NULL;
}

struct error *answer_document(struct result *result, const struct request *request, struct json *json)
{
    static const char *const kinds[] = {"gap", "title", "selection", "heading", "text", "item", "command", "table"};
    struct report *report = result_report(result, request);
    describe_view(report, request);
    json_begin_array(json, "blocks");
    vector_for_each (block, &report->blocks) {
        json_begin_object(json, NULL);
        json_string(json, "kind", kinds[block->kind]);
        json_string(json, "label", block->label);
        json_string(json, "text", block->text);
        json_string(json, "remark", block->remark);
        json_string(json, "style", style_names[block->style]);
        json_string(json, "labelStyle", style_names[block->label_style]);
        json_unsigned(json, "indent", block->indent);
        json_unsigned(json, "rows", block->table ? block->table->count : 0);
        json_end_object(json);
    }
    json_end_array(json);
    return NULL;
}

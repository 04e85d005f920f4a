#include "render/json/report.h"

#include "views/list.h"

bool column_is_data(const struct view_column *column, bool for_page)
{
    return column->key && !(column->flags & (for_page ? COLUMN_JSON_DATA : COLUMN_PAGE_DATA));
}

/* NOLINTBEGIN(misc-no-recursion): tables nest only as deep as their types */
static void write_cell(struct json *json, const char *key, const struct view_table *table, size_t row,
                       const struct view_column *column)
{
    const struct report *report = table->report;
    struct view_cell cell = view_cell(table, row, column);
    if (cell.is_blank && (column->flags & COLUMN_OPTIONAL))
        return;
    switch (column->type) {
    case CELL_TEXT:
        json_string(json, key, cell.text);
        break;
    case CELL_FUNCTION:
        json_string(json, key, cell.is_blank ? "" : cell.text ?: report_function_name(report, cell.function));
        break;
    case CELL_PLACE:
        json_slice(json, "file", profile_slice(report->query->profile, cell.file));
        json_unsigned(json, "line", cell.line);
        break;
    case CELL_FLAG:
        json_bool(json, key, cell.number);
        break;
    case CELL_TABLE:
        json_table(json, key, cell.table, SIZE_MAX);
        break;
    case CELL_VALUE:
    case CELL_SHARE:
        json_decimal(json, key, cell.number, report->is_data ? cell.metric->scale : 0);
        break;
    default:
        if (cell.is_unsigned)
            json_unsigned(json, key, (uint64_t)cell.number);
        else
            json_integer(json, key, cell.number);
    }
}

void json_row(struct json *json, const struct view_table *table, size_t row)
{
    for_each_column (column, table->rows)
        if (column_is_data(column, !table->report->is_data))
            write_cell(json, column->key, table, row, column);
}

static void write_row(struct json *json, const char *key, const struct view_table *table, size_t row)
{
    const struct view_column *first = table->rows->columns;
    if (table->rows->shape == SHAPE_MAP) {
        write_cell(json, view_cell(table, row, first).text, table, row, first + 1);
    } else if (first->key && !*first->key) {
        write_cell(json, key, table, row, first);
    } else {
        json_begin_object(json, key);
        json_row(json, table, row);
        json_end_object(json);
    }
}

void json_table(struct json *json, const char *key, const struct view_table *table, size_t limit)
{
    if (table->rows->shape == SHAPE_ONE) {
        write_row(json, key, table, 0);
        return;
    }
    (table->rows->shape == SHAPE_MAP ? json_begin_object : json_begin_array)(json, key);
    for (size_t row = 0; row < MIN(table->count, limit); row++)
        write_row(json, NULL, table, row);
    (table->rows->shape == SHAPE_MAP ? json_end_object : json_end_array)(json);
}
/* NOLINTEND(misc-no-recursion) */

void json_metric(struct json *json, const struct query_metric *metric)
{
    json_begin_object(json, "metric");
    json_string(json, "name", metric->name);
    json_string(json, "unit", metric->unit);
    json_end_object(json);
}

static void write_table(struct json *json, struct report *report, const struct table_type *type)
{
    const struct view_table *table = report_table(report, type);
    json_table(json, type->name, table, table->printed);
}

struct error *report_write_json(const struct query *query, const struct report_options *options, struct buffer *out)
{
    CLEANUP(report_deinit) struct report report;
    TRY(report_init(&report, query, options));
    report.is_data = report.options.full_names = true;
    report.options.limit = MAX(options->limit, 0);
    struct json json = {.out = out};
    json_begin_object(&json, NULL);
    json_integer(&json, "version", 1);
    json_metric(&json, query->metric);
    json_decimal(&json, "total", query->total, query->metric->scale);
    json_unsigned(&json, "samples", query->samples);
    bool has_view = !options->view && !options->histogram;
    for (const struct table_type *const *type = common_tables; *type; type++) {
        write_table(&json, &report, *type);
        has_view |= *type == report.view->main;
    }
    for (const struct table_type *const *type = report.view->data ?: TABLES(report.view->main); !has_view && *type;
         type++)
        write_table(&json, &report, *type);
    json_end_object(&json);
    buffer_append_char(out, '\n');
    return NULL;
}

#include "formats/import/tables/tree_table.h"

#include <ctype.h>
#include <inttypes.h>

#include "formats/import/frames.h"
#include "formats/text/scan.h"

static const char *const unit_names[] = {
    [CSV_COUNT] = UNIT_COUNT,  [CSV_TIME] = UNIT_NANOSECONDS, [CSV_BYTES] = UNIT_BYTES,
    [CSV_CYCLES] = UNIT_COUNT, [CSV_PERCENT] = "percent",
};

void tree_table_add_column(struct tree_table *tree, int column, struct slice name, struct csv_unit unit,
                           bool is_inclusive)
{
    struct profile *profile = tree->table.import->profile;
    size_t index = tree->outline.column_count;
    if (column == NO_COLUMN || index == OUTLINE_MAX_COLUMNS)
        return;
    CLEANUP(buffer_deinit) struct buffer plain = {0};
    for (struct slice word; (word = text_take_word(&name)).size;) {
        if (plain.size)
            buffer_append_char(&plain, '-');
        for (size_t i = 0; i < word.size; i++)
            buffer_append_char(&plain, (char)tolower((unsigned char)word.data[i]));
    }
    name = buffer_slice(&plain);
    for (size_t earlier = 0; earlier < index; earlier++)
        if (slice_equals(profile_slice(profile, tree->outline.columns[earlier].metric->name), name))
            return;
    struct metric *metric = profile_intern_metric(profile, name, slice_from_string(unit_names[unit.quantity]),
                                                  slice_is(name, "cpu") ? METRIC_CPU_TIME : 0);
    if (unit.quantity == CSV_PERCENT)
        metric->scale = PERCENT_SCALE;
    tree->outline.columns[tree->outline.column_count++] =
        (struct call_outline_column){metric, is_inclusive, slice_is(name, "samples")};
    tree->sources[index].column = column;
    tree->sources[index].unit = unit;
}

void tree_table_add_columns(struct tree_table *tree, const struct tree_column *columns, size_t count)
{
    for (const struct tree_column *column = columns; column < columns + count; column++)
        tree_table_add_column(tree, csv_row_find(&tree->table.header, column->titles),
                              slice_from_string(column->metric), column->unit, column->is_inclusive);
}

module_id tree_table_module(struct tree_table *tree)
{
    struct slice module = csv_row_cell(&tree->table.row, tree->module_column);
    return slice_is(module, "[Unknown]") ? 0 : import_module(tree->table.import, module);
}

static const char *read_values(struct tree_table *tree, struct call_outline_row *row)
{
    for (size_t i = 0; i < tree->outline.column_count; i++) {
        struct csv_unit unit = tree->sources[i].unit;
        if (!csv_value(&tree->table, tree->sources[i].column, &unit, &row->values[i]))
            return "a value is not a number";
        if (row->values[i] && unit.quantity != tree->sources[i].unit.quantity)
            return "a value's unit is not that of its column";
    }
    return NULL;
}

static void skip_row(struct tree_table *tree, size_t depth, const char *why)
{
    bool is_stray = (!depth || depth == OUTLINE_ANY_DEPTH) && !csv_is_full(&tree->table);
    call_outline_skip(&tree->outline, tree->table.line, is_stray ? OUTLINE_NO_ROW : depth, why);
}

static void tree_table_deinit(struct tree_table *tree)
{
    csv_deinit(&tree->table);
    call_outline_deinit(&tree->outline);
}

struct error *tree_table_read(struct import *import, const struct tree_dialect *dialect, void *state)
{
    CLEANUP(tree_table_deinit) struct tree_table tree = {.outline = {import}, .state = state};
    TRY(csv_open(&tree.table, import, &dialect->kind));
    if (dialect->add_flat_row)
        dialect->choose_columns(&tree);
    for (bool is_whole; csv_next(&tree.table, &is_whole);) {
        if (is_whole && !tree.outline.column_count) {
            dialect->choose_columns(&tree);
            if (!tree.outline.column_count)
                return error_create(ERROR_BAD_INPUT, "the header above line %" PRIu64 " has no %s",
                                    input_line_number(import->input), dialect->lacks);
        }
        struct call_outline_row row = {OUTLINE_ANY_DEPTH};
        const char *damage = is_whole ? read_values(&tree, &row) : "its cells do not fit the header";
        tree.is_damaged = damage;
        const char *why = tree.outline.column_count ? dialect->read_row(&tree, &row) : NULL;
        if (why || damage)
            skip_row(&tree, row.depth, why && is_whole ? why : damage);
        else if (dialect->add_flat_row && row.depth == OUTLINE_NO_ROW)
            TRY(import_at_line(import, dialect->add_flat_row(&tree, &row)));
        else
            TRY(import_at_line(import, call_outline_add(&tree.outline, &row)));
    }
    return call_outline_finish(&tree.outline);
}

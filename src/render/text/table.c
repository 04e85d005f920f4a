#include "render/text/table.h"

enum { GAP = 2, LEAST_WIDTH = 4 };

void table_deinit(struct table *table)
{
    vector_deinit(&table->cells);
    arena_deinit(&table->text);
}

static const char *keep(struct table *table, const char *text)
{
    return text && *text ? arena_copy(&table->text, slice_from_string(text)) : "";
}

void table_add_cell(struct table *table, struct table_cell cell)
{
    vector_push(&table->cells, (struct table_cell){keep(table, cell.text), cell.style, keep(table, cell.prefix),
                                                   keep(table, cell.suffix)});
}

void table_add(struct table *table, enum style style, const char *text)
{
    table_add_cell(table, (struct table_cell){text, style});
}

/* 0 for a column that is left out. */
static size_t *natural_widths(const struct table *table)
{
    size_t *widths = memory_new_array(size_t, table->column_count);
    for (size_t i = 0; i < table->cells.count; i++) {
        const struct table_cell *cell = &table->cells.items[i];
        size_t width =
            text_string_width(cell->prefix) + text_string_width(cell->text) + text_string_width(cell->suffix);
        widths[i % table->column_count] = MAX(widths[i % table->column_count], width);
    }
    for (size_t column = 0; column < table->column_count; column++)
        if (widths[column])
            widths[column] = MAX(widths[column], text_string_width(table->columns[column].title));
    return widths;
}

/* How narrow a column may get: its own least width, or when `desperate`, hardly anything. */
static size_t floor_of(const struct table_column *column, size_t width, bool desperate)
{
    size_t least = desperate ? LEAST_WIDTH : column->least_width;
    return column->least_width ? MIN(width, least) : width;
}

static size_t row_width(const struct table *table, const size_t *widths, bool at_floor)
{
    size_t sum = table->indent;
    for (size_t i = 0; i < table->column_count; i++)
        if (widths[i])
            sum += GAP + (at_floor ? floor_of(&table->columns[i], widths[i], false) : widths[i]);
    return sum - MIN(sum, GAP);
}

static bool drop_column(const struct table *table, size_t *widths)
{
    size_t chosen = 0;
    unsigned rank = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (widths[i] && table->columns[i].drop_rank > rank) {
            rank = table->columns[i].drop_rank;
            chosen = i;
        }
    }
    if (rank)
        widths[chosen] = 0;
    return rank;
}

/* Takes one place from the column that is widest for its least width. */
static bool narrow_column(const struct table *table, size_t *widths, bool desperate)
{
    size_t chosen = 0;
    double most = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct table_column *column = &table->columns[i];
        if (widths[i] > floor_of(column, widths[i], desperate) && (double)widths[i] / column->least_width > most) {
            most = (double)widths[i] / column->least_width;
            chosen = i;
        }
    }
    widths[chosen] -= most > 0;
    return most > 0;
}

static void fit(const struct table *table, size_t *widths, size_t width)
{
    while (row_width(table, widths, true) > width && drop_column(table, widths))
        continue;
    while (row_width(table, widths, false) > width &&
           (narrow_column(table, widths, false) || narrow_column(table, widths, true)))
        continue;
}

/* Spaces are owed until something follows them, so that no line ends in one. */
static void write_cell(const struct table_column *column, struct table_cell cell, size_t width, bool color,
                       size_t *owed, struct buffer *out)
{
    size_t text = text_string_width(cell.text), prefix = text_string_width(cell.prefix),
           suffix = text_string_width(cell.suffix);
    if (prefix + suffix + MIN(text, 2 * LEAST_WIDTH) > width) {
        cell.suffix = "";
        suffix = 0;
    }
    if (prefix + MIN(text, LEAST_WIDTH) > width) {
        cell.prefix = "";
        prefix = 0;
    }
    size_t room = width - prefix - suffix;
    if (!(prefix + text + suffix)) {
        *owed += width + GAP;
        return;
    }
    buffer_append_repeated(out, ' ', *owed + (column->right ? room - MIN(text, room) : 0));
    style_append(out, color, STYLE_FAINT, cell.prefix);
    style_begin(out, color, cell.style);
    size_t used = text_append_fitted(out, slice_from_string(cell.text), room, column->cut);
    style_end(out, color, cell.style);
    style_append(out, color, STYLE_FAINT, cell.suffix);
    *owed = GAP + (column->right ? 0 : room - used);
}

/* With no cells, the titles. */
static void write_row(const struct table *table, const struct table_cell *cells, const size_t *widths, bool color,
                      struct buffer *out)
{
    size_t owed = table->indent;
    for (size_t i = 0; i < table->column_count; i++) {
        struct table_cell title = {table->columns[i].title, STYLE_STRONG, "", ""};
        if (widths[i])
            write_cell(&table->columns[i], cells ? cells[i] : title, widths[i], color, &owed, out);
    }
    buffer_append_char(out, '\n');
}

void table_write(const struct table *table, size_t width, bool color, struct buffer *out)
{
    AUTO_FREE size_t *widths = natural_widths(table);
    if (width)
        fit(table, widths, width);
    if (table->cells.count && table->columns[0].title)
        write_row(table, NULL, widths, color, out);
    for (size_t first = 0; first < table->cells.count; first += table->column_count)
        write_row(table, table->cells.items + first, widths, color, out);
}

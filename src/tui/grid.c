#include "tui/grid.h"

#include <math.h>

enum { MEASURED_AT_FIRST = 300 };

void grid_init(struct grid *grid, const struct view_table *top)
{
    *grid = (struct grid){*top};
    for_each_column (column, top->rows)
        grid->main = column->flags & COLUMN_MAIN ? (size_t)(column - top->rows->columns) : grid->main;
    for (size_t row = 0; row < MIN(top->count, (size_t)MEASURED_AT_FIRST); row++)
        grid_measure(grid, (struct row_ref){top, row});
}

void grid_measure(struct grid *grid, struct row_ref row)
{
    row_measure(grid->top.rows, row, grid->measured);
}

int grid_place(struct grid *grid, int main_width)
{
    struct fitted_column fitted[MOST_COLUMNS];
    size_t count = columns_fit(grid->top.rows, (unsigned)terminal_width(), grid->measured, fitted);
    memset(grid->places, 0, sizeof grid->places);
    for (int i = 0, x = 0; i < (int)count; i++) {
        size_t column = fitted[i].index;
        bool is_main = column == grid->main;
        int end = x + (is_main ? main_width ?: (int)fitted[i].width : (int)fitted[i].width + COLUMN_GAP);
        x += is_main ? 1 : cell_is_figure(grid->top.rows->columns[column].type) ? 0 : COLUMN_GAP;
        grid->places[column] = (struct pen){.x = x, .end = end};
        x = end;
    }
    return grid->places[grid->main].end;
}

/* It has no room in a column that is left out. */
static struct pen pen_in(const struct grid *grid, size_t column, struct pen line)
{
    return (struct pen){line.y, grid->places[column].x, MIN(grid->places[column].end, line.end), line.is_cursor};
}

void grid_draw_titles(const struct grid *grid, const struct screen *screen, struct pen pen, int main_indent)
{
    for (size_t i = 0; i < grid->top.rows->column_count; i++) {
        const struct view_column *column = &grid->top.rows->columns[i];
        if (!grid->places[i].end)
            continue;
        const char *key = screen->view ? column_sort_key(screen->view->main, column) : NULL;
        AUTO_FREE char *title =
            string_printf("%s%s", key && key == grid->top.sort ? "▾" : "", view_column_title(&grid->top, column));
        struct pen cell = pen_in(grid, i, pen);
        cell.x += i == grid->main ? main_indent : 0;
        if (cell_is_figure(column->type))
            pen_right(&cell, INK_COLUMNS, title, pen_room(&cell));
        else
            pen_text(&cell, INK_COLUMNS, title);
    }
}

static void draw_text(struct pen *pen, struct row_ref row, const struct view_cell *cell, enum text_cut cut)
{
    CLEANUP(buffer_deinit) struct buffer room = {0};
    const char *text = view_cell_text(row.table, cell, &room);
    if (cell->type == CELL_BAR) {
        pen->x += COLUMN_GAP;
        text_append_bar(&room, (int)lround(view_cell_bar(cell) * 8 * pen_room(pen)));
        pen_text(pen, STYLE_WARM, buffer_string(&room));
    } else if (cell_is_figure(cell->type)) {
        pen_right(pen, (int)cell->style, text, pen_room(pen));
    } else {
        pen_fit(pen, (int)cell->style, slice_from_string(text), pen_room(pen), cut);
    }
}

struct pen grid_draw_figures(const struct grid *grid, struct row_ref row, struct pen pen)
{
    struct placed_cell cells[MOST_COLUMNS];
    for (size_t i = row.table ? row_place_cells(grid->top.rows, row, cells) : 0; i--;) {
        size_t column = cells[i].column;
        struct pen own = pen_in(grid, column, pen);
        if (column != grid->main)
            draw_text(&own, row, &cells[i].cell, grid->top.rows->columns[column].cut);
    }
    return pen_in(grid, grid->main, pen);
}

void grid_draw_name(const struct grid *grid, const struct screen *screen, struct row_ref row, struct pen *pen)
{
    struct placed_cell cells[MOST_COLUMNS];
    for (size_t i = 0, count = row_place_cells(grid->top.rows, row, cells); i < count; i++) {
        const struct view_cell *cell = &cells[i].cell;
        if (cells[i].column != grid->main)
            continue;
        pen_text(pen, STYLE_WARM, cell->prefix);
        if (cell->type == CELL_FUNCTION && !cell->text)
            screen_draw_function(screen, pen, cell->function, cell->inlined, pen_room(pen));
        else if (cell->text && screen_text_matches(screen, cell->text))
            pen_text(pen, INK_BOX_MATCH, cell->text);
        else
            draw_text(pen, row, cell, cell->type == CELL_PLACE ? TEXT_CUT_START : TEXT_CUT_MIDDLE);
        pen_text(pen, STYLE_FAINT, cell->note);
        pen->x++;
    }
}

/* The columns of a view's table, on the screen. All zeros is a grid that has measured nothing. */
#pragma once

#include "tui/screen.h"
#include "views/model/browse.h"

struct grid {
    struct view_table top;
    unsigned measured[MOST_COLUMNS]; /* they only grow, so that scrolling moves little */
    struct pen places[MOST_COLUMNS];
    size_t main;
};

/* Measures the table's first rows. */
void grid_init(struct grid *grid, const struct view_table *top);

void grid_measure(struct grid *grid, struct row_ref row);

/* Fits the columns to the screen. `main_width` is 0 for all that is left. Returns where the main column ends. */
int grid_place(struct grid *grid, int main_width);

void grid_draw_titles(const struct grid *grid, const struct screen *screen, struct pen pen, int main_indent);

/* Draws all but the main column, and returns a pen for that. */
struct pen grid_draw_figures(const struct grid *grid, struct row_ref row, struct pen pen);

/* Draws what a row has in the main column. */
void grid_draw_name(const struct grid *grid, const struct screen *screen, struct row_ref row, struct pen *pen);

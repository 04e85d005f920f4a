/* The screen of any view that is a table: its rows sort, filter, and open to the rows nested in them. A screen that
 * adds to it starts its state with a `struct table_screen`, and calls these. */
#pragma once

#include "tui/outline.h"

struct table_screen {
    struct outline outline;
    struct u64_map callers; /* trees, by function */
};

void table_screen_load(struct view *view);
void table_screen_unload(struct view *view);
void table_screen_draw(struct view *view, struct area area);
bool table_screen_press(struct view *view, int key);
void table_screen_search(struct view *view, int direction);

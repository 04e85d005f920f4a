/* The screen of any view that is a table: its rows sort, filter, and open to the rows nested in them. A screen that
 * adds to it starts its state with a `struct table_screen`, and calls these. */
#pragma once

#include "tui/outline.h"

struct table_screen {
    struct outline outline;
    struct u64_map callers; /* trees, by function */
};

void table_screen_load(struct screen *screen);
void table_screen_unload(struct screen *screen);
void table_screen_draw(struct screen *screen, struct area area);
void table_screen_search(struct screen *screen, int direction);

/* How text looks, on terminals of 256 colours, of 8, and of none. */
#pragma once

#include "query/select/engine.h"
#include "views/model/style.h"

enum { BOX_SHADES = 3 };

/* An ink is an `enum style`, or one of these. */
enum ink {
    INK_BAR = STYLE_COUNT, /* the title, and menus */
    INK_CURSOR,
    INK_COLUMNS,
    INK_BLUE,
    INK_BOX_CURSOR,
    INK_BOX_MATCH,
    INK_BOX_ABOVE, /* a caller of the frame that is zoomed into */
    INK_BOX_WAITING,
    INK_BOX = INK_BOX_WAITING + BOX_SHADES, /* BOX_SHADES for each frame_kind */
    INK_COUNT = INK_BOX + BOX_SHADES * FRAME_KIND_COUNT,
};

/* For terminal_open(). */
void inks_prepare(bool color);

/* For what is drawn next. */
void ink_use(int ink);

/* Changes the ink of what is drawn already. */
void ink_recolor(int ink, int y, int x, int width);

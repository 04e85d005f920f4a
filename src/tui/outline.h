/* Rows that open and close: those of tables, headings, and the nodes of call trees below them. What is open, and where
 * the cursor is, outlasts a reload.
 *
 * A screen that uses it starts its state with a `struct outline`, and gives outline_load() a function that adds the
 * rows. */
#pragma once

#include "base/u64_map.h"
#include "tui/grid.h"

#define OUTLINE_NO_ROW UINT32_MAX

struct outline_row {
    uint64_t key;
    struct call_tree *tree; /* of `node`; else NULL */
    struct row_ref row;     /* of a table; else, if it has no table, a heading */
    uint32_t node;
    uint32_t indent; /* in columns */
    uint32_t parent; /* a row, as is `fork` */
    uint32_t fork;   /* the nearest that has siblings, of this one and its ancestors */
    uint32_t level;  /* how many of those have siblings */
    bool is_last, can_open, is_open;
    bool opens_chain; /* it was opened by hand, so an only child opens with it */
};

struct outline {
    VECTOR(struct outline_row) rows;
    void (*fill)(struct screen *screen);
    struct u64_map choices; /* by key: whether the user has opened it or closed it */
    double open_share;      /* of the others, nodes with this much of their tree are open; 0 for none */
    uint64_t cursor_key;
    bool is_placed;
    struct grid grid;
};

void outline_load(struct screen *screen, void (*fill)(struct screen *screen));
void outline_unload(struct screen *screen);
void outline_release(struct screen *screen);

/* Adds the rows again, and keeps the cursor on its row. */
void outline_refill(struct screen *screen);

/* For `fill`. Adds a heading or a table's row, and returns whether it is open. */
bool outline_add_heading(struct outline *outline, struct outline_row row);

/* Adds what shows below a node, under the last row, or at the top if there is none. */
void outline_add_children(struct outline *outline, struct call_tree *tree, uint32_t top);

/* Enter, +, the arrows to the sides, E and C. */
bool outline_press(struct screen *screen, int key);

/* Opens the way to a node that was added with an empty outline, and puts the cursor on it. */
void outline_reveal(struct screen *screen, const struct call_tree *tree, uint32_t id);

/* The row under the cursor. There is one. */
const struct outline_row *outline_cursor(const struct screen *screen);

struct subject outline_subject(const struct screen *screen);

/* The titles and the rows. */
void outline_draw(struct screen *screen, struct area area);

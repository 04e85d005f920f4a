/* A box of choices over the screen. All zeros is a closed menu. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "tui/list.h"

struct browser;

struct menu_item {
    const char *label, *detail; /* foreign text; `detail` may be NULL */
    const char *value;          /* for `choose`; may be NULL */
    int key;                    /* that chooses it too; or 0 */
};

struct menu {
    const char *title;
    void (*choose)(struct browser *browser, const struct menu_item *item);
    VECTOR(struct menu_item) items;
    struct list list;
    struct arena text;
};

/* Both copy the text. */
void menu_open(struct menu *menu, const char *title, void (*choose)(struct browser *, const struct menu_item *));
void menu_add(struct menu *menu, struct menu_item item);
void menu_close(struct menu *menu);

void menu_draw(struct menu *menu, struct area area);

/* The menu closes before a choice is acted on. */
void menu_press(struct menu *menu, struct browser *browser, int key);

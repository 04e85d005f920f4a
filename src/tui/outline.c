#include "tui/outline.h"

#include <math.h>

#include "views/trees.h"

/* What E opens. Everything would be a row for nearly every frame of every stack. */
#define SMALLEST_OPENED_SHARE 0.002

enum { NAME_COLUMNS = 28 };

const struct outline_row *outline_cursor(const struct screen *screen)
{
    return &((const struct outline *)screen->state)->rows.items[screen->list.cursor];
}

static void fill_and_place(struct screen *screen)
{
    struct outline *outline = screen->state;
    outline->rows.count = 0;
    outline->fill(screen);
    for (size_t row = 0; outline->is_placed && row < outline->rows.count; row++)
        if (outline->rows.items[row].key == outline->cursor_key)
            screen->list.cursor = row;
    list_set_count(&screen->list, outline->rows.count);
}

/* A cursor on the first row stays there while a live table reorders itself. */
static void remember_cursor(struct screen *screen)
{
    struct outline *outline = screen->state;
    outline->is_placed = outline->rows.count && (screen->list.cursor || outline_cursor(screen)->is_open);
    outline->cursor_key = outline->is_placed ? outline_cursor(screen)->key : 0;
}

void outline_load(struct screen *screen, void (*fill)(struct screen *screen))
{
    ((struct outline *)screen->state)->fill = fill;
    fill_and_place(screen);
}

void outline_refill(struct screen *screen)
{
    remember_cursor(screen);
    fill_and_place(screen);
}

void outline_unload(struct screen *screen)
{
    remember_cursor(screen);
    vector_deinit(&((struct outline *)screen->state)->rows);
}

void outline_release(struct screen *screen)
{
    u64_map_deinit(&((struct outline *)screen->state)->choices);
}

static void add_row(struct outline *outline, struct outline_row row)
{
    const struct u64_entry *choice = u64_map_find(&outline->choices, row.key);
    if (choice)
        row.is_open = row.opens_chain = choice->value;
    row.is_open &= row.can_open;
    vector_push(&outline->rows, row);
}

bool outline_add_heading(struct outline *outline, struct outline_row row)
{
    row.fork = OUTLINE_NO_ROW;
    add_row(outline, row);
    return vector_last(&outline->rows)->is_open;
}

static void add_node(struct outline *outline, struct call_tree *tree, uint32_t id, uint32_t parent_row)
{
    const struct call_node *node = &tree->nodes.items[id], *parent = &tree->nodes.items[node->parent];
    struct outline_row above =
        parent_row == OUTLINE_NO_ROW ? (struct outline_row){.fork = OUTLINE_NO_ROW} : outline->rows.items[parent_row];
    bool forks = parent->child_count > 1 && parent_row != OUTLINE_NO_ROW;
    bool is_chained = above.opens_chain && parent->child_count == 1;
    bool is_wide = outline->open_share &&
                   fabs((double)node->total) >= outline->open_share * fabs((double)tree->nodes.items[0].total);
    add_row(outline, (struct outline_row){
                         .key = node_key(tree, id, above.key),
                         .tree = tree,
                         .node = id,
                         .parent = parent_row,
                         .fork = forks ? (uint32_t)outline->rows.count : above.fork,
                         .level = above.level + forks,
                         .is_last = id + 1 == parent->first_child + parent->child_count,
                         .can_open = node->has_children,
                         .is_open = is_chained || is_wide,
                         .opens_chain = is_chained,
                     });
}

void outline_add_children(struct outline *outline, struct call_tree *tree, uint32_t top)
{
    uint32_t row = outline->rows.count ? (uint32_t)outline->rows.count - 1 : OUTLINE_NO_ROW;
    for (uint32_t previous = top, id = call_tree_next(tree, top, top, true); id;) {
        for (; previous != tree->nodes.items[id].parent; previous = tree->nodes.items[previous].parent)
            row = outline->rows.items[row].parent;
        add_node(outline, tree, id, row);
        row = (uint32_t)outline->rows.count - 1;
        previous = id;
        id = call_tree_next(tree, top, id, outline->rows.items[row].is_open);
    }
}

static void set_open(struct screen *screen, bool is_open)
{
    struct outline *outline = screen->state;
    u64_map_insert(&outline->choices, outline_cursor(screen)->key)->value = is_open;
    outline_refill(screen);
}

static void set_all_open(struct screen *screen, bool is_open)
{
    struct outline *outline = screen->state;
    while (!is_open && outline_cursor(screen)->parent != OUTLINE_NO_ROW)
        screen->list.cursor = outline_cursor(screen)->parent;
    u64_map_clear(&outline->choices);
    outline->open_share = is_open ? SMALLEST_OPENED_SHARE : 0;
    if (is_open)
        set_open(screen, true);
    else
        outline_refill(screen);
}

bool outline_press(struct screen *screen, int key)
{
    if (!screen->list.count)
        return false;
    const struct outline_row *row = outline_cursor(screen);
    if (key == PRESSED_ENTER || key == '+' || key == 'e')
        set_open(screen, !row->is_open);
    else if (key == 'E' || key == 'C')
        set_all_open(screen, key == 'E');
    else if (key == PRESSED_RIGHT && row->is_open)
        list_move(&screen->list, PRESSED_DOWN);
    else if (key == PRESSED_RIGHT || (key == PRESSED_LEFT && row->is_open))
        set_open(screen, key == PRESSED_RIGHT);
    else if (key == PRESSED_LEFT && row->parent != OUTLINE_NO_ROW)
        screen->list.cursor = row->parent;
    else
        return false;
    return true;
}

void outline_reveal(struct screen *screen, const struct call_tree *tree, uint32_t id)
{
    struct outline *outline = screen->state;
    CLEANUP(vector_deinit) u32_vector path = {0};
    for (; id; id = tree->nodes.items[id].parent)
        vector_push(&path, id);
    outline->cursor_key = 0;
    while (path.count) {
        outline->cursor_key = node_key(tree, vector_pop(&path), outline->cursor_key);
        if (path.count)
            u64_map_insert(&outline->choices, outline->cursor_key)->value = true;
    }
    outline->is_placed = true;
    fill_and_place(screen);
}

static void draw_mark(const struct outline_row *row, struct pen *pen)
{
    pen_text(pen, STYLE_FAINT, row->is_open ? "▾ " : row->can_open ? "▸ " : row->tree ? "· " : "  ");
}

/* The outer levels scroll out to the left as the cursor goes deeper. */
static void draw_guides(const struct screen *screen, const struct outline_row *row, struct pen *pen)
{
    const struct outline_row *rows = ((const struct outline *)screen->state)->rows.items;
    uint32_t room = (uint32_t)MAX(pen_room(pen) - NAME_COLUMNS, 4), cursor_level = outline_cursor(screen)->level;
    uint32_t hidden = cursor_level > room ? cursor_level - room : 0;
    uint32_t shown = row->level > hidden ? MIN(row->level - hidden, room + NAME_COLUMNS / 2) : 0;
    uint32_t fork = row->fork;
    for (uint32_t column = shown; column--; fork = rows[rows[fork].parent].fork) {
        const struct outline_row *at = &rows[fork];
        const char *guide = at == row ? (at->is_last ? "└" : "├") : at->is_last ? " " : "│";
        pen_text(&(struct pen){pen->y, pen->x + (int)column, pen->end, pen->is_cursor}, STYLE_FAINT, guide);
    }
    pen->x += (int)shown;
}

static void draw_node(const struct screen *screen, const struct outline_row *row, struct pen *pen)
{
    const struct call_node *node = &row->tree->nodes.items[row->node];
    draw_guides(screen, row, pen);
    draw_mark(row, pen);
    if (node->thread) {
        pen_text(pen, STYLE_STRONG, call_tree_name(row->tree, row->node, false));
        pen_text(pen, STYLE_FAINT, " (thread)");
        return;
    }
    AUTO_FREE char *merged = node->merged_stacks ? string_printf(" (%u recursive)", node->merged_stacks) : NULL;
    screen_draw_function(screen, pen, node->function, node->inlined, pen_room(pen) - string_width(merged));
    pen_text(pen, STYLE_FAINT, merged);
}

struct subject outline_subject(const struct screen *screen)
{
    const struct outline_row *row = outline_cursor(screen);
    return row->tree        ? subject_of_node(row->tree, row->node)
           : row->row.table ? subject_of_row(row->row)
                            : (struct subject){0};
}

/* With no pen, it measures the row. */
static void draw_row(struct screen *screen, const struct outline_row *row, const struct pen *line)
{
    struct outline *outline = screen->state;
    struct grid *grid = &outline->grid;
    struct call_row call;
    struct view_table node =
        row->tree ? call_rows_of(&screen->report, row->tree, row->node, &call) : (struct view_table){0};
    struct row_ref shown = row->tree ? (struct row_ref){&node} : row->row;
    if (!line) {
        if (shown.table)
            grid_measure(grid, shown);
        return;
    }
    struct pen pen = grid_draw_figures(grid, shown, *line);
    if (row->tree) {
        pen.x += outline->rows.items[0].tree ? 0 : 2; /* under a heading or a table's row */
        draw_node(screen, row, &pen);
        return;
    }
    pen.x += (int)row->indent;
    draw_mark(row, &pen);
    if (shown.table)
        grid_draw_name(grid, screen, shown, &pen);
    else
        pen_printf(&pen, STYLE_STRONG, "%s%s", shown.heading, row->can_open ? "" : " nothing");
}

void outline_draw(struct screen *screen, struct area area)
{
    struct outline *outline = screen->state;
    struct pen titles = area_take_line(&area);
    list_place(&screen->list, area);
    for (size_t row = screen->list.first; row < screen->list.end; row++)
        draw_row(screen, &outline->rows.items[row], NULL);
    grid_place(&outline->grid, 0);
    grid_draw_titles(&outline->grid, screen, titles, 2);
    for (size_t row = screen->list.first; row < screen->list.end; row++) {
        struct pen pen = list_pen(&screen->list, row);
        draw_row(screen, &outline->rows.items[row], &pen);
    }
    screen_explain_emptiness(screen, area);
}

/* The flame graph, with its root at the top. A frame is as wide as its share of the one that is zoomed into, and one
 * narrower than a column is left out. On the metric `wall`, the part of a frame that was spent waiting is blue. */
#include <math.h>

#include "profile/wait.h"
#include "tui/browser.h"
#include "views/flame.h"
#include "views/tree_search.h"

struct flame {
    struct call_tree *tree;
    struct query *wait_query; /* on `wall` alone, as is `wait_tree` */
    struct call_tree *wait_tree;
    const struct function_set *matches; /* the browser's */
    uint32_t cursor, zoom;
    struct flame_graph graph;
    u64_vector cursor_path, zoom_path; /* while unloaded: the keys of their nodes, from the innermost */
};

static const struct call_node *flame_node(const struct flame *flame, uint32_t id)
{
    return &flame->tree->nodes.items[id];
}

static uint32_t find_child(struct call_tree *tree, uint32_t parent, uint64_t key)
{
    const struct call_node *node = call_tree_expand(tree, parent);
    for (uint32_t child = node->first_child; child < node->first_child + node->child_count; child++)
        if (node_key(tree, child, 0) == key)
            return child;
    return 0;
}

/* A node as a path that another tree can follow. */
static void note_path(const struct flame *flame, uint32_t id, u64_vector *path)
{
    for (path->count = 0; id; id = flame_node(flame, id)->parent)
        vector_push(path, node_key(flame->tree, id, 0));
}

/* Steps that the tree no longer has are skipped, so that the cursor stays near its place after a transform. */
static uint32_t follow_path(struct call_tree *tree, const u64_vector *path)
{
    uint32_t id = 0;
    for (size_t step = path->count; step--;) {
        uint32_t child = find_child(tree, id, path->items[step]);
        id = child ? child : id;
    }
    return id;
}

static void lay_out(struct flame *flame)
{
    struct flame_view view = {
        .zoom = flame->zoom, .width = terminal_width(), .least_width = 0.5, .whole_columns = true};
    flame_lay_out_calls(&flame->graph, flame->tree, &view,
                        &(struct flame_marks){flame->matches, .parts = flame->wait_tree});
}

static const struct flame_box *find_box(const struct flame *flame, uint32_t node)
{
    vector_for_each (box, &flame->graph.boxes)
        if (box->node == node)
            return box;
    return NULL;
}

/* Lays the boxes out, zoomed as little as shows the cursor, and returns its box. The moves below need that first. */
static const struct flame_box *show_cursor(struct flame *flame)
{
    while (!tree_is_within(flame->tree, flame->cursor, flame->zoom) &&
           !tree_is_within(flame->tree, flame->zoom, flame->cursor))
        flame->zoom = flame_node(flame, flame->zoom)->parent;
    lay_out(flame);
    if (!find_box(flame, flame->cursor)) {
        double widest = (double)flame_node(flame, flame->cursor)->total * terminal_width() / 8;
        flame->zoom = flame->cursor;
        while (flame->zoom && (double)flame_node(flame, flame_node(flame, flame->zoom)->parent)->total <= widest)
            flame->zoom = flame_node(flame, flame->zoom)->parent;
        lay_out(flame);
    }
    if (!find_box(flame, flame->cursor)) {
        flame->zoom = flame->cursor;
        lay_out(flame);
    }
    return find_box(flame, flame->cursor);
}

/* Down the widest calls, or towards the frame that is zoomed into. */
static void descend(struct flame *flame, int levels)
{
    for (; levels > 0 && call_tree_expand(flame->tree, flame->cursor)->child_count; levels--) {
        bool is_above = flame_node(flame, flame->cursor)->depth < flame_node(flame, flame->zoom)->depth;
        flame->cursor = is_above ? flame->graph.boxes.items[flame_node(flame, flame->cursor)->depth + 1].node
                                 : flame_node(flame, flame->cursor)->first_child;
    }
}

static void climb(struct flame *flame, int levels)
{
    for (; levels > 0 && flame->cursor; levels--)
        flame->cursor = flame_node(flame, flame->cursor)->parent;
}

static void step_aside(struct flame *flame, const struct flame_box *box, int direction)
{
    size_t next = (size_t)(box - flame->graph.boxes.items) + (size_t)direction;
    if (next < flame->graph.boxes.count && flame->graph.boxes.items[next].depth == box->depth)
        flame->cursor = flame->graph.boxes.items[next].node;
}

/* A cursor that gets too narrow moves to the nearest caller that shows. */
static void zoom_out(struct flame *flame, bool fully)
{
    int64_t total = flame_node(flame, flame->zoom)->total;
    while (flame->zoom && (fully || flame_node(flame, flame->zoom)->total <= total))
        flame->zoom = flame_node(flame, flame->zoom)->parent;
    for (lay_out(flame); !find_box(flame, flame->cursor);)
        climb(flame, 1);
}

static void load(struct screen *screen)
{
    struct flame *flame = screen->state;
    const struct query *query = screen->browser->query;
    flame->tree = screen_create_tree(query, query, false);
    flame->matches = &screen->browser->matches;
    if (strcmp(query->metric->name, METRIC_NAME_WALL) == 0)
        flame->wait_query = query_for_metric(query, METRIC_NAME_WAIT);
    if (flame->wait_query)
        flame->wait_tree = screen_create_tree(flame->wait_query, query, false);
    flame->cursor = follow_path(flame->tree, &flame->cursor_path);
    flame->zoom = follow_path(flame->tree, &flame->zoom_path);
    list_set_count(&screen->list, flame_node(flame, 0)->child_count != 0);
}

static void unload(struct screen *screen)
{
    struct flame *flame = screen->state;
    note_path(flame, flame->cursor, &flame->cursor_path);
    note_path(flame, flame->zoom, &flame->zoom_path);
    call_tree_destroy(flame->tree);
    call_tree_destroy(flame->wait_tree);
    query_destroy(flame->wait_query);
    flame->wait_tree = NULL;
    flame->wait_query = NULL;
}

static void release(struct screen *screen)
{
    struct flame *flame = screen->state;
    flame_graph_deinit(&flame->graph);
    vector_deinit(&flame->cursor_path);
    vector_deinit(&flame->zoom_path);
}

/* Neighbours get different shades, which is all that parts them in colour. */
static int ink_of(const struct flame *flame, const struct flame_box *box, int shade)
{
    if (box->node == flame->cursor)
        return INK_BOX_CURSOR;
    if (box->matched)
        return INK_BOX_MATCH;
    if (box->depth < flame_node(flame, flame->zoom)->depth)
        return INK_BOX_ABOVE;
    return INK_BOX + BOX_SHADES * flame_node(flame, box->node)->kind + shade;
}

/* Where a name does not fit, its last part tells most. */
static struct slice label_of(const struct screen *screen, uint32_t id, int columns)
{
    const struct flame *flame = screen->state;
    const char *name = call_tree_name(flame->tree, id, screen->browser->full_names);
    for (const char *scope;
         !screen->browser->full_names && string_width(name) > columns && (scope = strstr(name, "::"));)
        name = scope + 2;
    return columns > 2 ? slice_from_string(name) : SLICE("");
}

static void draw_box(const struct screen *screen, const struct flame_box *box, int y, int shade)
{
    const struct flame *flame = screen->state;
    int start = (int)box->start, columns = (int)box->width, ink = ink_of(flame, box, shade);
    struct pen pen = {y, start, start + columns};
    pen_text(&pen, ink, ink == INK_BOX_CURSOR ? "▸" : "▏");
    pen_fit(&pen, ink, label_of(screen, box->node, columns - 1), columns, TEXT_CUT_END);
    pen_repeat(&pen, ink, " ", columns);
    if (ink >= INK_BOX && box->part > 0) {
        int blue = (int)lround(columns * fmin((double)box->part / (double)flame_node(flame, box->node)->total, 1));
        ink_recolor(INK_BOX_WAITING + shade, y, start + columns - blue, blue);
    }
}

static void draw_figures(const struct screen *screen, const struct flame_box *cursor, struct pen pen)
{
    const struct flame *flame = screen->state;
    const struct query *query = screen->browser->query;
    const struct call_node *node = flame_node(flame, flame->cursor);
    pen_printf(&pen, STYLE_STRONG, " %s  %s", format_share(node->total, query->total, 1).text,
               format_metric(query->metric, node->total).text);
    if (flame->wait_tree)
        pen_printf(&pen, INK_BLUE, "  %s waiting", format_share(cursor->part, node->total, 0).text);
    if (flame->cursor)
        pen_printf(&pen, STYLE_PLAIN, "  %s of parent",
                   format_share(node->total, flame_node(flame, node->parent)->total, 0).text);
    if (node->function && !flame->tree->upward)
        pen_printf(&pen, STYLE_PLAIN, "  self %s", format_share(node->self, query->total, 1).text);
    if (node->merged_stacks)
        pen_printf(&pen, STYLE_FAINT, "  %u recursive", node->merged_stacks);
    pen_text(&pen, STYLE_FAINT, node->inlined ? "  inlined" : "");
    pen_printf(&pen, STYLE_PLAIN, "  %s", node->thread ? call_tree_name(flame->tree, flame->cursor, true) : "");
}

static void draw(struct screen *screen, struct area area)
{
    struct flame *flame = screen->state;
    screen_explain_emptiness(screen, area);
    if (!screen->list.count)
        return;
    const struct flame_box *cursor = show_cursor(flame);
    draw_figures(screen, cursor, area_take_line(&area));
    struct list *levels = &screen->list;
    levels->cursor = cursor->depth;
    list_set_count(levels, flame->graph.rows);
    /* What the cursor calls matters more than the long way down to it. */
    levels->first = MAX(levels->first, levels->cursor - MIN(levels->cursor, (size_t)MAX(area.height, 0) / 2));
    list_place(levels, area);
    size_t level = SIZE_MAX, shade = 0;
    vector_for_each (box, &flame->graph.boxes) {
        size_t depth = box->depth;
        shade = depth == level ? shade + 1 : depth;
        level = depth;
        if (depth >= levels->first && depth < levels->end)
            draw_box(screen, box, area.top + (int)(depth - levels->first), (int)(shade % BOX_SHADES));
    }
}

static bool press(struct screen *screen, int key)
{
    struct flame *flame = screen->state;
    const struct flame_box *box = show_cursor(flame);
    int page = MAX(screen->list.area.height - 1, 1);
    if (key == PRESSED_DOWN || key == 'j' || key == PRESSED_PAGE_DOWN || key == ' ')
        descend(flame, key == PRESSED_DOWN || key == 'j' ? 1 : page);
    else if (key == PRESSED_UP || key == 'k' || key == PRESSED_PAGE_UP)
        climb(flame, key == PRESSED_PAGE_UP ? page : 1);
    else if (key == PRESSED_END || key == 'G')
        descend(flame, INT32_MAX);
    else if (key == PRESSED_HOME || key == 'g')
        flame->cursor = flame->zoom = 0;
    else if (key == PRESSED_LEFT || key == PRESSED_RIGHT)
        step_aside(flame, box, key == PRESSED_LEFT ? -1 : 1);
    else if (key == PRESSED_ENTER || key == '+')
        flame->zoom = flame->cursor;
    else if (key == '-' || key == PRESSED_BACKSPACE)
        zoom_out(flame, false);
    else if (key == PRESSED_ESCAPE && flame->zoom)
        zoom_out(flame, true);
    else
        return false;
    return true;
}

static struct subject subject(const struct screen *screen)
{
    const struct flame *flame = screen->state;
    return subject_of_node(flame->tree, flame->cursor);
}

static void search(struct screen *screen, int direction)
{
    struct flame *flame = screen->state;
    uint32_t found = screen_find_call(screen, flame->tree, flame->cursor, direction);
    if (found && !direction)
        flame->zoom = 0;
    flame->cursor = found ? found : flame->cursor;
}

const struct screen_type flame_screen = {
    "flame",
    "Flame",
    "Enter zoom  Esc whole  a annotate  / search  m metric  - zoom out  f focus  x drop  i invert",
    sizeof(struct flame),
    .load = load,
    .unload = unload,
    .release = release,
    .draw = draw,
    .press = press,
    .subject = subject,
    .search = search,
};

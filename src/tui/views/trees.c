/* The call tree, and the callers and callees of some functions. */
#include "query/trees/costs.h"
#include "tui/browser.h"
#include "tui/outline.h"
#include "tui/tree_search.h"

#define OPEN_AT_FIRST_SHARE 0.1

enum { WIDE = 120, MODULE_COLUMNS = 22 };

struct trees {
    struct outline outline;
    struct call_tree *trees[2]; /* the whole tree; or the callers and the callees */
    struct function_set functions;
    struct cost cost;
    bool has_started, was_inverted;
};

static void fill_tree(struct view *view)
{
    struct trees *state = view->state;
    outline_add_children(&state->outline, state->trees[0], 0);
}

static void load_tree(struct view *view)
{
    struct trees *state = view->state;
    const struct query *query = view->browser->query;
    const char *sort = view->browser->options->sort;
    if (!state->has_started || state->was_inverted != query->selection.invert) {
        u64_map_clear(&state->outline.choices);
        state->outline.open_share = query->selection.invert ? 0 : OPEN_AT_FIRST_SHARE;
        state->outline.is_placed = false;
        view->list.cursor = 0;
    }
    state->has_started = true;
    state->was_inverted = query->selection.invert;
    state->trees[0] = view_create_tree(query, query, sort && strcmp(sort, "name") == 0);
    outline_load(view, fill_tree);
}

static void fill_calls(struct view *view)
{
    struct trees *state = view->state;
    for (uint32_t side = 0; side < 2 && state->trees[side]->nodes.items[0].child_count; side++) {
        struct call_tree *tree = state->trees[side];
        uint32_t top = tree->nodes.items[0].child_count == 1 ? tree->nodes.items[0].first_child : 0;
        if (outline_add_heading(&state->outline, side + 1, side, tree->nodes.items[top].has_children, true))
            outline_add_children(&state->outline, tree, top);
    }
}

static void load_calls(struct view *view)
{
    struct trees *state = view->state;
    const struct query *query = view->browser->query;
    view_find_functions(view, &state->functions);
    state->cost = query_set_cost(query, &state->functions);
    state->trees[0] = call_tree_create(query, &(struct call_tree_options){CALL_TREE_CALLERS, &state->functions});
    state->trees[1] = call_tree_create(query, &(struct call_tree_options){CALL_TREE_CALLEES, &state->functions});
    /* Chains of single calls tell more than their first link. */
    if (!state->has_started)
        u64_map_insert(&state->outline.choices, 1)->value = view->list.cursor = 1;
    state->has_started = true;
    outline_load(view, fill_calls);
}

static void unload(struct view *view)
{
    struct trees *state = view->state;
    outline_unload(view);
    for (size_t side = 0; side < 2; side++) {
        call_tree_destroy(state->trees[side]);
        state->trees[side] = NULL;
    }
    function_set_deinit(&state->functions);
    state->functions = (struct function_set){0};
}

static void draw_titles(const struct view *view, struct pen pen)
{
    bool is_inverted = view->kind == &tree_screen && view->browser->query->selection.invert;
    pen_right(&pen, INK_COLUMNS, "Total", SHARE_COLUMNS);
    pen.x += VALUE_COLUMNS + (pen.end >= WIDE ? BAR_COLUMNS : 0);
    pen_right(&pen, INK_COLUMNS, "Parent", SHARE_COLUMNS);
    pen_right(&pen, INK_COLUMNS, is_inverted ? "" : "Self", SHARE_COLUMNS);
    pen_text(&pen, INK_COLUMNS, is_inverted ? "   Function, and its callers below" : "   Function");
}

static void draw_row(const struct view *view, const struct outline_row *row, struct pen pen)
{
    const struct query *query = view->browser->query;
    bool is_wide = pen.end >= WIDE;
    if (!row->tree) {
        pen.x = 3 * SHARE_COLUMNS + VALUE_COLUMNS + (is_wide ? BAR_COLUMNS : 0) + 1;
        outline_draw_mark(row, &pen);
        pen_text(&pen, STYLE_STRONG, row->node ? "Calls" : "Called by");
        pen_text(&pen, STYLE_FAINT, row->can_open ? "" : " nothing");
        return;
    }
    const struct call_node *node = &row->tree->nodes.items[row->node];
    pen_share(&pen, node->total, query->total);
    pen_value(&pen, query->metric, node->total);
    if (is_wide)
        pen_bar(&pen, node->total, row->tree->nodes.items[0].total);
    pen_right(&pen, STYLE_FAINT, format_share(node->total, row->tree->nodes.items[node->parent].total, 0).text,
              SHARE_COLUMNS);
    pen_share(&pen, row->tree->upward ? 0 : node->self, query->total);
    struct pen name = {pen.y, pen.x + (view->kind == &calls_screen ? 3 : 1), pen.end - (is_wide ? MODULE_COLUMNS : 0),
                       pen.is_cursor};
    outline_draw_node(view, row, &name);
    pen.x = name.end + 2;
    pen_text(&pen, STYLE_FAINT, query_function_module(query, node->function));
}

static void draw_tree(struct view *view, struct area area)
{
    const struct trees *state = view->state;
    draw_titles(view, area_take_line(&area));
    list_place(&view->list, area);
    for (size_t row = view->list.first; row < view->list.end; row++)
        draw_row(view, &state->outline.rows.items[row], list_pen(&view->list, row));
    view_explain_emptiness(view, area);
}

static void draw_calls(struct view *view, struct area area)
{
    const struct trees *state = view->state;
    view_draw_heading(view, area_take_line(&area), &state->functions, state->cost.total, state->cost.self);
    draw_tree(view, area);
}

static struct subject subject(const struct view *view)
{
    const struct outline_row *row = outline_cursor(view);
    if (row->tree)
        return subject_of_node(row->tree, row->node);
    return (struct subject){true, ((const struct trees *)view->state)->functions.ids.items[0]};
}

static void search_tree(struct view *view, int direction)
{
    struct call_tree *tree = ((struct trees *)view->state)->trees[0];
    uint32_t from = view->list.count ? outline_cursor(view)->node : 0;
    uint32_t found = tree_find_match(tree, &view->browser->matches, from, direction);
    if (found)
        outline_reveal(view, tree, found);
}

static bool row_matches(const struct view *view, size_t row)
{
    const struct outline_row *at = &((const struct trees *)view->state)->outline.rows.items[row];
    return at->tree && function_set_has(&view->browser->matches, at->tree->nodes.items[at->node].function);
}

static void search_calls(struct view *view, int direction)
{
    view_seek(view, direction, row_matches);
}

#define TREE_VIEW                                                                                                      \
    .state_size = sizeof(struct trees), .unload = unload, .release = outline_release, .press = outline_press,          \
    .subject = subject

const struct view_kind tree_screen = {
    "tree",
    "Tree",
    "Enter open  a annotate  f focus  x drop  i invert  / search  E all  C none  r recursion",
    TREE_VIEW,
    .load = load_tree,
    .draw = draw_tree,
    .search = search_tree,
};

const struct view_kind calls_screen = {
    "calls",
    "Calls",
    "Enter open  c step there  a annotate  f focus  E all  / search",
    TREE_VIEW,
    .load = load_calls,
    .draw = draw_calls,
    .search = search_calls,
};

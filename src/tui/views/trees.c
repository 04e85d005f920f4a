/* The call tree, and the callers and callees of some functions. */
#include "views/trees.h"
#include "query/trees/costs.h"
#include "tui/browser.h"
#include "tui/outline.h"
#include "tui/tree_search.h"

#define OPEN_AT_FIRST_SHARE 0.1

struct trees {
    struct outline outline;
    struct call_tree *trees[2]; /* the whole tree; or the callers and the callees */
    struct function_set functions;
    struct cost cost;
    bool has_started, was_inverted;
};

static void load(struct view *view, bool is_upward, void (*fill)(struct view *view))
{
    struct view_table columns = call_rows_empty(&view->report, is_upward);
    grid_init(&((struct outline *)view->state)->grid, &columns);
    outline_load(view, fill);
}

static void fill_tree(struct view *view)
{
    struct trees *state = view->state;
    outline_add_children(&state->outline, state->trees[0], 0);
}

static void load_tree(struct view *view)
{
    struct trees *state = view->state;
    const struct query *query = view->browser->query;
    if (!state->has_started || state->was_inverted != query->selection.invert) {
        u64_map_clear(&state->outline.choices);
        state->outline.open_share = query->selection.invert ? 0 : OPEN_AT_FIRST_SHARE;
        state->outline.is_placed = false;
        view->list.cursor = 0;
    }
    state->has_started = true;
    state->was_inverted = query->selection.invert;
    state->trees[0] = view_create_tree(query, query, view->sort && strcmp(view->sort, "name") == 0);
    load(view, query->selection.invert, fill_tree);
}

static void fill_calls(struct view *view)
{
    struct trees *state = view->state;
    for (uint32_t side = 0; side < 2 && state->trees[side]->nodes.items[0].child_count; side++) {
        struct call_tree *tree = state->trees[side];
        uint32_t top = tree->nodes.items[0].child_count == 1 ? tree->nodes.items[0].first_child : 0;
        struct outline_row heading = {side + 1, .row.heading = side ? "Calls" : "Called by", .parent = OUTLINE_NO_ROW,
                                      .can_open = tree->nodes.items[top].has_children, .is_open = true};
        if (outline_add_heading(&state->outline, heading))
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
    load(view, false, fill_calls);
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

static void draw_tree(struct view *view, struct area area)
{
    outline_draw(view, area, 0);
}

static void draw_calls(struct view *view, struct area area)
{
    const struct trees *state = view->state;
    view_draw_heading(view, area_take_line(&area), &state->functions, state->cost.total, state->cost.self);
    outline_draw(view, area, 2);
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

static bool is_match(const struct view *view, size_t row)
{
    const struct outline_row *at = &((const struct trees *)view->state)->outline.rows.items[row];
    return at->tree && function_set_has(&view->browser->matches, at->tree->nodes.items[at->node].function);
}

static void search_calls(struct view *view, int direction)
{
    view_seek(view, direction, is_match);
}

#define TREE_VIEW                                                                                                      \
    .state_size = sizeof(struct trees), .unload = unload, .release = outline_release, .press = outline_press,          \
    .subject = subject

const struct view_kind tree_screen = {
    "tree",
    .hints = "Enter open  a annotate  f focus  x drop  i invert  / search  E all  C none  r recursion",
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

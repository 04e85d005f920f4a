/* The call tree, and the callers and callees of some functions. */
#include "views/trees.h"
#include "query/trees/costs.h"
#include "tui/browser.h"
#include "tui/outline.h"

#define OPEN_AT_FIRST_SHARE 0.1

struct trees {
    struct outline outline;
    struct call_tree *trees[2]; /* the whole tree; or the callers and the callees */
    struct function_set functions;
    struct cost cost;
    bool has_started, was_inverted;
};

static void load(struct screen *screen, bool is_upward, void (*fill)(struct screen *screen))
{
    struct view_table columns = call_rows_empty(&screen->report, is_upward);
    grid_init(&((struct outline *)screen->state)->grid, &columns);
    outline_load(screen, fill);
}

static void fill_tree(struct screen *screen)
{
    struct trees *state = screen->state;
    outline_add_children(&state->outline, state->trees[0], 0);
}

static void load_tree(struct screen *screen)
{
    struct trees *state = screen->state;
    const struct query *query = screen->browser->query;
    if (!state->has_started || state->was_inverted != query->selection.invert) {
        u64_map_clear(&state->outline.choices);
        state->outline.open_share = query->selection.invert ? 0 : OPEN_AT_FIRST_SHARE;
        state->outline.is_placed = false;
        screen->list.cursor = 0;
    }
    state->has_started = true;
    state->was_inverted = query->selection.invert;
    state->trees[0] = screen_create_tree(query, query, screen->sort && strcmp(screen->sort, "name") == 0);
    load(screen, query->selection.invert, fill_tree);
}

static void fill_calls(struct screen *screen)
{
    struct trees *state = screen->state;
    for (uint32_t side = 0; side < 2 && state->trees[side]->nodes.items[0].child_count; side++) {
        struct call_tree *tree = state->trees[side];
        uint32_t top = tree->nodes.items[0].child_count == 1 ? tree->nodes.items[0].first_child : 0;
        struct outline_row heading = {side + 1, .row.heading = side ? "Calls" : "Called by", .parent = OUTLINE_NO_ROW,
                                      .can_open = tree->nodes.items[top].has_children, .is_open = true};
        if (outline_add_heading(&state->outline, heading))
            outline_add_children(&state->outline, tree, top);
    }
}

static void load_calls(struct screen *screen)
{
    struct trees *state = screen->state;
    const struct query *query = screen->browser->query;
    screen_find_functions(screen, &state->functions);
    state->cost = query_set_cost(query, &state->functions);
    state->trees[0] = call_tree_create(query, &(struct call_tree_options){CALL_TREE_CALLERS, &state->functions});
    state->trees[1] = call_tree_create(query, &(struct call_tree_options){CALL_TREE_CALLEES, &state->functions});
    /* Chains of single calls tell more than their first link. */
    if (!state->has_started)
        u64_map_insert(&state->outline.choices, 1)->value = screen->list.cursor = 1;
    state->has_started = true;
    load(screen, false, fill_calls);
}

static void unload(struct screen *screen)
{
    struct trees *state = screen->state;
    outline_unload(screen);
    for (size_t side = 0; side < 2; side++) {
        call_tree_destroy(state->trees[side]);
        state->trees[side] = NULL;
    }
    function_set_deinit(&state->functions);
}

static void draw_calls(struct screen *screen, struct area area)
{
    const struct trees *state = screen->state;
    screen_draw_heading(screen, area_take_line(&area), &state->functions, state->cost.total, state->cost.self);
    outline_draw(screen, area);
}

static struct subject subject(const struct screen *screen)
{
    if (outline_cursor(screen)->tree)
        return outline_subject(screen);
    return (struct subject){((const struct trees *)screen->state)->functions.ids.items[0]};
}

static void search_tree(struct screen *screen, int direction)
{
    struct call_tree *tree = ((struct trees *)screen->state)->trees[0];
    uint32_t from = screen->list.count ? outline_cursor(screen)->node : 0;
    uint32_t found = screen_find_call(screen, tree, from, direction);
    if (found)
        outline_reveal(screen, tree, found);
}

static bool is_match(const struct screen *screen, size_t row)
{
    const struct outline_row *at = &((const struct trees *)screen->state)->outline.rows.items[row];
    return at->tree && function_set_has(&screen->browser->matches, at->tree->nodes.items[at->node].function);
}

#define TREE_VIEW                                                                                                      \
    .state_size = sizeof(struct trees), .unload = unload, .release = outline_release, .press = outline_press,          \
    .subject = subject

const struct screen_type tree_screen = {
    "tree",
    .hints = "Enter open  a annotate  f focus  x drop  i invert  / search  E all  C none  r recursion",
    TREE_VIEW,
    .load = load_tree,
    .draw = outline_draw,
    .search = search_tree,
};

const struct screen_type calls_screen = {
    .hints = "Enter open  c step there  a annotate  f focus  E all  / search",
    TREE_VIEW,
    .load = load_calls,
    .draw = draw_calls,
    .is_match = is_match,
};

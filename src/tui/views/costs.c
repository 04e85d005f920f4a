/* The tables of cost: functions, whose callers open below them, lines and modules. */
#include "query/trees/costs.h"
#include "tui/commands.h"
#include "tui/outline.h"
#include "tui/prompt.h"

enum { WIDE = 110, VERY_WIDE = 140, WIDEST = 180, SAMPLES_COLUMNS = 10 };

static const char *const order_names[COST_ORDER_COUNT + 1] = {"self", "total", "samples", "name", "module"};

struct costs {
    struct outline outline;
    cost_table table;
    struct u64_map callers; /* trees, by function */
    size_t turns;           /* of the sort key, from the one that the command line gave */
    int64_t largest;
    int module_columns;
};

static enum cost_order current_order(const struct view *view)
{
    size_t first = view_first_order(view, order_names);
    return (enum cost_order)((first + ((const struct costs *)view->state)->turns) % COST_ORDER_COUNT);
}

static const char *module_of(const struct view *view, const struct cost *cost)
{
    const struct profile *profile = view->browser->profile;
    return view->kind == &modules_screen ? profile_text(profile, profile->modules.items[cost->module].name)
                                         : query_function_module(view->browser->query, cost->function);
}

static bool passes_filter(const struct view *view, const struct cost *cost)
{
    const struct browser *browser = view->browser;
    if (!browser->search.size)
        return true;
    if (view->kind == &modules_screen)
        return view_text_matches(view, module_of(view, cost));
    return function_set_has(&browser->matches, cost->function) ||
           (view->kind == &lines_screen && view_text_matches(view, profile_text(browser->profile, cost->file)));
}

static void add_callers(struct view *view, function_id function)
{
    struct costs *costs = view->state;
    struct u64_entry *entry = u64_map_insert(&costs->callers, function);
    if (!entry->pointer) {
        CLEANUP(function_set_deinit) struct function_set set = {0};
        function_set_add(&set, view->browser->query, function);
        entry->pointer = call_tree_create(view->browser->query, &(struct call_tree_options){CALL_TREE_CALLERS, &set});
    }
    struct call_tree *tree = entry->pointer;
    if (tree->nodes.items[0].child_count)
        outline_add_children(&costs->outline, tree, tree->nodes.items[0].first_child);
}

static void fill(struct view *view)
{
    struct costs *costs = view->state;
    for (uint32_t i = 0; i < costs->table.count; i++) {
        const struct cost *cost = &costs->table.items[i];
        if (!passes_filter(view, cost))
            continue;
        const char *module = module_of(view, cost);
        uint64_t key = view->kind == &modules_screen
                           ? hash_bytes(module, strlen(module))
                           : function_key(view->browser->profile, cost->function) + cost->line +
                                 ((uint64_t)(view->kind == &lines_screen ? cost->file : 0) << 32);
        if (outline_add_heading(&costs->outline, key, i, view->kind == &functions_screen && cost->function, false))
            add_callers(view, cost->function);
    }
}

static void load(struct view *view)
{
    struct costs *costs = view->state;
    const struct query *query = view->browser->query;
    if (view->kind == &functions_screen)
        query_function_costs(query, &costs->table);
    else if (view->kind == &lines_screen)
        query_line_costs(query, NULL, &costs->table);
    else
        query_module_costs(query, &costs->table);
    cost_table_sort(&costs->table, query, current_order(view));
    costs->largest = costs->module_columns = 0;
    vector_for_each (cost, &costs->table) {
        costs->largest = MAX(costs->largest, cost->self);
        costs->module_columns = MAX(costs->module_columns, (int)strlen(module_of(view, cost)));
    }
    outline_load(view, fill);
}

static void unload(struct view *view)
{
    struct costs *costs = view->state;
    outline_unload(view);
    u64_map_for_each (entry, &costs->callers)
        call_tree_destroy(entry->pointer);
    u64_map_deinit(&costs->callers);
    costs->callers = (struct u64_map){0};
    vector_deinit(&costs->table);
}

/* With the gap before it; 0 if there is no such column. */
static int module_columns(const struct view *view, const struct pen *pen)
{
    int widest = ((const struct costs *)view->state)->module_columns;
    return widest && view->kind == &functions_screen && pen->end >= 60 ? MAX(MIN(widest, MIN(pen->end / 7, 22)), 6) + 2
                                                                       : 0;
}

static int place_columns(const struct view *view, const struct pen *pen)
{
    if (view->kind == &lines_screen)
        return MIN(pen->end / 4 + 2, 36);
    return view->kind == &functions_screen && pen->end >= WIDEST ? 26 : 0;
}

static void draw_titles(const struct view *view, struct pen pen)
{
    enum cost_order order = current_order(view);
    int module = module_columns(view, &pen), place = place_columns(view, &pen);
    pen_right(&pen, INK_COLUMNS, order == COST_BY_SELF ? "▾Self" : "Self", SHARE_COLUMNS);
    pen.x += VALUE_COLUMNS + (pen.end >= WIDE ? BAR_COLUMNS : 0);
    pen_right(&pen, INK_COLUMNS, order == COST_BY_TOTAL ? "▾Total" : "Total", SHARE_COLUMNS);
    pen.x += pen.end >= WIDE ? VALUE_COLUMNS : 0;
    if (pen.end >= VERY_WIDE)
        pen_right(&pen, INK_COLUMNS, "Samples", SAMPLES_COLUMNS);
    pen.x++;
    pen_cell(&pen, INK_COLUMNS, view->kind == &modules_screen ? "  Module" : "  Function",
             pen_room(&pen) - module - place, TEXT_CUT_END);
    pen_cell(&pen, INK_COLUMNS, "  Module", module, TEXT_CUT_END);
    pen_cell(&pen, INK_COLUMNS, "  Source", place, TEXT_CUT_END);
}

static void draw_numbers(const struct view *view, const struct cost *cost, struct pen *pen)
{
    const struct query *query = view->browser->query;
    pen_share(pen, cost->self, query->total);
    pen_value(pen, query->metric, cost->self);
    if (pen->end >= WIDE)
        pen_bar(pen, cost->self, ((const struct costs *)view->state)->largest);
    pen_share(pen, cost->total, query->total);
    if (pen->end >= WIDE)
        pen_value(pen, query->metric, cost->total);
    if (pen->end >= VERY_WIDE)
        pen_right(pen, STYLE_FAINT, cost->self_samples ? format_count(cost->self_samples).text : "", SAMPLES_COLUMNS);
    pen->x++;
}

static void draw_row(const struct view *view, const struct outline_row *row, struct pen pen)
{
    const struct costs *costs = view->state;
    const struct call_node *node = row->tree ? &row->tree->nodes.items[row->node] : NULL;
    struct cost cost =
        node ? (struct cost){.total = node->total, .function = node->function} : costs->table.items[row->node];
    int module = module_columns(view, &pen), place = place_columns(view, &pen);
    draw_numbers(view, &cost, &pen);
    struct pen name = {pen.y, pen.x + (node ? 2 : 0), pen.end - module - place, pen.is_cursor};
    if (node) {
        outline_draw_node(view, row, &name);
    } else {
        outline_draw_mark(row, &name);
        if (view->kind == &modules_screen)
            pen_text(&name, STYLE_PLAIN, *module_of(view, &cost) ? module_of(view, &cost) : "[no module]");
        else
            view_draw_function(view, &name, cost.function, cost.inlined, pen_room(&name));
    }
    pen.x = name.end + 2;
    pen_fit(&pen, STYLE_FAINT, slice_from_string(module_of(view, &cost)), module - 2, TEXT_CUT_END);
    pen.x = pen.end - place + 2;
    pen_place(&pen, view->browser->profile, cost.file, cost.line);
}

static void draw(struct view *view, struct area area)
{
    const struct costs *costs = view->state;
    draw_titles(view, area_take_line(&area));
    list_place(&view->list, area);
    for (size_t row = view->list.first; row < view->list.end; row++)
        draw_row(view, &costs->outline.rows.items[row], list_pen(&view->list, row));
    view_explain_emptiness(view, area);
}

static struct subject subject(const struct view *view)
{
    const struct outline_row *row = outline_cursor(view);
    if (row->tree)
        return subject_of_node(row->tree, row->node);
    const struct cost *cost = &((const struct costs *)view->state)->table.items[row->node];
    bool is_line = view->kind == &lines_screen;
    return (struct subject){cost->function != 0, cost->function, is_line ? cost->file : 0, is_line ? cost->line : 0,
                            .module = module_of(view, cost)};
}

static void choose_module(struct view *view)
{
    AUTO_FREE char *glob = glob_for_name(subject(view).module);
    if (browser_select_only(view->browser, "module", glob))
        browser_show_tab(view->browser, &functions_screen);
}

static bool press(struct view *view, int key)
{
    bool enters = view->list.count && (key == PRESSED_ENTER || key == PRESSED_RIGHT);
    if (key == 's') {
        ((struct costs *)view->state)->turns++;
        view->list.cursor = 0;
        unload(view);
        load(view);
        browser_say(view->browser, "Sorted by %s.", order_names[current_order(view)]);
    } else if (enters && view->kind == &modules_screen) {
        choose_module(view);
    } else if (enters && view->kind == &lines_screen) {
        browser_press(view->browser, 'a');
    } else if (enters && key == PRESSED_RIGHT && !outline_cursor(view)->tree) {
        commands_open_function_menu(view->browser);
    } else {
        return outline_press(view, key);
    }
    return true;
}

static void search(struct view *view, int direction)
{
    if (direction) {
        list_move(&view->list, direction > 0 ? PRESSED_DOWN : PRESSED_UP);
        return;
    }
    if (view->browser->search.size)
        view->list.cursor = 0;
    outline_refill(view);
}

#define COST_VIEW                                                                                                      \
    .state_size = sizeof(struct costs), .load = load, .unload = unload, .release = outline_release, .draw = draw,      \
    .press = press, .subject = subject, .search = search

const struct view_kind functions_screen = {
    "functions", "Functions", "Enter callers  a annotate  / filter  → menu  s sort  c calls  t thread  m metric",
    COST_VIEW};
const struct view_kind lines_screen = {"lines", "Lines", "Enter annotate  / filter  s sort  c calls  t thread",
                                       COST_VIEW};
const struct view_kind modules_screen = {"modules", "Modules", "Enter select  / filter  s sort", COST_VIEW};

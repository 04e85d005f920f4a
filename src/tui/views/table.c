#include "tui/views/table.h"

#include "tui/commands.h"

static void add_callers(struct view *view, function_id function)
{
    struct table_screen *screen = view->state;
    struct u64_entry *entry = u64_map_insert(&screen->callers, function);
    if (!entry->pointer) {
        CLEANUP(function_set_deinit) struct function_set set = {0};
        function_set_add(&set, view->browser->query, function);
        entry->pointer = call_tree_create(view->browser->query, &(struct call_tree_options){CALL_TREE_CALLERS, &set});
    }
    struct call_tree *tree = entry->pointer;
    if (tree->nodes.items[0].child_count)
        outline_add_children(&screen->outline, tree, tree->nodes.items[0].first_child);
}

/* NOLINTNEXTLINE(misc-no-recursion): tables nest only as deep as their types */
static void add_row(struct view *view, struct outline_row added)
{
    struct outline *outline = view->state;
    uint32_t index = (uint32_t)outline->rows.count;
    function_id function = view->kind == &functions_screen ? row_subject(added.row).function : 0;
    added.can_open = function || row_children(added.row, NULL);
    added.is_open |= !function && outline->open_share;
    if (!outline_add_heading(outline, added))
        return;
    if (function)
        add_callers(view, function);
    CLEANUP(vector_deinit) row_refs children = {0};
    row_children(added.row, &children);
    for (size_t i = 0; i < children.count; i++)
        add_row(view, (struct outline_row){hash_combine(added.key, i), .row = children.items[i], .parent = index,
                                           .indent = added.indent + 2});
}

static void add_table(struct view *view, const struct table_type *type, bool is_alert)
{
    const struct view_table *table = report_table(&view->report, type);
    struct buffer *search = &view->browser->search;
    for (size_t i = 0; i < table->count; i++) {
        struct row_ref row = {table, i};
        if (is_alert || !search->size || row_matches(row, buffer_string(search), &view->browser->matches))
            add_row(view, (struct outline_row){row_key(row), .row = row, .parent = OUTLINE_NO_ROW,
                                               .is_open = is_alert || (!i && type->opens_first)});
    }
}

static void fill(struct view *view)
{
    if (view->type->alerts)
        add_table(view, view->type->alerts, true);
    add_table(view, view->type->main, false);
}

void table_screen_load(struct view *view)
{
    grid_init(&((struct outline *)view->state)->grid, report_table(&view->report, view->type->main));
    outline_load(view, fill);
}

void table_screen_unload(struct view *view)
{
    struct table_screen *screen = view->state;
    outline_unload(view);
    u64_map_for_each (entry, &screen->callers)
        call_tree_destroy(entry->pointer);
    u64_map_deinit(&screen->callers);
    screen->callers = (struct u64_map){0};
}

void table_screen_draw(struct view *view, struct area area)
{
    const char *remark = ((struct outline *)view->state)->grid.top.remark;
    if (remark && view->list.count && area.height > 2) {
        struct pen pen = pen_at(area.top + --area.height, false);
        pen_printf(&pen, STYLE_FAINT, " %s", remark);
    }
    outline_draw(view, area, 2);
}

bool table_screen_press(struct view *view, int key)
{
    if (!view->list.count || (key != PRESSED_ENTER && key != PRESSED_RIGHT))
        return outline_press(view, key);
    const struct outline_row *row = outline_cursor(view);
    if (view->kind == &functions_screen && key == PRESSED_RIGHT && !row->tree)
        commands_open_function_menu(view->browser);
    else if (row->can_open || row->tree)
        outline_press(view, key);
    else if (row_subject(row->row).function)
        browser_press(view->browser, 'a');
    else if (row->parent == OUTLINE_NO_ROW)
        view_narrow(view, view->type->main, row->row);
    return true;
}

void table_screen_search(struct view *view, int direction)
{
    if (direction) {
        list_move(&view->list, direction > 0 ? PRESSED_DOWN : PRESSED_UP);
        return;
    }
    if (view->browser->search.size)
        view->list.cursor = 0;
    outline_refill(view);
}

#define TABLE_SCREEN                                                                                                   \
    .state_size = sizeof(struct table_screen), .load = table_screen_load, .unload = table_screen_unload,               \
    .release = outline_release, .draw = table_screen_draw, .press = table_screen_press, .subject = outline_subject,    \
    .search = table_screen_search

const struct view_kind table_screen = {.hints = "Enter open  / filter  s sort  a annotate  c calls  t thread  V views",
                                       TABLE_SCREEN};
const struct view_kind functions_screen = {
    "functions", .hints = "Enter callers  a annotate  / filter  → menu  s sort  c calls  t thread  m metric",
    TABLE_SCREEN};

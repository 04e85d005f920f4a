#include "tui/screens/table.h"

#include "tui/commands.h"

static void add_callers(struct screen *screen, function_id function)
{
    struct table_screen *table = screen->state;
    struct u64_entry *entry = u64_map_insert(&table->callers, function);
    if (!entry->pointer) {
        CLEANUP(function_set_deinit) struct function_set set = {0};
        function_set_add(&set, screen->browser->query, function);
        entry->pointer = call_tree_create(screen->browser->query, &(struct call_tree_options){CALL_TREE_CALLERS, &set});
    }
    struct call_tree *tree = entry->pointer;
    if (tree->nodes.items[0].child_count)
        outline_add_children(&table->outline, tree, tree->nodes.items[0].first_child);
}

/* NOLINTNEXTLINE(misc-no-recursion): tables nest only as deep as their types */
static void add_row(struct screen *screen, struct outline_row added)
{
    struct outline *outline = screen->state;
    uint32_t index = (uint32_t)outline->rows.count;
    function_id function = screen->type == &functions_screen ? row_subject(added.row).function : 0;
    added.can_open = function || row_children(added.row, NULL);
    added.is_open |= !function && outline->open_share;
    if (!outline_add_heading(outline, added))
        return;
    if (function)
        add_callers(screen, function);
    CLEANUP(vector_deinit) row_refs children = {0};
    row_children(added.row, &children);
    for (size_t i = 0; i < children.count; i++)
        add_row(screen, (struct outline_row){hash_combine(added.key, i), .row = children.items[i], .parent = index,
                                             .indent = added.indent + 2});
}

static void add_table(struct screen *screen, const struct table_type *type, bool is_alert)
{
    const struct view_table *table = report_table(&screen->report, type);
    struct buffer *search = &screen->browser->search;
    for (size_t i = 0; i < table->count; i++) {
        struct row_ref row = {table, i};
        if (is_alert || !search->size || row_matches(row, buffer_string(search), &screen->browser->matches))
            add_row(screen, (struct outline_row){row_key(row), .row = row, .parent = OUTLINE_NO_ROW,
                                                 .is_open = is_alert || (!i && type->opens_first)});
    }
}

static void fill(struct screen *screen)
{
    if (screen->view->alerts)
        add_table(screen, screen->view->alerts, true);
    add_table(screen, screen->view->main, false);
}

void table_screen_load(struct screen *screen)
{
    grid_init(&((struct outline *)screen->state)->grid, report_table(&screen->report, screen->view->main));
    outline_load(screen, fill);
}

void table_screen_unload(struct screen *screen)
{
    struct table_screen *table = screen->state;
    outline_unload(screen);
    u64_map_for_each (entry, &table->callers)
        call_tree_destroy(entry->pointer);
    u64_map_deinit(&table->callers);
}

void table_screen_draw(struct screen *screen, struct area area)
{
    const char *remark = ((struct outline *)screen->state)->grid.top.remark;
    if (remark && screen->list.count && area.height > 2) {
        struct pen pen = pen_at(area.top + --area.height, false);
        pen_printf(&pen, STYLE_FAINT, " %s", remark);
    }
    outline_draw(screen, area);
}

static bool press(struct screen *screen, int key)
{
    if (!screen->list.count || (key != PRESSED_ENTER && key != PRESSED_RIGHT))
        return outline_press(screen, key);
    const struct outline_row *row = outline_cursor(screen);
    if (screen->type == &functions_screen && key == PRESSED_RIGHT && !row->tree)
        commands_open_function_menu(screen->browser);
    else if (row->can_open || row->tree)
        outline_press(screen, key);
    else if (row_subject(row->row).function)
        browser_press(screen->browser, 'a');
    else if (row->parent == OUTLINE_NO_ROW)
        screen_narrow(screen, screen->view->main, row->row);
    return true;
}

void table_screen_search(struct screen *screen, int direction)
{
    if (direction) {
        list_move(&screen->list, direction > 0 ? PRESSED_DOWN : PRESSED_UP);
        return;
    }
    if (screen->browser->search.size)
        screen->list.cursor = 0;
    outline_refill(screen);
}

#define TABLE_SCREEN                                                                                                   \
    .state_size = sizeof(struct table_screen), .load = table_screen_load, .unload = table_screen_unload,               \
    .release = outline_release, .draw = table_screen_draw, .press = press, .subject = outline_subject,                 \
    .search = table_screen_search

const struct screen_type table_screen = {
    .hints = "Enter open  / filter  s sort  a annotate  c calls  t thread  V views", TABLE_SCREEN};
const struct screen_type functions_screen = {
    "functions", .hints = "Enter callers  a annotate  / filter  → menu  s sort  c calls  t thread  m metric",
    TABLE_SCREEN};

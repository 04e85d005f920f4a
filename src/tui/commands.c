#include "tui/commands.h"

#include "profile/wait.h"
#include "query/select/command_line.h"
#include "tui/prompt.h"
#include "views/threads.h"

static void open_page(struct browser *browser, const struct key_command *command)
{
    struct subject subject = browser_subject(browser);
    const struct view_type *type = browser_screen(browser)->view;
    /* A line that waits or allocates may have no CPU time to show. */
    if (type && type->metric && strcmp(browser->query->metric->name, type->metric) != 0)
        browser_select_only(browser, "metric", type->metric);
    browser_open_function(browser, command->key == 'a' ? &annotation_screen : &calls_screen, subject.function,
                          subject.line);
}

static void transform(struct browser *browser, const struct key_command *command)
{
    struct subject subject = browser_subject(browser);
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    if (!subject.tree || !call_tree_append_path(subject.tree, subject.node, &pattern))
        query_append_pattern(browser->query, subject.function, &pattern);
    struct selection selection = browser_copy_selection(browser);
    selection_add_transform(&selection, (enum transform_kind)command->tag, buffer_string(&pattern));
    browser_select(browser, selection);
}

static void toggle_module(struct browser *browser, UNUSED const struct key_command *command)
{
    const char *module = query_function_module(browser->query, browser_subject(browser).function);
    const char *glob = report_glob(&browser_screen(browser)->report, module);
    const owned_strings *modules = &browser->query->selection.modules;
    browser_select_only(browser, "module", modules->count && strcmp(modules->items[0], glob) == 0 ? NULL : glob);
}

static void toggle_flag(struct browser *browser, const struct key_command *command)
{
    bool is_set = *(const bool *)((const char *)&browser->query->selection + command->tag);
    browser_select_only(browser, command->option, is_set ? NULL : "");
}

static void choose_thread(struct browser *browser, const struct menu_item *item)
{
    browser_select_only(browser, "thread", item->value);
}

static void add_thread_item(struct menu *menu, struct report *report, const struct thread_cost *cost, int indent)
{
    const struct query *query = report->query;
    menu_add(menu, (struct menu_item){report_printf(report, cost->thread_count > 1 ? "%*s%s (%u threads)" : "%*s%s",
                                                    indent, "", cost->name, cost->thread_count),
                                      report_printf(report, "%s %6s", format_metric(query->metric, cost->total).text,
                                                    format_share(cost->total, query->total, 1).text),
                                      cost->thread_count > 1 ? cost->name : report_glob(report, cost->name)});
}

static void offer_threads(struct browser *browser, UNUSED const struct key_command *command)
{
    CLEANUP(selection_deinit) struct selection selection = browser_copy_selection(browser);
    owned_strings_clear(&selection.threads);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    if (browser_complain(browser, query_create(browser->engine, &selection, &query)))
        return;
    CLEANUP(report_deinit) struct report report = {query};
    menu_open(&browser->menu, "Thread", choose_thread);
    menu_add(&browser->menu, (struct menu_item){"All threads"});
    for_each_row (struct thread_cost, pool, report_table(&report, &pools_table)) {
        if (*pool->name)
            add_thread_item(&browser->menu, &report, pool, 0);
        if (pool->thread_count == 1)
            continue;
        for_each_row (struct thread_cost, thread, report_table(&report, &threads_table))
            if (thread->group == pool->group && strcmp(thread->name, pool->name) != 0)
                add_thread_item(&browser->menu, &report, thread, 2);
    }
}

static void choose_metric(struct browser *browser, const struct menu_item *item)
{
    browser_select_only(browser, "metric", item->value);
}

static void offer_metrics(struct browser *browser, UNUSED const struct key_command *command)
{
    size_t count;
    const struct query_metric *metrics = query_engine_metrics(browser->engine, &count);
    menu_open(&browser->menu, "Metric", choose_metric);
    for (const struct query_metric *metric = metrics; metric < metrics + count; metric++) {
        if (strcmp(metric->name, browser->query->metric->name) == 0)
            browser->menu.list.cursor = browser->menu.items.count;
        menu_add(&browser->menu,
                 (struct menu_item){metric->name, format_metric(metric, metric->total).text, metric->name});
    }
}

static void choose_command(struct browser *browser, const struct menu_item *item)
{
    browser_press(browser, item->key);
}

void commands_open_function_menu(struct browser *browser)
{
    struct subject subject = browser_subject(browser);
    if (!subject.function)
        return;
    menu_open(&browser->menu, query_function_short_name(browser->query, subject.function), choose_command);
    for (const struct key_command *command = key_commands; command->key; command++)
        if (command->needs_function)
            menu_add(&browser->menu, (struct menu_item){command->help, .key = command->key});
}

static void toggle_idle(struct browser *browser, UNUSED const struct key_command *command)
{
    struct selection selection = browser_copy_selection(browser);
    size_t kept = 0, count = selection.labels.count;
    vector_for_each (label, &selection.labels) {
        if (strcmp(*label, LABEL_IDLE "=no") == 0)
            memory_free(*label);
        else
            selection.labels.items[kept++] = *label;
    }
    selection.labels.count = kept;
    if (kept == count)
        vector_push(&selection.labels, memory_copy_string(LABEL_IDLE "=no"));
    browser_select(browser, selection);
}

static void travel(struct browser *browser, const struct key_command *command)
{
    browser_travel(browser, command->tag);
}

static void ask(struct browser *browser, const struct key_command *command)
{
    browser->prompt = (enum prompt)command->tag;
    browser->typed.size = 0;
}

static void find_next(struct browser *browser, const struct key_command *command)
{
    if (browser->search.size)
        screen_search(browser_screen(browser), command->tag);
}

static void step_tab(struct browser *browser, const struct key_command *command)
{
    size_t count = browser->tabs.count, tab = browser->tab;
    do
        tab = (tab + (command->tag > 0 ? 1 : count - 1)) % count;
    while (!browser->tabs.items[tab]->is_offered);
    browser_show_tab(browser, screen_name(browser->tabs.items[tab]));
}

static void choose_view(struct browser *browser, const struct menu_item *item)
{
    browser_show_tab(browser, item->value);
}

static void offer_views(struct browser *browser, UNUSED const struct key_command *command)
{
    menu_open(&browser->menu, "View", choose_view);
    vector_for_each (tab, &browser->tabs)
        if ((*tab)->is_offered)
            menu_add(&browser->menu, (struct menu_item){screen_title(*tab), .value = screen_name(*tab)});
}

static void sort_by_next_key(struct browser *browser, UNUSED const struct key_command *command)
{
    struct screen *screen = browser_screen(browser);
    const char *const *keys = screen->view ? screen->view->main->sort_keys : NULL;
    if (!keys)
        return;
    size_t next = 1;
    for (size_t key = 0; screen->sort && keys[key]; key++)
        next = strcmp(keys[key], screen->sort) == 0 ? key + 1 : next;
    screen->sort = keys[next] ?: keys[0];
    screen->list.cursor = 0;
    screen_unload(screen);
    browser_say(browser, "Sorted by %s.", screen->sort);
}

static void toggle_names(struct browser *browser, UNUSED const struct key_command *command)
{
    browser->full_names = !browser->full_names;
}

static void show_help(struct browser *browser, UNUSED const struct key_command *command)
{
    if (browser_screen(browser)->type == &help_screen)
        browser_close_page(browser);
    else
        browser_open_page(browser, &help_screen);
}

static void go_back(struct browser *browser, const struct key_command *command)
{
    if (browser->pages.count) {
        browser_close_page(browser);
    } else if (command->key == 'q') {
        browser->has_quit = true;
    } else if (browser->search.size) {
        browser->search.size = 0;
        browser_update_search(browser);
    } else if (browser->step) {
        browser_travel(browser, -1);
    }
}

static void quit_with_command(struct browser *browser, UNUSED const struct key_command *command)
{
    struct buffer text = {0};
    const struct view_type *type = browser->tabs.items[browser->tab]->view;
    AUTO_FREE char *words = string_printf("report --view %s", type ? type->name : tree_screen.name);
    command_line_append(&text, words, report_files(&browser_screen(browser)->report), &browser->query->selection);
    browser->parting_text = buffer_take_string(&text);
    browser->has_quit = true;
}

static void repaint(struct browser *browser, UNUSED const struct key_command *command)
{
    browser->wants_repaint = true;
}

#define FLAG(field, option) toggle_flag, offsetof(struct selection, field), option

const struct key_command key_commands[] = {
    {'a', "Annotate its source or asm", open_page, .needs_function = true, .section = "The function under the cursor"},
    {'c', "Show its callers and callees", open_page, .needs_function = true},
    {'f', "Focus: make it the root", transform, TRANSFORM_FOCUS_SUBTREE, .needs_function = true},
    {'F', "Keep only stacks through it", transform, TRANSFORM_FOCUS_CALL, .needs_function = true},
    {'x', "Drop the stacks through it", transform, TRANSFORM_EXCLUDE_SUBTREE, .needs_function = true},
    {'X', "Merge it into its caller", transform, TRANSFORM_EXCLUDE_CALL, .needs_function = true},
    {'d', "Keep only its module's stacks", toggle_module, .needs_function = true},
    {'t', "Choose a thread or a pool", offer_threads, .section = "Selecting and reshaping"},
    {'m', "Choose a metric: cpu, wall...", offer_metrics},
    {'W', "Hide idle waits", toggle_idle},
    {'i', "Invert: leaves become roots", FLAG(invert, "invert")},
    {'r', "Collapse recursion", FLAG(collapse_recursion, "collapse-recursion")},
    {'l', "Charge libraries to callers", FLAG(hide_library, "hide-library")},
    {'I', "Hide inlined calls", FLAG(no_inline, "no-inline")},
    {'T', "Merge templates", FLAG(merge_templates, "merge-templates")},
    {'M', "Merge threads", FLAG(merge_threads, "merge-threads")},
    {':', "Type options: --time 1s-2s", ask, PROMPT_OPTIONS},
    {'u', "Undo", travel, -1},
    {'U', "Redo", travel, 1},
    {'/', "Search, or filter a table", ask, PROMPT_SEARCH, .section = "Anywhere"},
    {'n', "Next match; N the previous", find_next, 1},
    {'v', "Full names, or short", toggle_names},
    {'?', "This help", show_help},
    {'q', "Back, or quit", go_back},
    {'Q', "Quit, printing the command line", quit_with_command},
    {'V', NULL, offer_views},
    {'s', NULL, sort_by_next_key},
    {'N', NULL, find_next, -1},
    {'h', NULL, show_help},
    {PRESSED_ESCAPE, NULL, go_back},
    {PRESSED_LEFT, NULL, go_back},
    {PRESSED_BACKSPACE, NULL, go_back},
    {PRESSED_TAB, NULL, step_tab, 1},
    {PRESSED_BACK_TAB, NULL, step_tab, -1},
    {PRESSED_CONTROL('L'), NULL, repaint},
    {0},
};

static void run_command(struct browser *browser, int key)
{
    size_t tab = key == '0' ? 9 : (size_t)(key - '1');
    if (key >= '0' && key <= '9' && browser->tabs.items[tab]->is_offered)
        browser_show_tab(browser, screen_name(browser->tabs.items[tab]));
    for (const struct key_command *command = key_commands; command->key; command++) {
        if (command->key != key)
            continue;
        if (command->needs_function && !browser_subject(browser).function)
            browser_say(browser, "Put the cursor on a function first.");
        else
            command->run(browser, command);
    }
}

void browser_press(struct browser *browser, int key)
{
    browser->has_quit |= key == PRESSED_HANGUP;
    if (key == PRESSED_OTHER || browser->has_quit)
        return;
    struct screen *screen = browser_screen(browser);
    browser->message.size = 0;
    if (browser->prompt)
        prompt_press(browser, key);
    else if (browser->menu.items.count)
        menu_press(&browser->menu, browser, key);
    else if (browser->live && browser->live->press(browser->live->context, key))
        return;
    else if (!(screen->type->press && screen->type->press(screen, key)) && !list_move(&screen->list, key))
        run_command(browser, key);
}

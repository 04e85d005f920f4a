#include "tui/browser.h"

#include "views/list.h"

static const struct screen_type *kind_for(const struct view_type *type)
{
    static const struct screen_type *const own[] = {&functions_screen, &tree_screen, &threads_screen, &zones_screen};
    for (size_t i = 0; i < ARRAY_COUNT(own); i++)
        if (strcmp(own[i]->name, type->name) == 0)
            return own[i];
    return type->is_document ? &document_screen : &table_screen;
}

static void find_offered_tabs(struct browser *browser)
{
    vector_for_each (tab, &browser->tabs) {
        struct screen *screen = *tab;
        screen->is_offered = !(screen->type->needs_whole_run && browser->live) &&
                             (!screen->view || !screen->view->is_offered || screen->view->is_offered(browser->query));
    }
}

static struct screen *screen_create(struct browser *browser, const struct screen_type *kind,
                                    const struct view_type *type)
{
    struct screen *screen = memory_new(struct screen);
    *screen = (struct screen){kind, type, browser, .state = memory_alloc_zeroed(1, MAX(kind->state_size, 1)),
                              .sort = type && type->main->sort_keys ? browser->options->report.sort : NULL};
    return screen;
}

static void screen_load(struct screen *screen)
{
    const struct browser *browser = screen->browser;
    const struct report_options *given = &browser->options->report;
    struct report_options options = {.sort = screen->sort, .files = given->files, given->file_count};
    screen->report = (struct report){browser->query, options, screen->view};
    if (screen->type->load)
        screen->type->load(screen);
    screen->is_loaded = true;
}

void screen_unload(struct screen *screen)
{
    if (!screen->is_loaded)
        return;
    if (screen->type->unload)
        screen->type->unload(screen);
    report_deinit(&screen->report);
    screen->is_loaded = false;
}

static void screen_destroy(struct screen *screen)
{
    screen_unload(screen);
    if (screen->type->release)
        screen->type->release(screen);
    vector_deinit(&screen->functions);
    memory_free(screen->state);
    memory_free(screen);
}

static void unload_screens(struct browser *browser)
{
    vector_for_each (screen, &browser->tabs)
        screen_unload(*screen);
    vector_for_each (screen, &browser->pages)
        screen_unload(*screen);
}

static void find_matches(struct browser *browser)
{
    function_set_deinit(&browser->matches);
    if (browser->search.size)
        browser_complain(browser,
                         query_search_functions(browser->query, buffer_string(&browser->search), &browser->matches));
}

static struct error *run_query(struct browser *browser, struct query_engine *engine, const struct selection *selection)
{
    struct query *query = NULL;
    TRY(query_create(engine, selection, &query));
    unload_screens(browser);
    query_destroy(browser->query);
    browser->query = query;
    find_offered_tabs(browser);
    find_matches(browser);
    return NULL;
}

struct error *browser_replace_profile(struct browser *browser, struct profile *profile)
{
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    TRY(run_query(browser, engine, &browser->history.items[browser->step]));
    struct query_engine *earlier = browser->engine;
    browser->engine = engine;
    engine = earlier;
    code_loader_destroy(browser->loader);
    browser->loader = code_loader_create(profile, &browser->options->loading);
    browser->profile = profile;
    browser->function_count = profile->functions.count;
    return NULL;
}

struct error *browser_init(struct browser *browser, struct profile *profile, const struct tui_options *options)
{
    *browser = (struct browser){options, .full_names = options->report.full_names};
    vector_resize(&browser->history, 1);
    selection_copy(browser->history.items, options->selection);
    for (const struct view_type *const *type = view_types; *type; type++) {
        if ((*type)->function_use != FUNCTION_REQUIRED)
            vector_push(&browser->tabs, screen_create(browser, kind_for(*type), *type));
        if (kind_for(*type) == &tree_screen)
            vector_push(&browser->tabs, screen_create(browser, &flame_screen, NULL));
    }
    browser_show_tab(browser, "functions");
    return browser_replace_profile(browser, profile);
}

static void forget_steps_from(struct browser *browser, size_t step)
{
    while (browser->history.count > step)
        selection_deinit(&vector_pop(&browser->history));
}

void browser_deinit(struct browser *browser)
{
    while (browser->pages.count)
        browser_close_page(browser);
    vector_for_each (screen, &browser->tabs)
        screen_destroy(*screen);
    vector_deinit(&browser->tabs);
    vector_deinit(&browser->pages);
    forget_steps_from(browser, 0);
    vector_deinit(&browser->history);
    function_set_deinit(&browser->matches);
    menu_close(&browser->menu);
    buffer_deinit(&browser->search);
    buffer_deinit(&browser->typed);
    buffer_deinit(&browser->message);
    memory_free(browser->headline);
    memory_free(browser->parting_text);
    code_loader_destroy(browser->loader);
    query_destroy(browser->query);
    query_engine_destroy(browser->engine);
}

void browser_show_tab(struct browser *browser, const char *name)
{
    while (browser->pages.count)
        browser_close_page(browser);
    for (size_t i = 0; i < browser->tabs.count; i++)
        if (strcmp(screen_name(browser->tabs.items[i]), name) == 0)
            browser->tab = i;
}

struct screen *browser_screen(struct browser *browser)
{
    struct screen *screen = browser->pages.count ? *vector_last(&browser->pages) : browser->tabs.items[browser->tab];
    if (!screen->is_loaded)
        screen_load(screen);
    screen->report.options.full_names = browser->full_names;
    return screen;
}

struct subject browser_subject(struct browser *browser)
{
    struct screen *screen = browser_screen(browser);
    struct subject subject =
        screen->type->subject && screen->list.count ? screen->type->subject(screen) : (struct subject){0};
    return subject.function < browser->function_count ? subject : (struct subject){0};
}

struct screen *browser_open_page(struct browser *browser, const struct screen_type *kind)
{
    vector_push(&browser->pages, screen_create(browser, kind, NULL));
    return *vector_last(&browser->pages);
}

void browser_open_function(struct browser *browser, const struct screen_type *kind, function_id function, uint32_t line)
{
    struct screen *screen = browser_open_page(browser, kind);
    vector_push(&screen->functions, function_key(browser->profile, function));
    screen->line = line;
}

struct error *browser_open_pattern(struct browser *browser, const struct screen_type *kind, const char *pattern)
{
    CLEANUP(function_set_deinit) struct function_set set = {0};
    TRY(query_find_functions(browser->query, pattern, &set));
    struct screen *screen = browser_open_page(browser, kind);
    vector_for_each (function, &set.ids)
        vector_push(&screen->functions, function_key(browser->profile, *function));
    return NULL;
}

void browser_close_page(struct browser *browser)
{
    screen_destroy(vector_pop(&browser->pages));
}

struct selection browser_copy_selection(const struct browser *browser)
{
    struct selection copy;
    selection_copy(&copy, &browser->history.items[browser->step]);
    return copy;
}

bool browser_select(struct browser *browser, struct selection selection)
{
    if (browser_complain(browser, run_query(browser, browser->engine, &selection))) {
        selection_deinit(&selection);
        return false;
    }
    forget_steps_from(browser, ++browser->step);
    vector_push(&browser->history, selection);
    return true;
}

struct sieve {
    const char *option;
    struct selection kept;
};

static void keep_other_option(void *context, const char *option, const char *value)
{
    struct sieve *sieve = context;
    if (strcmp(option, sieve->option) != 0)
        error_destroy(selection_set(&sieve->kept, option, value));
}

bool browser_select_only(struct browser *browser, const char *option, const char *value)
{
    struct sieve sieve = {option};
    selection_visit(&browser->query->selection, keep_other_option, &sieve);
    if (!value || !browser_complain(browser, selection_set(&sieve.kept, option, value)))
        return browser_select(browser, sieve.kept);
    selection_deinit(&sieve.kept);
    return false;
}

void browser_travel(struct browser *browser, int direction)
{
    size_t step = browser->step + (size_t)direction;
    if (step >= browser->history.count)
        browser_say(browser, "There is nothing to %s.", direction < 0 ? "undo" : "redo");
    else if (!browser_complain(browser, run_query(browser, browser->engine, &browser->history.items[step])))
        browser->step = step;
}

void browser_update_search(struct browser *browser)
{
    struct screen *screen = browser_screen(browser);
    find_matches(browser);
    screen_search(screen, 0);
}

void browser_say(struct browser *browser, const char *format, ...)
{
    browser->message.size = 0;
    BUFFER_PRINT_ARGUMENTS(&browser->message, format);
}

bool browser_complain(struct browser *browser, struct error *error)
{
    if (!error)
        return false;
    browser_say(browser, "%s.", error->message);
    for (struct slice rest = slice_from_string(error->advice), line; slice_split(&rest, '\n', &line);)
        buffer_printf(&browser->message, " %.*s", SLICE_ARGUMENTS(slice_trim(line)));
    error_destroy(error);
    return true;
}

/* What surrounds the screen: the title, the tabs and the selection above it, and the subject and the hints below. */
#include "query/trees/costs.h"
#include "tui/browser.h"

enum { MESSAGE_LINES = 4, FEWEST_LINES_FOR_ALL = 10 };

static void describe_total(const struct browser *browser, struct buffer *out)
{
    const struct query *query = browser->query;
    buffer_printf(out, "%s %s", format_metric(query->metric, query->total).text, query->metric->name);
    if (browser->live) {
        browser->live->describe(browser->live->context, out);
        return;
    }
    if (query->total != query->metric->total)
        buffer_printf(out, " (%s of %s)", format_share(query->total, query->metric->total, 1).text,
                      format_metric(query->metric, query->metric->total).text);
    if (query->samples && query->samples != (uint64_t)query->total)
        buffer_printf(out, ", %s sample%s", format_count(query->samples).text, query->samples == 1 ? "" : "s");
    if (query->metric->flags & (METRIC_ESTIMATED | METRIC_TREE_ESTIMATED))
        buffer_append_string(out, query->metric->flags & METRIC_ESTIMATED ? ", estimated" : ", stacks estimated");
    const struct quality *quality = &browser->profile->quality;
    if (quality->lost)
        buffer_printf(out, ", %s lost", format_count(quality->lost).text);
    if (quality->unfinished)
        buffer_append_string(out, ", unfinished");
}

static void draw_title(const struct browser *browser, struct pen pen, const struct list *list)
{
    const struct profile *profile = browser->profile;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, ": ");
    describe_total(browser, &text);
    pen_text(&pen, INK_BAR, " ");
    pen_fit(&pen, INK_BAR, profile->run.title ? profile_slice(profile, profile->run.title) : SLICE("profile"),
            pen.end / 4, TEXT_CUT_MIDDLE);
    pen_text(&pen, INK_BAR, buffer_string(&text));
    text.size = 0;
    buffer_printf(&text, " %zu/%zu ", list->cursor + 1, list->count);
    bool shows_place = list->count > list->end - list->first && (int)text.size <= pen_room(&pen);
    pen_right(&pen, INK_BAR, shows_place ? buffer_string(&text) : "", pen_room(&pen));
}

/* The padding goes first when room is short, and then the titles of the tabs that are not shown. Those beyond the ten
 * that have keys share the last place. */
static void draw_tabs(const struct browser *browser, struct pen pen)
{
    enum { KEYED = 10 };
    const char *titles[KEYED + 1] = {[KEYED] = browser->tab < KEYED ? "More"
                                                                    : screen_title(browser->tabs.items[browser->tab])};
    int count = 0, tightest = -1;
    for (size_t tab = 0; tab < KEYED; tab++) {
        titles[tab] = browser->tabs.items[tab]->is_offered ? screen_title(browser->tabs.items[tab]) : NULL;
        tightest += titles[tab] ? string_width(titles[tab]) + 3 : 0;
        count += titles[tab] != NULL;
    }
    int last = string_width(titles[KEYED]) + 3;
    tightest += browser->tab < KEYED ? 0 : last;
    const char *padding = tightest + count + last < pen.end ? " " : "";
    for (size_t tab = 0; tab <= KEYED; tab++) {
        bool is_shown = tab == MIN(browser->tab, (size_t)KEYED);
        if (!titles[tab] || (tab == KEYED && !is_shown && pen_room(&pen) < last - 1))
            continue;
        pen_printf(&pen, is_shown ? INK_CURSOR : STYLE_FAINT, "%s%c", padding, "1234567890V"[tab]);
        if (is_shown || tightest <= pen.end)
            pen_printf(&pen, is_shown ? INK_CURSOR : STYLE_PLAIN, " %s%s", titles[tab], padding);
        pen.x += !*padding;
    }
}

static void draw_selection(struct browser *browser, struct area *area)
{
    struct selection selection = browser->query->selection;
    selection.metric = NULL;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    selection_append_options(&selection, &text);
    if (browser->search.size) {
        struct cost cost = query_set_cost(browser->query, &browser->matches);
        buffer_printf(&text, "%s /%s", text.size ? " " : "", buffer_string(&browser->search));
        if (browser->matches.ids.count)
            buffer_printf(&text, " matches %s (%s)", format_share(cost.total, browser->query->total, 1).text,
                          format_metric(browser->query->metric, cost.total).text);
    }
    if (text.size) {
        struct pen pen = area_take_line(area);
        pen_fit(&pen, STYLE_WARM, buffer_slice(&text), pen.end, TEXT_CUT_START);
    }
}

static void draw_headline(const struct browser *browser, struct pen pen)
{
    const char *more = " (1 tells more) ";
    pen.x++;
    pen_fit(&pen, STYLE_WARM, slice_from_string(browser->headline), pen_room(&pen) - string_width(more), TEXT_CUT_END);
    pen_text(&pen, STYLE_FAINT, more);
}

static void draw_subject(struct browser *browser, struct pen pen)
{
    struct subject subject = browser_subject(browser);
    CLEANUP(buffer_deinit) struct buffer place = {0};
    if (subject.function) {
        const struct function *function = &browser->profile->functions.items[subject.function];
        struct slice file = profile_slice(browser->profile, subject.file ? subject.file : function->file);
        uint32_t line = subject.file ? subject.line : function->line;
        if (file.size)
            buffer_printf(&place, line ? "  %.*s:%u" : "  %.*s", SLICE_ARGUMENTS(slice_basename(file)), line);
        buffer_printf(&place, "  %s ", query_function_module(browser->query, subject.function));
        pen_text(&pen, INK_BAR, " ");
        pen_fit(&pen, INK_BAR, slice_from_string(query_function_name(browser->query, subject.function)),
                pen_room(&pen) - MIN(string_width(buffer_string(&place)), pen.end / 2), TEXT_CUT_MIDDLE);
    }
    pen_right(&pen, INK_BAR, buffer_string(&place), pen_room(&pen));
}

/* As many as fit, and always the way to the rest. */
static void draw_hints(const struct browser *browser, const struct screen *screen, struct pen pen)
{
    AUTO_FREE char *hints = string_printf("? help  q %s  %s%s%s", browser->pages.count ? "back" : "quit",
                                          browser->live ? "w save  p pause  " : "", browser->step ? "u undo  " : "",
                                          screen->type->hints ? screen->type->hints : "");
    for (const char *hint = hints; *hint;) {
        const char *gap = strstr(hint, "  "), *end = gap ? gap : hint + strlen(hint), *space = strchr(hint, ' ');
        if ((int)text_width(slice_between(hint, end)) + 1 > pen_room(&pen))
            return;
        pen.x++;
        pen_fit(&pen, STYLE_STRONG, slice_between(hint, space), pen.end, TEXT_CUT_END);
        pen_fit(&pen, STYLE_FAINT, slice_between(space, end), pen.end, TEXT_CUT_END);
        pen.x++;
        hint = gap ? gap + 2 : end;
    }
}

static void draw_prompt(const struct browser *browser, struct pen pen)
{
    bool is_search = browser->prompt == PROMPT_SEARCH;
    pen_text(&pen, STYLE_STRONG, is_search ? "/" : ":");
    pen_fit(&pen, STYLE_PLAIN, buffer_slice(&browser->typed), pen_room(&pen) - 1, TEXT_CUT_START);
    pen_text(&pen, INK_CURSOR, " ");
    if (!browser->typed.size)
        pen_text(&pen, STYLE_FAINT,
                 is_search ? " part of a name, or /REGEX/" : " options, such as --time 1s-2s --where wait=io");
}

/* A long message covers the lines above the last. */
static void draw_message(const struct browser *browser, int last_y)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    text_append_wrapped(&text, buffer_slice(&browser->message), 0, (size_t)MAX(terminal_width() - 2, 1));
    int count = 1;
    for (size_t i = 0; i < text.size; i++)
        count += text.data[i] == '\n';
    struct slice rest = buffer_slice(&text), line;
    for (int y = last_y + 1 - MIN(count, MESSAGE_LINES); y <= last_y && slice_split(&rest, '\n', &line); y++) {
        struct pen pen = pen_at(y, false);
        pen_text(&pen, STYLE_PLAIN, " ");
        pen_fit(&pen, STYLE_WARM, line, pen.end, TEXT_CUT_END);
        pen_repeat(&pen, STYLE_PLAIN, " ", pen.end);
    }
}

void browser_draw(struct browser *browser)
{
    struct screen *screen = browser_screen(browser);
    int height = terminal_height();
    bool is_roomy = height >= FEWEST_LINES_FOR_ALL;
    terminal_begin_frame();
    struct area area = {0, height - 1 - is_roomy};
    struct pen title = area_take_line(&area);
    if (is_roomy)
        draw_tabs(browser, area_take_line(&area));
    draw_selection(browser, &area);
    if (is_roomy && browser->headline && screen->type == &functions_screen && !browser->step && !browser->search.size)
        draw_headline(browser, area_take_line(&area));
    screen->type->draw(screen, area);
    draw_title(browser, title, &screen->list);
    if (is_roomy)
        draw_subject(browser, pen_at(height - 2, false));
    if (browser->menu.items.count)
        menu_draw(&browser->menu, area);
    if (browser->prompt)
        draw_prompt(browser, pen_at(height - 1, false));
    else if (!browser->message.size)
        draw_hints(browser, screen, pen_at(height - 1, false));
    if (browser->message.size)
        draw_message(browser, height - 1 - (browser->prompt != PROMPT_NONE));
    terminal_end_frame(browser->wants_repaint);
    browser->wants_repaint = false;
}

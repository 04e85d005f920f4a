/* A function's source or instructions, with their costs. */
#include "render/text/annotation.h"
#include "tui/browser.h"

enum { WIDE = 100, SCROLL_COLUMNS = 8 };

struct annotated {
    struct function_set functions;
    struct annotation annotation;
    struct annotation_cells cells;
    enum annotation_layout layout;
    u32_vector jumps; /* the rows that Enter has jumped from */
    size_t scroll;    /* columns of text that are hidden at the left */
    bool is_brief, has_started;
};

static const struct annotation_row *row_at(const struct screen *screen, size_t row)
{
    return &((const struct annotated *)screen->state)->annotation.rows.items[row];
}

/* Not a heading, nor a line above its instructions, which repeats their costs. */
static bool is_costed(const struct annotated *listing, const struct annotation_row *row)
{
    return row->kind == (listing->layout == ANNOTATE_SOURCE ? ANNOTATION_LINE : ANNOTATION_INSTRUCTION);
}

static bool is_hotter(const struct annotation_row *a, const struct annotation_row *b)
{
    return a->total != b->total ? a->total > b->total : a < b;
}

/* The row that follows `from` in order of cost, or precedes it; from NULL, the hottest. With `line`, of that line. */
static void go_to_hot_row(struct screen *screen, const struct annotation_row *from, bool colder, uint32_t line)
{
    const struct annotated *listing = screen->state;
    const struct annotation_row *best = NULL;
    vector_for_each (row, &listing->annotation.rows) {
        bool fits = line ? row->line == line : annotation_row_has_cost(row);
        if (is_costed(listing, row) && fits && row != from && (!from || is_hotter(from, row) == colder) &&
            (!best || is_hotter(row, best) == colder))
            best = row;
    }
    if (best)
        screen->list.cursor = (size_t)(best - listing->annotation.rows.items);
    else if (from || line)
        go_to_hot_row(screen, NULL, true, 0);
}

static void annotate(struct screen *screen, code_warnings *warnings)
{
    struct annotated *listing = screen->state;
    struct browser *browser = screen->browser;
    if (listing->layout == ANNOTATE_ASSEMBLY)
        code_loader_add_instructions(browser->loader, browser->query, &listing->functions, warnings);
    annotation_deinit(&listing->annotation);
    annotation_init(&listing->annotation, browser->query, &listing->functions,
                    (struct annotation_options){listing->layout, listing->is_brief ? 2 : ANNOTATE_WHOLE});
    list_set_count(&screen->list, listing->annotation.rows.count);
    listing->jumps.count = 0;
}

static void load(struct screen *screen)
{
    struct annotated *listing = screen->state;
    struct browser *browser = screen->browser;
    CLEANUP(code_warnings_deinit) code_warnings warnings = {0};
    screen_find_functions(screen, &listing->functions);
    code_loader_add_source(browser->loader, browser->query, &listing->functions, &warnings);
    annotate(screen, &warnings);
    if (listing->has_started)
        return;
    /* Without source, instructions tell more than bare line numbers, if they can be had. */
    for (int tries = 0; tries < 2 && !listing->annotation.has_text; tries++) {
        listing->layout = listing->layout == ANNOTATE_SOURCE ? ANNOTATE_ASSEMBLY : ANNOTATE_SOURCE;
        annotate(screen, &warnings);
    }
    listing->has_started = true;
    go_to_hot_row(screen, NULL, true, screen->line);
    if (warnings.count)
        browser_complain(browser, vector_pop(&warnings));
}

static void unload(struct screen *screen)
{
    struct annotated *listing = screen->state;
    annotation_deinit(&listing->annotation);
    function_set_deinit(&listing->functions);
    annotation_cells_deinit(&listing->cells);
    vector_deinit(&listing->jumps);
}

static struct annotation_cells *cells_of(const struct screen *screen, const struct annotation_row *row)
{
    struct annotated *listing = screen->state;
    annotation_cells_fill(&listing->cells, screen->browser->query, row,
                          &(struct annotation_style){listing->layout, screen->browser->full_names});
    return &listing->cells;
}

/* The line from the jump under the cursor to its target. */
static const char *jump_guide(const struct screen *screen, size_t row)
{
    size_t from = screen->list.cursor, to = row_at(screen, from)->target_row;
    if (!to || row < MIN(from, to) || row > MAX(from, to))
        return "  ";
    if (row == to)
        return to < from ? "┌→" : "└→";
    return row != from ? "│ " : to < from ? "└─" : "┌─";
}

static void draw_text(const struct screen *screen, struct annotation_cells *cells, int ink, struct pen *pen)
{
    struct slice text = buffer_slice(&cells->text);
    for (size_t hidden = ((const struct annotated *)screen->state)->scroll; hidden && text.size; hidden--)
        text_next_character(&text);
    pen_fit(pen, screen_text_matches(screen, buffer_string(&cells->text)) ? INK_BOX_MATCH : ink, text, pen->end,
            TEXT_CUT_END);
}

static void draw_row(const struct screen *screen, size_t index, int label_width)
{
    const struct annotated *listing = screen->state;
    const struct annotation_row *row = row_at(screen, index);
    struct annotation_cells *cells = cells_of(screen, row);
    struct pen pen = list_pen(&screen->list, index);
    bool is_caption = row->kind == ANNOTATION_LINE && listing->layout == ANNOTATE_ASSEMBLY;
    pen_share(&pen, is_caption ? 0 : row->self, listing->annotation.total);
    pen_share(&pen, is_caption ? 0 : row->total, listing->annotation.total);
    if (pen.end >= WIDE)
        pen_value(&pen, screen->browser->query->metric, is_caption ? 0 : row->total);
    pen_right(&pen, is_caption ? STYLE_LIBRARY : STYLE_FAINT, buffer_string(&cells->label), label_width + 1);
    pen_text(&pen, STYLE_WARM, jump_guide(screen, index));
    int ink = is_costed(listing, row) ? (int)annotation_row_heat(&listing->annotation, row) : STYLE_STRONG;
    draw_text(screen, cells, is_caption ? STYLE_LIBRARY : ink, &pen);
    pen.x += cells->text.size ? 2 : 0;
    if (pen_room(&pen) > 8)
        pen_fit(&pen, STYLE_FAINT, buffer_slice(&cells->note), pen.end,
                row->kind == ANNOTATION_HEADING ? TEXT_CUT_START : TEXT_CUT_END);
}

static void draw(struct screen *screen, struct area area)
{
    const struct annotated *listing = screen->state;
    const struct annotation *annotation = &listing->annotation;
    int label_width = (int)annotation_label_width(annotation);
    screen_draw_heading(screen, area_take_line(&area), &listing->functions, annotation->total, annotation->self);
    struct pen pen = area_take_line(&area);
    pen_printf(&pen, INK_COLUMNS, "%*s%*s%*s%*s", SHARE_COLUMNS, "Self", SHARE_COLUMNS, "Total",
               pen.end >= WIDE ? VALUE_COLUMNS : 0, "", label_width + 1,
               listing->layout == ANNOTATE_SOURCE ? "Line" : "At");
    pen_text(&pen, STYLE_FAINT, "  Shares are of the function's total");
    list_place(&screen->list, area);
    for (size_t row = screen->list.first; row < screen->list.end; row++)
        draw_row(screen, row, label_width);
    screen_explain_emptiness(screen, area);
}

static void change_layout(struct screen *screen, int key)
{
    struct annotated *listing = screen->state;
    uint32_t line = row_at(screen, screen->list.cursor)->line;
    if (key == 'z')
        listing->is_brief = !listing->is_brief;
    else
        listing->layout = listing->layout == ANNOTATE_SOURCE ? ANNOTATE_ASSEMBLY : ANNOTATE_SOURCE;
    CLEANUP(code_warnings_deinit) code_warnings warnings = {0};
    annotate(screen, &warnings);
    go_to_hot_row(screen, NULL, true, line);
    if (warnings.count)
        browser_complain(screen->browser, vector_pop(&warnings));
}

static void follow(struct screen *screen)
{
    struct annotated *listing = screen->state;
    const struct annotation_row *row = row_at(screen, screen->list.cursor);
    if (row->target_row) {
        vector_push(&listing->jumps, (uint32_t)screen->list.cursor);
        screen->list.cursor = row->target_row;
    } else if (row->callee && row->callee < screen->browser->function_count) {
        browser_open_function(screen->browser, &annotation_screen, row->callee, 0);
    } else {
        browser_say(screen->browser, "There is no jump here, and no call that has samples.");
    }
}

static bool press(struct screen *screen, int key)
{
    struct annotated *listing = screen->state;
    if (!screen->list.count)
        return false;
    if (key == 's' || key == 'a' || key == 'z')
        change_layout(screen, key);
    else if (key == PRESSED_TAB || key == PRESSED_BACK_TAB)
        go_to_hot_row(screen, row_at(screen, screen->list.cursor), key == PRESSED_TAB, 0);
    else if (key == 'H')
        go_to_hot_row(screen, NULL, true, 0);
    else if (key == PRESSED_ENTER || key == PRESSED_RIGHT)
        follow(screen);
    else if (key == PRESSED_LEFT && listing->jumps.count)
        screen->list.cursor = vector_pop(&listing->jumps);
    else if (key == '>' || key == '<')
        listing->scroll += key == '>' ? SCROLL_COLUMNS : -MIN(listing->scroll, SCROLL_COLUMNS);
    else
        return false;
    return true;
}

static struct subject subject(const struct screen *screen)
{
    const struct annotated *listing = screen->state;
    const struct annotation_row *row = row_at(screen, screen->list.cursor);
    bool is_listed =
        row->function < screen->browser->function_count && function_set_has(&listing->functions, row->function);
    return (struct subject){is_listed ? row->function : listing->functions.ids.items[0], row->file, row->line};
}

static bool is_match(const struct screen *screen, size_t row)
{
    return screen_text_matches(screen, buffer_string(&cells_of(screen, row_at(screen, row))->text));
}

const struct screen_type annotation_screen = {
    .hints = "s source/asm  Tab next hot  Enter follow  z only hot  c calls  / search  <> scroll",
    sizeof(struct annotated),
    .load = load,
    .unload = unload,
    .draw = draw,
    .press = press,
    .subject = subject,
    .is_match = is_match,
};

/* The screen of any view that is more than a table, such as the summary: its text, as it is printed. Enter shows what
 * the next suggested command would. */
#include "render/text/report.h"
#include "render/text/style.h"
#include "tui/prompt.h"
#include "views/list.h"

struct document {
    struct buffer text;
    VECTOR(struct slice) lines;
    text_marks marks;
    int width;
};

static void unload(struct screen *screen)
{
    struct document *document = screen->state;
    buffer_deinit(&document->text);
    vector_deinit(&document->lines);
    vector_deinit(&document->marks);
}

/* The summary is meant to be short. Any other has room here for all its rows. */
static void load(struct screen *screen)
{
    struct document *document = screen->state;
    struct report_options *options = &screen->report.options;
    options->limit = screen->view == view_types[0] ? REPORT_DEFAULT_LIMIT : 0;
    options->color = true;
    document->width = terminal_width();
    options->width = (unsigned)MAX(document->width - 1, 1);
    if (!screen->report.blocks.count)
        report_describe(&screen->report);
    report_write_blocks(&screen->report, &document->text, &document->marks);
    for (struct slice rest = buffer_slice(&document->text), line; slice_split(&rest, '\n', &line);)
        vector_push(&document->lines, line);
    list_set_count(&screen->list, document->lines.count);
}

/* Takes the next run of one style from a line. */
static enum style take_run(struct slice *line, struct slice *run)
{
    enum style found = STYLE_PLAIN;
    if (line->data[0] == '\033') {
        const char *end = memchr(line->data, 'm', line->size);
        struct slice code = end ? slice_between(line->data, end + 1) : *line;
        for (enum style style = 0; style < STYLE_COUNT; style++) {
            CLEANUP(buffer_deinit) struct buffer own = {0};
            style_begin(&own, true, style);
            found = slice_equals(code, buffer_slice(&own)) ? style : found;
        }
        *line = slice_skip(*line, code.size);
    }
    const char *next = line->size ? memchr(line->data, '\033', line->size) : NULL;
    *run = next ? slice_between(line->data, next) : *line;
    *line = slice_skip(*line, run->size);
    return found;
}

static void draw(struct screen *screen, struct area area)
{
    struct document *document = screen->state;
    if (document->width != terminal_width()) {
        unload(screen);
        load(screen);
    }
    list_place(&screen->list, area);
    for (size_t row = screen->list.first; row < screen->list.end; row++) {
        struct pen pen = list_pen(&screen->list, row);
        pen.x++;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list has a row for each line */
        for (struct slice line = document->lines.items[row], run; line.size;) {
            enum style style = take_run(&line, &run);
            pen_fit(&pen, (int)style, run, pen.end, TEXT_CUT_END);
        }
    }
}

static bool press(struct screen *screen, int key)
{
    if (key != PRESSED_ENTER && key != PRESSED_RIGHT)
        return false;
    const struct text_mark *next = NULL;
    vector_for_each (mark, &((const struct document *)screen->state)->marks)
        if (mark->command && mark->line >= screen->list.cursor && (!next || mark->line == next->line))
            next = mark;
    if (next)
        prompt_obey(screen->browser, slice_from_string(next->command), (struct selection){0});
    return true;
}

static struct subject subject(const struct screen *screen)
{
    vector_for_each (mark, &((const struct document *)screen->state)->marks)
        if (mark->row.table && mark->line == screen->list.cursor)
            return subject_of_row(mark->row);
    return (struct subject){0};
}

static bool is_match(const struct screen *screen, size_t row)
{
    struct slice line = ((const struct document *)screen->state)->lines.items[row];
    AUTO_FREE char *text = memory_copy_text(line.data, line.size);
    return screen_text_matches(screen, text);
}

const struct screen_type document_screen = {
    .hints = "Enter follow the next command  / search  a annotate  V views",
    sizeof(struct document),
    .needs_whole_run = true,
    load,
    unload,
    .draw = draw,
    press,
    subject,
    .is_match = is_match,
};

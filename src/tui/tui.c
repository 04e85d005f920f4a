#include "tui/tui.h"

#include <stdio.h>

#include "query/findings/findings.h"
#include "tui/prompt.h"

static char *first_finding(const struct query *query)
{
    CLEANUP(findings_deinit) struct findings findings;
    query_findings(query, (struct file_names){0}, &findings);
    const struct finding *first = findings.list.items;
    return findings.list.count ? string_printf("%s %s", finding_kind_tag(first->kind), first->text) : NULL;
}

struct error *tui_run(struct profile *profile, const struct tui_options *options)
{
    terminal_adopt_locale();
    CLEANUP(browser_deinit) struct browser browser;
    TRY(browser_init(&browser, profile, options));
    TRY(prompt_show_view(&browser, options->report.view, options->report.function));
    if (!options->report.view && !options->report.function)
        browser.headline = first_finding(browser.query);
    TRY(terminal_open(options->report.color));
    for (int previous = PRESSED_NOTHING; !browser.has_quit;) {
        /* What a key does may depend on the layout, so frames are skipped only while one key repeats. */
        int key = terminal_read_key(false);
        if (!key || key != previous)
            browser_draw(&browser);
        previous = key ? key : terminal_read_key(true);
        browser_press(&browser, previous);
    }
    terminal_close();
    if (browser.parting_text) {
        CLEANUP(buffer_deinit) struct buffer line = {0};
        text_append_escaped(&line, slice_from_string(browser.parting_text));
        puts(buffer_string(&line));
    }
    return NULL;
}

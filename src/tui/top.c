#include "tui/top.h"

#include <unistd.h>

#include "base/clock.h"
#include "record/core/output.h"
#include "render/text/report.h"
#include "tui/browser.h"
#include "tui/recent_profile.h"

#define LOOK_INTERVAL_NS (100 * NS_PER_MS)
#define FIRST_REFRESH_NS (300 * NS_PER_MS)

/* Refreshing a large profile takes at most about this part of the time. */
enum { REFRESH_BUDGET_DIVISOR = 10 };

struct top {
    const struct top_options *options;
    struct profile *live, *shown;
    struct recent_profile recent;
    struct browser browser;
    struct live_hooks hooks;
    int64_t refresh_ns;
    bool is_remote, is_paused, has_saved;
    struct error *error;
};

static struct error *take_in(struct top *top)
{
    /* Another machine has its own clock, and its samples come late. */
    int64_t now_ns = top->is_remote ? MAX(top->live->run.end_ns, top->recent.updated_ns) : clock_now_ns();
    return recent_profile_update(&top->recent, top->live, now_ns, top->options->half_life_ns);
}

/* An earlier file becomes FILE.old, but not again when it is our own. */
static struct error *save(struct top *top)
{
    CLEANUP(profile_destroy_at) struct profile *whole = NULL;
    TRY(take_in(top));
    TRY(recent_profile_whole(&top->recent, top->live, &whole));
    if (top->has_saved) {
        CLEANUP(buffer_deinit) struct buffer bytes = {0};
        sear_file_encode(whole, &bytes);
        return file_write(top->options->output, buffer_slice(&bytes));
    }
    CLEANUP(record_output_deinit) struct record_output output = {0};
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    for (const char *at = top->options->output; *at; at++)
        buffer_append_repeated(&pattern, *at, *at == '%' ? 2 : 1);
    TRY(record_output_open(&output, buffer_string(&pattern), 0));
    TRY(record_output_begin(&output));
    top->has_saved = true;
    return sear_writer_finish(output.writer, whole);
}

static bool press(void *context, int key)
{
    struct top *top = context;
    if (key == 'w') {
        if (!browser_complain(&top->browser, save(top)))
            browser_say(&top->browser, "Saved %s.", top->options->output);
    } else if (key == 'p') {
        top->is_paused = !top->is_paused;
    } else if (key == 'Z') {
        browser_complain(&top->browser, take_in(top));
        recent_profile_forget(&top->recent);
        top->refresh_ns = clock_now_ns() + FIRST_REFRESH_NS;
    } else {
        return false;
    }
    return true;
}

static void describe(void *context, struct buffer *out)
{
    const struct top *top = context;
    buffer_append_string(out, " a second");
    string_id host = profile_label_text(top->live, top->live->run.labels, LABEL_SSH);
    if (top->is_remote && host)
        buffer_printf(out, " on %s", profile_text(top->live, host));
    if (top->options->half_life_ns)
        buffer_printf(out, ", half-life %s", format_duration(top->options->half_life_ns).text);
    if (top->live->quality.lost)
        buffer_printf(out, ", %s lost", format_count(top->live->quality.lost).text);
    buffer_append_string(out, top->is_paused ? ", PAUSED" : "");
}

static struct error *print_table(const struct top *top, const struct profile *profile, const char *caption)
{
    const struct tui_options *options = &top->options->tui;
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, options->selection, &query));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_printf(&text, "%s\n", caption);
    TRY(report_write_text(query, &options->report, &text));
    buffer_append_char(&text, '\n');
    int code = fd_write_all(STDOUT_FILENO, text.data, text.size);
    return code ? error_from_system(code, "cannot write to standard output") : NULL;
}

/* The selection may name a thread or a function that has not run yet, so it is tried at each refresh until it holds. */
static void show(struct top *top, struct profile **average)
{
    struct browser *browser = &top->browser;
    if (browser_complain(browser, browser_replace_profile(browser, *average)))
        return;
    struct profile *earlier = top->shown;
    top->shown = *average;
    *average = earlier;
    if (browser->history.count == 1 && !selection_is_empty(top->options->tui.selection)) {
        struct selection wanted;
        selection_copy(&wanted, top->options->tui.selection);
        browser->message.size = 0;
        browser_select(browser, wanted);
    }
    browser->wants_repaint = top->options->shares_terminal;
}

static struct error *refresh(struct top *top)
{
    TRY(take_in(top));
    /* A menu acts on the row under the cursor, which must not move meanwhile. */
    if (top->is_paused || top->browser.menu.items.count)
        return NULL;
    CLEANUP(profile_destroy_at) struct profile *average = NULL;
    TRY(recent_profile_average(&top->recent, top->live, &average));
    if (top->options->interactive) {
        show(top, &average);
        return NULL;
    }
    AUTO_FREE char *caption = string_printf("At %s, for each second:",
                                            format_duration(top->recent.updated_ns - top->live->run.start_ns).text);
    struct error *error = print_table(top, average, caption);
    if (error && error->kind == ERROR_SYSTEM)
        return error;
    error_destroy(error);
    return NULL;
}

static bool update(void *context, UNUSED struct profile *profile)
{
    struct top *top = context;
    int64_t now_ns = clock_now_ns();
    bool has_changed = now_ns >= top->refresh_ns;
    if (has_changed) {
        top->error = refresh(top);
        top->refresh_ns = now_ns + MAX(top->options->interval_ns, (clock_now_ns() - now_ns) * REFRESH_BUDGET_DIVISOR);
    }
    if (!top->options->interactive)
        return !top->error;
    for (int key; !top->browser.has_quit && (key = terminal_read_key(false)); has_changed = true)
        browser_press(&top->browser, key);
    if (has_changed && !top->browser.has_quit)
        browser_draw(&top->browser);
    return !top->error && !top->browser.has_quit;
}

static struct error *run_on_screen(struct top *top, struct any_recorder recorder)
{
    struct tui_options options = top->options->tui;
    options.selection = &(struct selection){0};
    TRY(recent_profile_average(&top->recent, top->live, &top->shown));
    struct error *error = browser_init(&top->browser, top->shown, &options);
    top->hooks = (struct live_hooks){press, describe, top};
    top->browser.live = &top->hooks;
    if (!error)
        error = terminal_open(options.report.color);
    if (!error) {
        browser_draw(&top->browser);
        error =
            any_recorder_run(recorder, &(struct recorder_observer){update, top, LOOK_INTERVAL_NS, terminal_input_fd()});
    }
    terminal_close();
    browser_deinit(&top->browser);
    return error;
}

static struct error *print_whole(struct top *top)
{
    CLEANUP(profile_destroy_at) struct profile *whole = NULL;
    TRY(take_in(top));
    TRY(recent_profile_whole(&top->recent, top->live, &whole));
    return print_table(top, whole, "In all:");
}

struct error *top_run(struct any_recorder recorder, const struct top_options *options, bool *has_quit)
{
    struct top top = {options, any_recorder_profile(recorder), .is_remote = recorder.remote};
    top.refresh_ns = clock_now_ns() + MIN(options->interval_ns, options->interactive ? FIRST_REFRESH_NS : INT64_MAX);
    struct error *error =
        options->interactive
            ? run_on_screen(&top, recorder)
            : any_recorder_run(recorder, &(struct recorder_observer){update, &top, LOOK_INTERVAL_NS, -1});
    *has_quit = top.browser.has_quit;
    if (error)
        error_destroy(top.error);
    else
        error = top.error || *has_quit ? top.error : print_whole(&top);
    recent_profile_deinit(&top.recent);
    profile_destroy(top.shown);
    return error;
}

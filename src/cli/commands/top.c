#include "tui/top.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/record_options.h"
#include "cli/selection_options.h"
#include "console/console.h"
#include "options/input_options.h"
#include "tui/terminal.h"
#include "views/costs.h"

struct top_settings {
    struct record_options record;
    struct remote_options remote;
    struct top_options top;
    struct selection selection;
    bool stdio;
};

#define FIELD(name) offsetof(struct top_settings, name)

static const struct option_spec own_options[] = {
    {"interval", 0, "D", "refresh every D (1s)", option_store_seconds, FIELD(top.interval_ns), .minimum = 1},
    {"half-life", 0, "D", "a sample's weight halves in D (3s); 0 keeps it whole", option_store_seconds,
     FIELD(top.half_life_ns)},
    {"sort", 0, "KEY", "self, total, samples, name or module", option_store_string, FIELD(top.tui.report.sort),
     cost_sort_keys},
    {"output", 'o', "FILE", "where the key w saves (" DEFAULT_PROFILE_PATH ")", option_store_string, FIELD(top.output)},
    {"stdio", 0, NULL, "print a table at each refresh, even on a terminal", option_store_true, FIELD(stdio)},
    {"limit", 0, "N", "rows of a printed table (20); 0 for all", option_store_integer, FIELD(top.tui.report.limit)},
    {0},
};

static const struct option_group groups[] = {
    {"Options", own_options},
    {"Recording", record_target_options, FIELD(record)},
    {"On another machine", ssh_recording_options, FIELD(remote)},
    SELECTION_OPTION_GROUP(struct top_settings, selection),
    {0},
};

static struct error *run(struct invocation *invocation)
{
    struct top_settings *settings = invocation->settings;
    struct top_options *top = &settings->top;
    if (settings->selection.has_from || settings->selection.has_to)
        return error_create(ERROR_USAGE, "top shows the present, so it takes no --time");
    if (strcmp(top->output, "-") == 0)
        return error_create(ERROR_USAGE, "top cannot save to standard output");
    top->tui.selection = &settings->selection;
    top->tui.loading.search.folders = settings->record.debug_folders;
    top->tui.report.color = console_has_color(STDOUT_FILENO);
    top->tui.report.width = console_width(STDOUT_FILENO);
    top->interactive = !settings->stdio && terminal_is_usable();
    top->shares_terminal = invocation->operand_count;
    if (!invocation->operand_count && !record_options_attach(&settings->record))
        settings->record.whole_machine = true;
    if (top->interactive)
        terminal_adopt_locale();
    settings->remote.keeps_terminal = top->interactive;

    struct any_recorder recorder;
    bool has_quit = false;
    struct error *error = record_begin(&settings->record, &settings->remote, invocation, &recorder);
    if (recorder.remote)
        top->tui.loading.only_sources = remote_recorder_sources(recorder.remote);
    if (!error)
        error = top_run(recorder, top, &has_quit);
    if (error && error->system_code == EPIPE) {
        error_destroy(error);
        error = NULL;
        has_quit = true;
    }
    if (has_quit)
        any_recorder_signal_command(recorder, SIGTERM);
    record_end(recorder, error, invocation);
    /* Being ended by us is no failure of the command. */
    if (has_quit && invocation->status == 128 + SIGTERM)
        invocation->status = EXIT_OK;
    return NULL;
}

const struct command top_command = {
    .name = "top",
    .rank = 42,
    .operands = "[--] [COMMAND...]",
    .summary = "show the costliest functions, live",
    .description = "Without a target it watches the whole machine. The keys are those of `sear report`; w saves.\n"
                   "Quitting ends a command that sear started, and leaves any other target running.\n"
                   "\n"
                   "  sear top ./server --port 8080\n"
                   "  sear top -p 1234 --half-life 10s\n",
    .style = OPTIONS_BEFORE_COMMAND,
    .groups = groups,
    .settings_size = sizeof(struct top_settings),
    .defaults = &(const struct top_settings){.top = {.interval_ns = NS_PER_SECOND,
                                                     .half_life_ns = 3 * NS_PER_SECOND,
                                                     .output = DEFAULT_PROFILE_PATH,
                                                     .tui.report = {"functions", .sort = "self", .limit = 20}}},
    .run = run,
};

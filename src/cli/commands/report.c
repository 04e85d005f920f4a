#include <unistd.h>

#include "cli/code_options.h"
#include "cli/selection_options.h"
#include "console/console.h"
#include "options/command.h"
#include "options/input_options.h"
#include "query/traced/calls.h"
#include "render/json/report.h"
#include "render/text/report.h"
#include "tui/terminal.h"
#include "tui/tui.h"
#include "views/list.h"

struct report_settings {
    struct report_options report;
    int full_names;
    bool stdio, json;
    struct selection selection;
    struct load_options input;
    struct code_loading_options code;
};

#define FIELD(name) offsetof(struct report_settings, name)

static const struct option_spec options[] = {
    {"view", 0, "VIEW", "what to show", option_store_string, FIELD(report.view), .value_at = report_view_name},
    {"function", 0, "F", "the function whose callers, callees or lines to show", option_store_string,
     FIELD(report.function)},
    {"sort", 0, "KEY", "self, total, samples, name or module; for trees and threads, total or name",
     option_store_string, FIELD(report.sort)},
    {"limit", 0, "N", "show at most N rows; 0 for all", option_store_integer, FIELD(report.limit)},
    {"hist", 0, "KEY", "what to draw histograms of, for traced calls", option_store_string, FIELD(report.histogram),
     call_histogram_keys},
    {"names", 0, "short|full", "whether names keep their template arguments, and are never cut", option_store_choice,
     FIELD(full_names), (const char *const[]){"short", "full", NULL}},
    {"stdio", 0, NULL, "print text, even on a terminal", option_store_true, FIELD(stdio)},
    {"json", 0, NULL, "print JSON", option_store_true, FIELD(json)},
    {0},
};

static const struct option_group groups[] = {
    {"Options", options},
    SELECTION_OPTION_GROUP(struct report_settings, selection),
    {"Input", input_options, FIELD(input)},
    {"Annotating in the terminal", code_options, FIELD(code)},
    {0},
};

static struct error *print_report(const struct profile *profile, const struct report_settings *settings)
{
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &settings->selection, &query));
    CLEANUP(buffer_deinit) struct buffer out = {0};
    TRY((settings->json ? report_write_json : report_write_text)(query, &settings->report, &out));
    return console_write(STDOUT_FILENO, buffer_slice(&out));
}

/* --limit asks for a listing. */
static bool is_interactive(const struct report_settings *settings)
{
    return !settings->stdio && !settings->json && !settings->report.histogram &&
           settings->report.limit == REPORT_DEFAULT_LIMIT && terminal_is_usable();
}

static struct error *run(struct invocation *invocation)
{
    struct report_settings *settings = invocation->settings;
    struct report_options *report = &settings->report;
    report->full_names = settings->full_names;
    report->color = console_has_color(STDOUT_FILENO);
    report->width = console_width(STDOUT_FILENO);
    report->files = invocation->operands;
    report->file_count = invocation->operand_count;
    TRY(report_check_options(report));

    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    TRY(input_load(&settings->input, report->files, report->file_count, &profile));
    if (!is_interactive(settings))
        return print_report(profile, settings);
    settings->code.search.folders = settings->input.debug_dirs;
    return tui_run(profile, &(struct tui_options){&settings->selection, *report, settings->code});
}

const struct command report_command = {
    .name = "report",
    .rank = 20,
    .operands = "[FILE...]",
    .summary = "show where the time went: in the terminal, as text or as JSON",
    .description =
        "Reads " DEFAULT_PROFILE_PATH ", or merges the files, which may be of any format; - is standard input.\n"
        "On a terminal the report is interactive; in a pipe, or with --stdio, it is text.\n"
        "\n"
        "  sear report --view functions --sort total\n"
        "  sear report --view callers --function malloc\n"
        "  sear report --view tree --thread 'worker-*' --hide-library\n"
        "  sear report --json --focus-subtree parse\n",
    .groups = groups,
    .settings_size = sizeof(struct report_settings),
    .defaults = &(const struct report_settings){.report = {.limit = REPORT_DEFAULT_LIMIT}},
    .run = run,
};

#include <unistd.h>

#include "console/console.h"
#include "console/progress_line.h"
#include "options/command.h"
#include "options/input_options.h"
#include "tools/collapse/collapse.h"

/* What Perl's die() gives. */
enum { SCRIPT_USAGE_STATUS = 255 };

struct collapse_settings {
    struct collapse_options collapse;
    struct load_options input;
    bool all;
};

#define FIELD(name) offsetof(struct collapse_settings, collapse.name)

static const struct option_spec options[] = {
    {"pid", 0, NULL, "add the PID to each command (needs perf script -F +pid)", option_store_true, FIELD(pid)},
    {"tid", 0, NULL, "add the PID and the TID", option_store_true, FIELD(tid)},
    {"kernel", 0, NULL, "mark kernel functions with _[k]", option_store_true, FIELD(kernel)},
    {"jit", 0, NULL, "mark JIT functions with _[j]", option_store_true, FIELD(jit)},
    {"all", 0, NULL, "both --kernel and --jit", option_store_true, offsetof(struct collapse_settings, all)},
    {"addrs", 0, NULL, "show the address of a frame that has no symbol", option_store_true, FIELD(addresses)},
    {"inline", 0, NULL, "add inlined calls, from the binaries' debug information", option_store_true, FIELD(inlines)},
    {"context", 0, NULL, "with --inline, add each call's file and line", option_store_true, FIELD(context)},
    {"srcline", 0, NULL, "add the lines that perf script -F +srcline gives", option_store_true, FIELD(source_lines)},
    {"event-filter", 0, "EVENT", "count this event or metric, and not the first", option_store_string, FIELD(event)},
    {0},
};

static const struct option_group groups[] = {
    {"Options", options},
    {"Input", input_options, offsetof(struct collapse_settings, input)},
    {0},
};

static struct error *write_out(UNUSED void *context, struct slice text)
{
    return console_write(STDOUT_FILENO, text);
}

static struct error *run(struct invocation *invocation)
{
    static const char *const standard_input[] = {"-"};
    const struct collapse_settings *settings = invocation->settings;
    struct collapse_options chosen = settings->collapse;
    chosen.kernel |= settings->all;
    chosen.jit |= settings->all;
    if (chosen.event && !chosen.event[0])
        chosen.event = NULL;

    CLEANUP(stack_counts_deinit) struct stack_counts counts;
    stack_counts_init(&counts);
    struct load_warnings warnings = {0};
    progress_line_show();
    struct error *error =
        collapse_files(invocation->operand_count ? invocation->operands : standard_input,
                       MAX(invocation->operand_count, 1), &chosen, &settings->input, &warnings, &counts);
    progress_line_hide();
    input_print_warnings(&warnings);
    return error ? error : stack_counts_write(&counts, write_out, NULL);
}

const struct command collapse_command = {
    .name = "collapse",
    .rank = 60,
    .operands = "[FILE...]",
    .summary = "fold stacks into one line each, as stackcollapse-perf.pl does",
    .description = "Reads standard input unless files are named. The text of `perf script` gives the lines that\n"
                   "stackcollapse-perf.pl gives, with its options. Every other format that sear reads is folded too.\n"
                   "\n"
                   "  perf script | sear collapse --all | sear flamegraph > flame.svg\n",
    .style = OPTIONS_AS_PERL,
    .groups = groups,
    .settings_size = sizeof(struct collapse_settings),
    .usage_status = SCRIPT_USAGE_STATUS,
    .run = run,
};

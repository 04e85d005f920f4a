#include <sys/stat.h>
#include <unistd.h>

#include "cli/selection_options.h"
#include "console/progress_line.h"
#include "formats/export/exporter.h"
#include "options/command.h"
#include "options/input_options.h"

struct convert_settings {
    const char *output, *format;
    struct load_options input;
    struct selection selection;
};

static const struct option_spec output_options[] = {
    {"output", 'o', "OUT", "write this file, not standard output", option_store_string,
     offsetof(struct convert_settings, output)},
    {"to", 0, "FORMAT", "the format to write, where OUT's ending does not say", option_store_string,
     offsetof(struct convert_settings, format), exporter_names},
    {0},
};

static const struct option_group groups[] = {
    {"Output", output_options, 0},
    {"Input", input_options, offsetof(struct convert_settings, input)},
    SELECTION_OPTION_GROUP(struct convert_settings, selection),
    {0},
};

static struct error *choose_exporter(const struct convert_settings *settings, const struct exporter **exporter)
{
    const char *output = settings->output;
    bool is_stream = strcmp(output, "-") == 0 || strncmp(output, "/dev/", strlen("/dev/")) == 0;
    if (settings->format)
        *exporter = exporter_find(settings->format);
    else
        *exporter = exporter_for_path(output) ?: is_stream ? exporter_find("folded") : NULL;
    if (*exporter)
        return NULL;

    CLEANUP(buffer_deinit) struct buffer names = {0};
    for (const char *const *name = exporter_names; *name; name++)
        buffer_printf(&names, "%s%s", name == exporter_names ? "" : name[1] ? ", " : " or ", *name);
    bool is_json = slice_ends_with(slice_from_string(output), ".json");
    return error_advise(error_create(ERROR_USAGE, "cannot tell the format from the name '%s'", output), "Add --to %s.",
                        is_json ? "speedscope, firefox or chrome" : buffer_string(&names));
}

static struct error *run_convert(struct invocation *invocation)
{
    struct convert_settings *settings = invocation->settings;
    const struct exporter *exporter;
    TRY(choose_exporter(settings, &exporter));
    CLEANUP(output_file_deinit) struct output_file file = {0};
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    TRY(input_load(&settings->input, invocation->operands, invocation->operand_count, &profile));
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &settings->selection, &query));

    TRY(output_file_open(&file, settings->output));
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): without one, there was an error */
    if (exporter->is_binary && isatty(file.fd))
        return error_advise(
            error_create(ERROR_USAGE, "will not write %s, a binary format, to a terminal", exporter->name),
            "Add -o FILE, or redirect the output.");
    /* A pipe may lead to a pager, which has the terminal. */
    struct stat status;
    if (fstat(file.fd, &status) == 0 && S_ISREG(status.st_mode))
        progress_line_show();
    struct error *error = profile_export(exporter, profile, query, invocation->operands, &file);
    progress_line_hide();
    return error ? error : output_file_commit(&file);
}

const struct command convert_command = {
    .name = "convert",
    .rank = 50,
    .operands = "[FILE...]",
    .summary = "write profiles in another format",
    .description = "Reads and merges profiles of any format, and writes what the options select. OUT's ending chooses "
                   "the format:\n"
                   ".sear, .folded, .svg, .html, .pb.gz (pprof), .callgrind, .speedscope.json, .firefox.json, "
                   ".chrome.json or .csv.\n"
                   "Without -o, folded stacks go to standard output.\n"
                   "\n"
                   "  sear convert -o flame.svg\n"
                   "  sear convert perf.data -o profile.pb.gz\n"
                   "  sear convert --thread 'worker-*' --to speedscope -o workers.json\n",
    .groups = groups,
    .settings_size = sizeof(struct convert_settings),
    .defaults = &(const struct convert_settings){.output = "-"},
    .run = run_convert,
};

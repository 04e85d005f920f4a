#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/diff_recording.h"
#include "cli/record_options.h"
#include "cli/selection_options.h"
#include "console/console.h"
#include "formats/export/html_export.h"
#include "options/input_options.h"
#include "render/diff/diff.h"

enum { UNSET = -1, DEFAULT_RUNS = 5, MOST_RUNS = 1000 };

struct diff_settings {
    string_vector files[DIFF_SIDES], outputs;
    struct diff_recording recording;
    struct diff_report_options report;
    int full_names, order;
    int64_t limit;
    bool json, markdown;
    struct selection selection;
    struct load_options input;
    profile_vector profiles[DIFF_SIDES];
};

static struct error *store_gate(UNUSED const struct option_spec *option, const char *value, void *field)
{
    struct diff_report_options *report = field;
    char *end;
    double percent = strtod(value, &end);
    if (end == value || strcmp(end, *end ? "%" : "") != 0 || !isfinite(percent) || percent < 0)
        return error_create(ERROR_USAGE, "'%s' is not a percentage of 0 or more", value);
    report->has_gate = true;
    report->gate = percent / 100;
    return NULL;
}

#define FIELD(name) offsetof(struct diff_settings, name)

static const struct option_spec side_options[] = {
    {"base", 0, "FILE", "a run before the change; may be repeated", option_store_strings, FIELD(files[DIFF_BASE])},
    {"new", 0, "FILE", "a run after it; may be repeated", option_store_strings, FIELD(files[DIFF_NEW])},
    {"run", 0, "COMMAND", "record this with sh -c; give it twice, the base first", option_store_strings,
     FIELD(recording.commands)},
    {0},
};

static const struct option_spec run_options[] = {
    {"runs", 'n', "N", "runs of each command (5)", option_store_integer, FIELD(recording.run_count), .minimum = 1,
     .maximum = MOST_RUNS},
    {"warmup", 0, "N", "runs of each that come first and do not count (1)", option_store_integer,
     FIELD(recording.warm_up_count), .maximum = MOST_RUNS},
    {"keep", 0, "DIR", "save the runs there, as base-N.sear and new-N.sear", option_store_string,
     FIELD(recording.keep)},
    {"freq", 'F', "HZ", "samples for each second of CPU time (4999)", option_store_integer,
     FIELD(recording.record.rate_hz), .minimum = 1, .maximum = HIGHEST_RATE_HZ},
    {"event", 'e', "EVENT[,EVENT]", "also sample these, for --metric", option_store_strings,
     FIELD(recording.record.events)},
    {"heap", 0, "exact|BYTES", "also profile the heap, for --metric", option_store_heap, FIELD(recording.record.heap),
     .argument_optional = true},
    {"engine", 0, "ENGINE", "auto, bpf, perf or timer", option_store_string, FIELD(recording.record.engine)},
    {0},
};

static const struct option_spec output_options[] = {
    {"fail-above", 0, "PERCENT", "exit with 3 if the total grew by more; with repeats, beyond noise", store_gate,
     FIELD(report)},
    {"json", 0, NULL, "print JSON", option_store_true, FIELD(json)},
    {"markdown", 0, NULL, "print a comment for a pull request", option_store_true, FIELD(markdown)},
    {"output", 'o', "FILE", "also write FILE.html, .svg, .json, .md or .txt; may be repeated", option_store_strings,
     FIELD(outputs)},
    {"function", 0, "F", "show the change in each of its source lines", option_store_string, FIELD(report.function)},
    {"sort", 0, "KEY", "self-change, total-change, self, total, base-self, base-total or name", option_store_choice,
     FIELD(order), diff_order_names},
    {"limit", 0, "N", "list at most N functions; 0 for all", option_store_integer, FIELD(limit)},
    {"names", 0, "short|full", "whether names keep their template arguments, and are never cut", option_store_choice,
     FIELD(full_names), (const char *const[]){"short", "full", NULL}},
    {0},
};

static const struct option_group groups[] = {
    {"What to compare", side_options},
    {"With --run", run_options},
    {"Output", output_options},
    SELECTION_OPTION_GROUP(struct diff_settings, selection),
    {"Input", input_options, FIELD(input)},
    {0},
};

/* The page has no writer: it needs the profiles. */
static const struct output_format {
    const char *ending;
    diff_writer *write;
} formats[] = {{".html"},
               {".svg", diff_write_svg},
               {".json", diff_write_json},
               {".md", diff_write_markdown},
               {".txt", diff_write_text}};

static const struct output_format *find_format(const char *path)
{
    for (size_t i = 0; i < ARRAY_COUNT(formats); i++)
        if (slice_ends_with(slice_from_string(path), formats[i].ending))
            return &formats[i];
    return NULL;
}

static struct error *check_usage(const struct diff_settings *settings, size_t operand_count)
{
    const struct diff_recording *recording = &settings->recording;
    const struct record_options *record = &recording->record;
    size_t bases = settings->files[DIFF_BASE].count, news = settings->files[DIFF_NEW].count;
    if ((operand_count > 0) + (bases || news) + (recording->commands.count > 0) > 1)
        return error_create(ERROR_USAGE,
                            "give two files, or --base and --new, or --run twice, but not several of those");
    if (operand_count && operand_count != DIFF_SIDES)
        return error_advise(error_create(ERROR_USAGE, "diff takes two files, not %zu", operand_count),
                            "For several runs a side, repeat --base FILE and --new FILE.");
    if (!bases != !news)
        return error_create(ERROR_USAGE, "--%s is missing", bases ? "new" : "base");
    if (recording->commands.count && recording->commands.count != DIFF_SIDES)
        return error_create(ERROR_USAGE, "give --run twice: the base's command, and then the new one");
    if (!recording->commands.count &&
        (recording->run_count != UNSET || recording->warm_up_count != UNSET || recording->keep || record->rate_hz ||
         record->events.count || record->heap || record->engine))
        return error_create(ERROR_USAGE, "the options for recording need --run");
    if (settings->json && settings->markdown)
        return error_advise(error_create(ERROR_USAGE, "--json and --markdown cannot be combined"),
                            "Write one of them with -o FILE.json or -o FILE.md.");
    vector_for_each (path, &settings->outputs)
        if (!find_format(*path))
            return error_create(ERROR_USAGE, "'%s' does not end in .html, .svg, .json, .md or .txt", *path);
    return NULL;
}

static struct error *record_sides(struct diff_settings *settings)
{
    struct diff_recording *recording = &settings->recording;
    recording->run_count = recording->run_count == UNSET ? DEFAULT_RUNS : recording->run_count;
    recording->warm_up_count = recording->warm_up_count == UNSET ? 1 : recording->warm_up_count;
    recording->record.debug_folders = settings->input.debug_dirs;
    return diff_record(recording, settings->profiles);
}

static struct error *load_sides(struct diff_settings *settings, const struct invocation *invocation)
{
    static const char *const defaults[] = {DEFAULT_PROFILE_PATH ".old", DEFAULT_PROFILE_PATH};
    bool by_default = !invocation->operand_count && !settings->files[DIFF_BASE].count;
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        if (!settings->files[side].count)
            vector_push(&settings->files[side], by_default ? defaults[side] : invocation->operands[side]);
        vector_for_each (path, &settings->files[side]) {
            struct profile *profile;
            struct error *error = input_load(&settings->input, path, 1, &profile);
            if (error && by_default && error->system_code == ENOENT)
                error_advise(error, "Run `sear COMMAND` before and after your change, or name two files.");
            TRY(error);
            vector_push(&settings->profiles[side], profile);
        }
    }
    return NULL;
}

static struct error *write_page_of_parts(const struct diff_runs *engines, const struct selection *cut,
                                         struct html_page_options page, struct page_run *runs, struct buffer *out)
{
    AUTO_FREE struct profile **parts = memory_new_array(struct profile *, page.run_count);
    struct error *error = diff_runs_extract(engines, cut, parts);
    for (size_t i = 0; i < page.run_count; i++)
        runs[i] = (struct page_run){runs[i].is_new, parts[i]};
    if (!error)
        html_export_part(parts[page.run_count - 1], page, out);
    for (size_t i = 0; i < page.run_count; i++)
        profile_destroy(parts[i]);
    return error;
}

static struct error *write_page(const struct diff_settings *settings, const struct diff_runs *engines,
                                struct buffer *out)
{
    CLEANUP(vector_deinit) VECTOR(struct page_run) runs = {0};
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        for (size_t i = 0; i < settings->profiles[side].count; i++)
            vector_push(&runs, {side == DIFF_NEW, settings->profiles[side].items[i],
                                settings->files[side].count ? settings->files[side].items[i] : NULL});
    const string_vector *new_files = &settings->files[DIFF_NEW];
    const char *files[] = {new_files->count ? *vector_last(new_files) : NULL, NULL};
    struct selection cut, shown;
    selection_split(&settings->selection, &cut, &shown);
    struct html_page_options page = {&shown, files, .runs = runs.items, .run_count = runs.count};
    if (!selection_is_empty(&cut))
        return write_page_of_parts(engines, &cut, page, runs.items, out);
    html_export(*vector_last(&settings->profiles[DIFF_NEW]), &page, out);
    return NULL;
}

static struct error *write_file(const struct diff_settings *settings, const struct diff_runs *runs,
                                const struct comparison *comparison, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    diff_writer *write = find_format(path)->write;
    TRY(write ? write(comparison, &settings->report, &out) : write_page(settings, runs, &out));
    return file_write(path, buffer_slice(&out));
}

static struct error *print(const struct diff_settings *settings, const struct comparison *comparison)
{
    struct diff_report_options report = settings->report;
    report.color = console_has_color(STDOUT_FILENO);
    report.width = console_width(STDOUT_FILENO);
    diff_writer *write = settings->json ? diff_write_json : settings->markdown ? diff_write_markdown : diff_write_text;
    CLEANUP(buffer_deinit) struct buffer out = {0};
    TRY(write(comparison, &report, &out));
    return console_write(STDOUT_FILENO, buffer_slice(&out));
}

static struct error *compare(struct diff_settings *settings, struct invocation *invocation)
{
    struct diff_report_options *report = &settings->report;
    report->full_names = settings->full_names;
    report->sorted = settings->order != UNSET;
    report->order = report->sorted ? (enum diff_order)settings->order : DIFF_BY_RANK;
    report->limit = settings->limit == UNSET ? 0 : settings->limit ? settings->limit : DIFF_ALL_ROWS;
    TRY(check_usage(settings, invocation->operand_count));
    TRY(settings->recording.commands.count ? record_sides(settings) : load_sides(settings, invocation));

    CLEANUP(diff_runs_deinit) struct diff_runs runs = {0};
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        vector_for_each (profile, &settings->profiles[side])
            diff_runs_add(&runs, side, *profile);
    CLEANUP(comparison_destroy_at) struct comparison *comparison = NULL;
    TRY(comparison_create(&runs, &settings->selection, &comparison));
    if (report->has_gate && comparison->scaling == DIFF_AS_SHARES)
        return error_create(ERROR_FAILED, "--fail-above cannot judge the total: the metrics differ (%s and %s)",
                            comparison->sides[DIFF_BASE].metric->name, comparison->sides[DIFF_NEW].metric->name);
    vector_for_each (path, &settings->outputs)
        TRY(write_file(settings, &runs, comparison, *path));
    if (report->has_gate && comparison_grew_past(comparison, report->gate))
        invocation->status = EXIT_REGRESSION;
    return print(settings, comparison);
}

static struct error *run(struct invocation *invocation)
{
    struct diff_settings *settings = invocation->settings;
    struct error *error = compare(settings, invocation);
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        vector_for_each (profile, &settings->profiles[side])
            profile_destroy(*profile);
        vector_deinit(&settings->profiles[side]);
    }
    return error;
}

const struct command diff_command = {
    .name = "diff",
    .rank = 35,
    .operands = "[BASE NEW]",
    .summary = "tell whether a change helped, or is noise",
    .description = "Compares profiles of any format by function. Without files, it compares " DEFAULT_PROFILE_PATH
                   ".old with\n" DEFAULT_PROFILE_PATH ". Only repeats show the noise between runs, and --run records "
                   "them.\n"
                   "\n"
                   "  sear diff before.sear after.sear -o diff.html\n"
                   "  sear diff --run ./old/app --run ./new/app -n 5\n"
                   "  sear diff --base a1.sear --base a2.sear --new b1.sear --new b2.sear\n"
                   "  sear diff --run ./old/app --run ./new/app --fail-above 5 --markdown\n",
    .groups = groups,
    .settings_size = sizeof(struct diff_settings),
    .defaults = &(const struct diff_settings){.recording = {.run_count = UNSET, .warm_up_count = UNSET},
                                              .order = UNSET,
                                              .limit = UNSET},
    .run = run,
};

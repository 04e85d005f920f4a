/* sear COMMAND: records, prints the summary, and leaves the page beside the profile. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/edit_distance.h"
#include "base/file.h"
#include "cli/command_table.h"
#include "cli/record_options.h"
#include "console/console.h"
#include "console/web_browser.h"
#include "formats/export/html_export.h"
#include "options/input_options.h"
#include "remote/bootstrap.h"
#include "render/text/problems.h"
#include "render/text/report.h"

struct bare_settings {
    struct record_options record;
    struct remote_options remote;
    bool problems;
    const char *served_name;
};

/* NULL where the profile went to a descriptor, a pipe or a device. */
static char *page_path_for(const char *profile_path)
{
    CLEANUP(destination_deinit) struct destination profile = {0};
    error_destroy(destination_find(&profile, profile_path));
    if (strcmp(profile_path, "-") == 0 || !S_ISREG(profile.status.st_mode))
        return NULL;
    struct slice stem = slice_from_string(profile_path);
    if (slice_ends_with(stem, ".sear"))
        stem.size -= strlen(".sear");
    return string_printf("%.*s.html", SLICE_ARGUMENTS(stem));
}

static struct error *write_page(struct profile *profile, const char *const *files, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer page = {0};
    html_export(profile, &(struct html_page_options){.files = files}, &page);
    return file_write(path, buffer_slice(&page));
}

static struct error *print_summary(const struct profile *profile, const char *const *files, const char *page,
                                   bool with_problems)
{
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &(struct selection){0}, &query));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct report_options options = record_begin_summary(files, &text);
    options.page = page;
    TRY(report_write_text(query, &options, &text));
    if (with_problems)
        problems_write(query, (struct file_names){files, 1}, &text);
    /* The command's status matters more than a closed stderr. */
    error_destroy(console_write(STDERR_FILENO, buffer_slice(&text)));
    return NULL;
}

static struct error *present(struct any_recorder recorder, const struct bare_settings *settings)
{
    const char *const files[] = {any_recorder_output_path(recorder), NULL};
    AUTO_FREE char *page = page_path_for(files[0]);
    struct profile *profile = any_recorder_profile(recorder);
    CLEANUP(profile_destroy_at) struct profile *reread = NULL;
    if (!any_recorder_kept_all_rows(recorder)) {
        if (!page) {
            console_warn("no summary: the recording was too long to keep in memory, and did not go to a file");
            return NULL;
        }
        TRY(input_load(&(struct load_options){0}, files, 1, &reread));
        profile = reread;
    }

    struct error *page_error = page ? write_page(profile, files, page) : NULL;
    struct error *error = print_summary(profile, files, page_error ? NULL : page, settings->problems);
    if (page_error) {
        error_destroy(error);
        return page_error;
    }
    if (page && !settings->record.no_open && !settings->record.live && web_browser_can_open())
        console_warn_error(web_browser_open(page));
    return error;
}

static void suggest_subcommand(struct error *error, const char *typed)
{
    struct suggestion suggestion = {.typed = slice_from_string(typed)};
    for (const struct command *const *command = commands; *command; command++)
        suggestion_offer(&suggestion, (*command)->name);
    if (suggestion.best && !strchr(typed, '/'))
        error_advise(error, "Did you mean `sear %s`? A subcommand must be the first argument.", suggestion.best);
}

static struct error *run(struct invocation *invocation)
{
    struct bare_settings *settings = invocation->settings;
    if (settings->served_name)
        return ssh_serve(settings->served_name);
    struct any_recorder recorder;
    struct error *error = record_to_file(&settings->record, &settings->remote, invocation, &recorder);
    if (!error)
        error = present(recorder, settings);
    else if (any_recorder_command_failed_to_run(recorder) && !error->advice)
        suggest_subcommand(error, invocation->operands[0]);
    record_end(recorder, error, invocation);
    return NULL;
}

static const struct option_spec result_options[] = {
    {"problems", 0, NULL, "also print the findings as a compiler's warnings, for an editor", option_store_true,
     offsetof(struct bare_settings, problems)},
    {BOOTSTRAP_SERVE_OPTION, 0, "NAME", NULL, option_store_string, offsetof(struct bare_settings, served_name)},
    {0},
};

static const struct option_group groups[] = {
    {"Recording", record_target_options, offsetof(struct bare_settings, record)},
    {"The profile", record_file_options, offsetof(struct bare_settings, record)},
    {"On another machine", ssh_recording_options, offsetof(struct bare_settings, remote)},
    {"The result", result_options},
    {0},
};

const struct command bare_command = {
    .name = "sear",
    .operands = "[--] [COMMAND...]",
    .summary = "find where a native program's time goes, on the CPU and off it",
    .description = "Runs the command, and says where its time went, on the CPU and off it. Leaves profile.sear, and\n"
                   "profile.html with the flame graph, which it opens on a terminal with a display.\n"
                   "\n"
                   "  sear ./my_program --its --options    a command, until it exits\n"
                   "  sear -p 1234 -d 30s                  a running process, for 30 seconds\n"
                   "  sear --ssh server -p 1234 -d 30s     the same on another machine\n"
                   "  sear -- top                          a command that is named like a subcommand\n",
    .style = OPTIONS_BEFORE_COMMAND,
    .groups = groups,
    .settings_size = sizeof(struct bare_settings),
    .run = run,
    .subcommands = commands,
};

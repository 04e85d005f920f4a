#include <unistd.h>

#include "base/file.h"
#include "base/shell.h"
#include "cli/record_options.h"
#include "console/console.h"
#include "tools/stat/output.h"

#define DEFAULT_EVENTS                                                                                                 \
    "task-clock,page-faults,context-switches,cpu-migrations,cycles,instructions,cache-references,cache-misses,"        \
    "branches,branch-misses"

struct stat_settings {
    struct measurement_request request;
    string_vector events;
    const char *output;
    bool json;
};

#define FIELD(name) offsetof(struct stat_settings, name)

static const struct option_spec options[] = {
    {"event", 'e', "EVENT[,EVENT]", "count these instead of the usual ones; may be repeated", option_store_strings,
     FIELD(events)},
    {"repeat", 'r', "N", "run the command N times, and give the mean and the spread", option_store_integer,
     FIELD(request.runs), .minimum = 1, .maximum = 1000000},
    {"pid", 'p', "PID[,PID]", "count running processes, with all their threads", option_store_pids, FIELD(request.pids),
     .stores_vector = true},
    {"duration", 'd', "D", "with -p, stop after D (10, 500ms, 30m)", option_store_seconds, FIELD(request.duration_ns),
     .minimum = 1},
    {"json", 0, NULL, "write JSON, to standard output", option_store_true, FIELD(json)},
    {"output", 'o', "FILE", "write to FILE; - is standard output", option_store_string, FIELD(output)},
    {0},
};

static const struct option_group groups[] = {{"Options", options}, {0}};

static struct error *check_request(const struct measurement_request *request)
{
    if (!request->command && !request->pids.count)
        return error_advise(error_create(ERROR_USAGE, "nothing to count"), "Give a command, or -p PID.");
    if (request->duration_ns && !request->pids.count)
        return error_create(ERROR_USAGE, "-d needs -p: a command is counted until it exits");
    if (request->runs > 1 && !request->command && !request->duration_ns)
        return error_create(ERROR_USAGE, "-r needs a command or -d, to end each run");
    return NULL;
}

static void describe_target(const struct measurement_request *request, struct buffer *out)
{
    vector_for_each (pid, &request->pids)
        buffer_printf(out, "%s%u", out->size ? ", " : request->pids.count > 1 ? "processes " : "process ", *pid);
    for (const char *const *word = request->command; !request->pids.count && *word; word++) {
        buffer_append_string(out, out->size ? " " : "");
        shell_append_word(out, slice_from_string(*word));
    }
}

static struct error *write_result(const struct stat_settings *settings, const struct measurement *measurement,
                                  struct output_file *file)
{
    CLEANUP(buffer_deinit) struct buffer title = {0};
    CLEANUP(buffer_deinit) struct buffer text = {0};
    describe_target(&settings->request, &title);
    if (settings->json)
        measurement_write_json(measurement, buffer_string(&title), &text);
    else
        measurement_write_text(measurement, buffer_string(&title), console_width(STDERR_FILENO), &text);
    if (!settings->output)
        return console_write(settings->json ? STDOUT_FILENO : STDERR_FILENO, buffer_slice(&text));
    TRY(output_file_write(file, buffer_slice(&text)));
    return output_file_commit(file);
}

static struct error *run(struct invocation *invocation)
{
    struct stat_settings *settings = invocation->settings;
    struct measurement_request *request = &settings->request;
    request->command = invocation->operand_count ? invocation->operands : NULL;
    TRY(check_request(request));
    CLEANUP(event_list_deinit) event_list events = {0};
    if (!settings->events.count)
        TRY(event_list_parse(&events, SLICE(DEFAULT_EVENTS)));
    vector_for_each (list, &settings->events)
        TRY(event_list_parse(&events, slice_from_string(*list)));
    CLEANUP(output_file_deinit) struct output_file file = {0};
    if (settings->output)
        TRY(output_file_open(&file, settings->output));

    struct measurement measurement = {0};
    figure_list_init(&measurement.figures, &events);
    struct error *error = measurement_take(&measurement, request);
    bool could_not_run =
        error && (measurement.exit_status == EXIT_CANNOT_RUN || measurement.exit_status == EXIT_NOT_FOUND);
    if (!error)
        error = write_result(settings, &measurement, &file);
    if (!error || could_not_run)
        invocation->status = measurement.exit_status;
    figure_list_deinit(&measurement.figures);
    return error;
}

const struct command stat_command = {
    .name = "stat",
    .rank = 40,
    .operands = "[--] [COMMAND...]",
    .summary = "count time, memory, faults, switches and hardware events",
    .description = "The table goes to standard error. The exit status is the command's.\n"
                   "\n"
                   "  sear stat ./app\n"
                   "  sear stat -r 10 -e cycles,instructions ./app\n"
                   "  sear stat -p 1234 -d 5s --json\n",
    .style = OPTIONS_BEFORE_COMMAND,
    .groups = groups,
    .settings_size = sizeof(struct stat_settings),
    .defaults = &(const struct stat_settings){.request.runs = 1},
    .run = run,
};

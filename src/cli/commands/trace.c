#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/record_options.h"
#include "console/console.h"
#include "options/input_options.h"
#include "query/traced/calls.h"
#include "record/core/trace_options.h"
#include "remote/relay.h"
#include "render/text/report.h"

struct trace_settings {
    struct record_options record;
    struct remote_options remote;
    struct trace_options trace;
    const char *log; /* "" for stderr */
    const char *histogram;
    struct slowness slower_than;
    bool quiet;
};

struct log_file {
    int fd;
    int failure; /* an errno, after which nothing more is written */
};

static void write_log(void *context, struct slice lines)
{
    struct log_file *log = context;
    if (!log->failure)
        log->failure = fd_write_all(log->fd, lines.data, lines.size);
}

static struct error *store_slowness(UNUSED const struct option_spec *option, const char *value, void *field)
{
    struct selection selection = {0};
    TRY(selection_set(&selection, "slower-than", value));
    *(struct slowness *)field = selection.slower_than;
    return NULL;
}

static struct error *apply_settings(struct trace_settings *settings)
{
    struct trace_options *trace = &settings->trace;
    settings->record.trace = trace;
    bool is_sampled = trace_options_need_samples(trace);
    if (!is_sampled &&
        (settings->record.heap || settings->record.events.count || settings->record.engine || settings->record.rate_hz))
        return error_create(
            ERROR_USAGE,
            "-F, -e, --heap and --engine need --function or --kernel-function: other traces take no samples");
    if (settings->slower_than.kind == SLOWER_THAN_PERCENTILE && (settings->log || !is_sampled))
        return error_advise(
            error_create(ERROR_USAGE, "--slower-than takes a percentile only for functions, and without --log"),
            "Give a duration, such as 1ms.");
    if (settings->slower_than.kind == SLOWER_THAN_LENGTH)
        trace->slower_than_ns = MAX(settings->slower_than.amount, 1);
    if (settings->histogram && slice_starts_with(slice_from_string(settings->histogram), LABEL_ARGUMENT_PREFIX))
        trace->binned_argument = 1 + (unsigned)(settings->histogram[strlen(LABEL_ARGUMENT_PREFIX)] - '0');
    return NULL;
}

/* The samples that fell inside the slow calls of one function. */
static struct error *write_slow_stacks(struct query_engine *engine, const struct trace_settings *settings,
                                       const char *function, struct report_options options, struct buffer *out)
{
    struct selection selection = {.zone = (char *)function, .slower_than = settings->slower_than};
    selection.metric = query_engine_find_metric(engine, METRIC_NAME_WALL) ? METRIC_NAME_WALL : NULL;
    CLEANUP(query_destroy_at) struct query *query = NULL;
    error_destroy(query_create(engine, &selection, &query));
    if (!query || !query->total)
        return NULL;
    options.view = "tree";
    options.histogram = NULL;
    buffer_append_char(out, '\n');
    return report_write_text(query, &options, out);
}

static struct error *print_result(const struct profile *profile, const char *const *files,
                                  const struct trace_settings *settings)
{
    enum { MOST_TREES = 3 };
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &(struct selection){0}, &query));
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct report_options options = record_begin_summary(files, &text);
    options.view = "syscalls";
    options.histogram = settings->histogram;
    TRY(report_write_text(query, &options, &text));

    CLEANUP(call_table_deinit) call_table calls;
    query_call_costs(query, &calls);
    size_t trees = 0;
    vector_for_each (call, &calls)
        if (settings->slower_than.kind && !call->is_syscall && !call->is_instant && trees++ < MOST_TREES)
            TRY(write_slow_stacks(engine, settings, call->name, options, &text));
    error_destroy(console_write(STDERR_FILENO, buffer_slice(&text)));
    return NULL;
}

static struct error *present(struct any_recorder recorder, const struct trace_settings *settings)
{
    const char *const files[] = {any_recorder_output_path(recorder), NULL};
    if (any_recorder_kept_all_rows(recorder))
        return print_result(any_recorder_profile(recorder), files, settings);
    struct stat status;
    if (strcmp(files[0], "-") == 0 || stat(files[0], &status) != 0 || !S_ISREG(status.st_mode)) {
        console_warn("no summary: the trace was too long to keep in memory, and did not go to a file");
        return NULL;
    }
    CLEANUP(profile_destroy_at) struct profile *reread = NULL;
    TRY(input_load(&(struct load_options){0}, files, 1, &reread));
    return print_result(reread, files, settings);
}

static struct error *run(struct invocation *invocation)
{
    struct trace_settings *settings = invocation->settings;
    TRY(apply_settings(settings));
    CLEANUP(output_file_deinit) struct output_file file = {0};
    bool logs_to_file = settings->log && settings->log[0] && !relay_pipes();
    if (logs_to_file)
        TRY(output_file_open(&file, settings->log) ?: output_file_publish(&file));
    struct log_file log = {logs_to_file ? file.fd : STDERR_FILENO};
    settings->trace.write_log = settings->log ? write_log : NULL;
    settings->trace.log_context = &log;

    struct any_recorder recorder;
    struct error *error = record_to_file(&settings->record, &settings->remote, invocation, &recorder);
    if (!error && !settings->quiet)
        error = present(recorder, settings);
    if (!error && logs_to_file && log.failure && log.failure != EPIPE)
        error = error_from_system(log.failure, "cannot write %s", settings->log);
    record_end(recorder, error, invocation);
    return NULL;
}

#define FIELD(name) offsetof(struct trace_settings, name)

static const struct option_spec subject_options[] = {
    {"syscall", 0, "NAME[,NAME]", "these system calls; globs and 'all' too (all, unless something else is named)",
     option_store_strings, FIELD(trace.syscalls)},
    {"function", 0, "[FILE:]F", "a function of the program or its libraries; may be repeated", option_store_strings,
     FIELD(trace.functions)},
    {"tracepoint", 0, "GROUP:NAME", "a tracepoint of the kernel, such as sched:sched_switch", option_store_strings,
     FIELD(trace.tracepoints)},
    {"kernel-function", 0, "F", "a function of the kernel, such as vfs_read", option_store_strings,
     FIELD(trace.kernel_functions)},
    {0},
};

static const struct option_spec result_options[] = {
    {"log", 0, "FILE", "print a line for each call, on stderr or into FILE", option_store_string, FIELD(log),
     .argument_optional = true},
    {"hist", 0, "KEY", "draw histograms of latency, size, or arg0 to arg5", option_store_string, FIELD(histogram),
     call_histogram_keys},
    {"slower-than", 0, "D|p99", "log, and take stacks of, slow calls alone; show the stacks inside slow functions",
     store_slowness, FIELD(slower_than)},
    {"quiet", 'q', NULL, "print no summary", option_store_true, FIELD(quiet)},
    {0},
};

static const struct option_group groups[] = {
    {"What to trace", subject_options},
    {"The result", result_options},
    {"Recording", record_target_options, FIELD(record)},
    {"The profile", record_file_options, FIELD(record)},
    {"On another machine", ssh_recording_options, FIELD(remote)},
    {0},
};

const struct command trace_command = {
    .name = "trace",
    .rank = 15,
    .operands = "[--] [COMMAND...]",
    .summary = "count every system call or chosen function, with its latency and its caller",
    .description = "Counts in the kernel, follows threads and child processes, and writes profile.sear.\n"
                   "It needs root, or CAP_BPF and CAP_PERFMON. The exit status is the command's.\n"
                   "\n"
                   "  sear trace ./server                                  calls, errors, bytes, files and callers\n"
                   "  sear trace --syscall openat --log ./app              the files that it opens\n"
                   "  sear trace --syscall read --hist size -p 1234        the sizes of a process's reads\n"
                   "  sear trace --function parse --slower-than 1ms ./app  the stacks inside slow calls\n"
                   "  sear trace --syscall execve --log -a                 every program that starts\n",
    .style = OPTIONS_BEFORE_COMMAND,
    .groups = groups,
    .settings_size = sizeof(struct trace_settings),
    .run = run,
};

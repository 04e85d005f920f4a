#include "cli/record_options.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console/console.h"
#include "console/progress_line.h"
#include "process/mpi_rank.h"
#include "record/sources.h"
#include "remote/host_recording.h"

struct error *option_store_pids(UNUSED const struct option_spec *option, const char *value, void *field)
{
    u32_vector *pids = field;
    struct slice rest = slice_from_string(value), word = rest;
    do {
        uint64_t pid;
        if (!slice_split(&rest, ',', &word) || !slice_to_u64(word, 10, &pid) || pid == 0 || pid > INT32_MAX)
            return error_create(ERROR_USAGE, "'%.*s' is not a process id", SLICE_ARGUMENTS(word));
        vector_push(pids, (uint32_t)pid);
    } while (rest.size);
    return NULL;
}

static struct error *store_source(const struct option_spec *option, UNUSED const char *value, void *field)
{
    *(enum source_embedding *)field = (enum source_embedding)option->tag;
    return NULL;
}

struct error *option_store_heap(UNUSED const struct option_spec *option, const char *value, void *field)
{
    uint64_t bytes = HEAP_DEFAULT_BYTES_PER_SAMPLE;
    bool is_exact = value && strcmp(value, "exact") == 0;
    if (value && !is_exact && (!slice_to_u64(slice_from_string(value), 10, &bytes) || !bytes || bytes > INT32_MAX))
        return error_create(ERROR_USAGE, "'%s' is neither 'exact' nor a number of bytes from 1 to %d", value,
                            INT32_MAX);
    *(int64_t *)field = is_exact ? HEAP_EXACT : (int64_t)bytes;
    return NULL;
}

#define FIELD(name) offsetof(struct record_options, name)

const struct option_spec record_target_options[] = {
    {"pid", 'p', "PID[,PID]", "record running processes, with all their threads", option_store_pids, FIELD(pids),
     .stores_vector = true},
    {"all", 'a', NULL, "record the whole machine", option_store_true, FIELD(whole_machine)},
    {"cgroup", 0, "PATH", "record a cgroup, such as a container or a service", option_store_string, FIELD(cgroup)},
    {"duration", 'd', "D", "stop recording after D (10, 500ms, 30m); a command runs on", option_store_seconds,
     FIELD(duration_ns), .minimum = 1},
    {"delay", 0, "D", "begin after D", option_store_duration, FIELD(delay_ns)},
    {"paused", 0, NULL, "begin paused, until sear_resume(); SIGUSR1 to sear resumes and pauses", option_store_true,
     FIELD(paused)},
    {"freq", 'F', "HZ", "samples for each second of CPU time (999)", option_store_integer, FIELD(rate_hz), .minimum = 1,
     .maximum = HIGHEST_RATE_HZ},
    {"event", 'e', "EVENT[,EVENT]", "also sample these, each as a metric: page-faults, cache-misses...",
     option_store_strings, FIELD(events)},
    {"heap", 0, "exact|BYTES", "also profile a command's heap: a sample for every BYTES (32768), or every call",
     option_store_heap, FIELD(heap), .argument_optional = true},
    {"engine", 0, "ENGINE", "auto, bpf, perf or timer (auto: the best that is allowed)", option_store_string,
     FIELD(engine), .value_at = sources_engine_name},
    {"no-waits", 0, NULL, "leave out the time that threads spend off the CPU", option_store_true, FIELD(no_waits)},
    {"debug-dir", 0, "DIR", "look here for debug files too; may be repeated", option_store_strings,
     FIELD(debug_folders)},
    {NULL, 'g', NULL, NULL, option_store_nothing},
    {"call-graph", 0, "MODE", "accepted and ignored, like -g: stacks are always recorded", option_store_nothing},
    {0},
};

const struct option_spec record_file_options[] = {
    {"output", 'o', "FILE", "the profile (profile.sear); %p, %h and %r are the pid, host and MPI rank",
     option_store_string, FIELD(output)},
    {"keep-last", 0, "D", "keep only the last D of a long recording, such as 30s", option_store_duration,
     FIELD(keep_last_ns), .minimum = 1},
    {"live", 0, NULL, "show the recording in the browser while it runs", option_store_true, FIELD(live)},
    {"listen", 0, "ADDRESS", "with --live, serve on HOST:PORT, HOST or PORT (127.0.0.1, any free port)",
     option_store_string, FIELD(listen)},
    {"no-open", 0, NULL, "do not open a browser", option_store_true, FIELD(no_open)},
    {"label", 0, "KEY=VALUE", "label the run; may be repeated", option_store_strings, FIELD(labels)},
    {"source", 0, NULL, "embed the hottest functions' source (the default for a command)", store_source, FIELD(source),
     .tag = EMBED_SOURCE_ALWAYS},
    {"no-source", 0, NULL, "embed no source", store_source, FIELD(source), .tag = EMBED_SOURCE_NEVER},
    {0},
};

static struct error *check_options(const struct record_options *options, const struct remote_options *remote)
{
    if ((options->pids.count > 0) + options->whole_machine + (options->cgroup != NULL) > 1)
        return error_create(ERROR_USAGE, "-p, -a and --cgroup cannot be combined");
    if (!options->command && !record_options_attach(options))
        return error_advise(error_create(ERROR_USAGE, "nothing to record"), "Give a command, -p PID, --cgroup or -a.");
    if (options->listen && !options->live)
        return error_create(ERROR_USAGE, "--listen needs --live");
    if (remote->debuginfod && !remote->host)
        return error_advise(error_create(ERROR_USAGE, "--debuginfod needs --ssh"),
                            "Name a profile afterwards: sear symbolize --debuginfod");
    if (options->live && options->output && strcmp(options->output, "-") == 0)
        return error_create(ERROR_USAGE, "--live follows a file, and so cannot be combined with -o -");
    if (options->keep_last_ns && options->heap)
        return error_create(ERROR_USAGE,
                            "--keep-last cannot be combined with --heap, whose figures need the whole run");
    return NULL;
}

struct error *record_begin(struct record_options *options, const struct remote_options *remote,
                           struct invocation *invocation, struct any_recorder *recorder)
{
    options->command = invocation->operand_count ? invocation->operands : NULL;
    if (relay_pipes())
        _exit(host_record(options, relay_pipes()));
    if (remote->host) {
        struct remote_options order = *remote;
        order.command = invocation->command->name;
        order.arguments = invocation->arguments;
        *recorder = (struct any_recorder){.remote = remote_recorder_create(options, order)};
    } else {
        *recorder = (struct any_recorder){.local = recorder_create(options)};
    }
    TRY(check_options(options, remote));
    return any_recorder_start(*recorder);
}

void record_end(struct any_recorder recorder, struct error *error, struct invocation *invocation)
{
    if (error)
        console_print_error(error);
    struct error *loss = NULL;
    if (recorder.remote)
        loss = remote_recorder_wait(recorder.remote, &invocation->status);
    else
        invocation->status = recorder_wait(recorder.local);
    if (loss)
        console_print_error(loss);
    bool keeps_status = recorder.remote && remote_recorder_was_interrupted(recorder.remote);
    if (loss && !keeps_status) {
        invocation->status = invocation->operand_count ? EXIT_OWN_ERROR : EXIT_FAILED;
    } else if (error && !keeps_status && !any_recorder_command_failed_to_run(recorder)) {
        int own_status = error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILED;
        invocation->status = invocation->operand_count ? EXIT_OWN_ERROR : own_status;
    }
    error_destroy(error);
    error_destroy(loss);
    any_recorder_destroy(recorder);
}

/* For --live: `sear view --follow` beside the recording. Its address goes to stderr, since stdout is the target's. */
struct live_view {
    pid_t pid;   /* 0 if none runs */
    int stop_fd; /* closing it, or our death, tells the viewer that the recording is over */
};

/* In a process group of its own, so that the Ctrl-C which ends the target leaves it time to serve the end. */
static int spawn_sear(pid_t *pid, const char *const *arguments, int input_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGTTOU);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int code = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static struct error *live_view_start(struct live_view *view, const char *path, const struct record_options *options)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_from_system(errno, "cannot start the live view");
    const char *arguments[10] = {"sear", "view", "--follow", "--until-eof", "--listen", options->listen ?: ""},
               **next = arguments + 6;
    if (options->no_open)
        *next++ = "--no-open";
    *next++ = "--";
    *next = path;
    int code = spawn_sear(&view->pid, arguments, ends[0]);
    close(ends[0]);
    view->stop_fd = ends[1];
    if (!code)
        return NULL;
    view->pid = 0;
    close(ends[1]);
    return error_from_system(code, "cannot start the live view");
}

/* Waits while an open page fetches the rest. */
static void live_view_stop(struct live_view *view)
{
    if (!view->pid)
        return;
    close(view->stop_fd);
    TEMP_FAILURE_RETRY(waitpid(view->pid, NULL, 0));
}

struct error *record_to_file(struct record_options *options, const struct remote_options *remote,
                             struct invocation *invocation, struct any_recorder *recorder)
{
    /* Ranks that shared a name would replace each other's file. */
    if (!options->output)
        options->output = mpi_has_peers() ? "profile.%r.sear" : "profile.sear";
    TRY(record_begin(options, remote, invocation, recorder));
    CLEANUP(live_view_stop) struct live_view view = {0};
    if (options->live)
        console_warn_error(live_view_start(&view, any_recorder_output_path(*recorder), options));
    if (!options->command && !options->duration_ns && isatty(STDERR_FILENO))
        error_destroy(console_write(STDERR_FILENO, SLICE("sear: recording until Ctrl-C; the target will run on\n")));
    /* A remote recorder writes the command's output meanwhile, and shows its own progress. */
    if (recorder->remote)
        return any_recorder_run(*recorder, NULL);
    progress_line_show();
    struct error *error = any_recorder_run(*recorder, NULL);
    progress_line_hide();
    return error;
}

struct report_options record_begin_summary(const char *const *files, struct buffer *text)
{
    /* The command's last line may lack its end. */
    if (isatty(STDERR_FILENO))
        buffer_append_char(text, '\n');
    struct report_options options = REPORT_DEFAULTS;
    options.color = console_has_color(STDERR_FILENO);
    options.width = console_width(STDERR_FILENO);
    options.files = files;
    options.file_count = 1;
    return options;
}

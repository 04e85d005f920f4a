#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "profile/builder.h"
#include "record/core/cpu_ledger.h"
#include "record/recorder_state.h"

struct recorder *recorder_create(const struct record_options *options)
{
    struct recorder *recorder = memory_new(struct recorder);
    recorder->debug_search.folders = options->debug_folders;
    recorder->is_paused_by_user = options->paused;
    recorder->is_delayed = options->delay_ns > 0;

    struct recording *recording = &recorder->recording;
    recording->options = options;
    recording->profile = profile_create();
    struct tracker_options tracking = {
        .live = true,
        .labels_ranks = !record_options_attach(options),
        .debug_search = &recorder->debug_search,
        .kernel_lookup = {kernel_names_find, &recorder->kernel_names},
    };
    recording->tracker = tracker_create(recording->profile, &tracking);
    recording->collector = collector_create();
    recording->ledger = cpu_ledger_create(recording->profile);
    launch_init(&recording->launch);
    cpu_set_init(&recording->cpus, SYSFS_ROOT);
    return recorder;
}

static void stop_sources(struct recorder *recorder)
{
    collector_stop(recorder->recording.collector);
    sources_destroy(&recorder->sources);
}

void recorder_destroy(struct recorder *recorder)
{
    if (!recorder)
        return;
    struct recording *recording = &recorder->recording;
    stop_sources(recorder);
    collector_destroy(recording->collector);
    cpu_ledger_destroy(recording->ledger);
    tracker_destroy(recording->tracker);
    kernel_names_deinit(&recorder->kernel_names);
    profile_destroy(recording->profile);
    launch_deinit(&recording->launch);
    target_deinit(&recording->target);
    cpu_set_deinit(&recording->cpus);

    retention_destroy(recorder->retention);
    record_output_deinit(&recorder->output);
    run_facts_deinit(&recorder->facts);
    code_heat_deinit(&recorder->heat);
    source_access_deinit(&recorder->source_access);
    signal_watch_close(&recorder->signals);
    memory_free(recorder);
}

static void raise_soft_limit(int resource)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < limit.rlim_max) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(resource, &limit);
    }
}

static bool embeds_source(const struct recording *recording)
{
    enum source_embedding choice = recording->options->source;
    return choice == EMBED_SOURCE_ALWAYS ||
           (choice == EMBED_SOURCE_IF_LAUNCHED && recording->target.kind == TARGET_COMMAND);
}

static struct error *before_fork(void *sources)
{
    return sources_before_fork(sources);
}

/* All that can fail before the command runs. */
static struct error *prepare(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    const struct record_options *options = recording->options;
    struct target *target = &recording->target;
    TRY(target_init(target, options));
    TRY(run_facts_describe(recording));
    raise_soft_limit(RLIMIT_NOFILE);
    raise_soft_limit(RLIMIT_MEMLOCK);

    recording->paused = target->kind != TARGET_COMMAND || recorder->is_paused_by_user || recorder->is_delayed;
    TRY(sources_create(&recorder->sources, recording));
    recording->launch.joins_stdout_to_stderr = options->output && strcmp(options->output, "-") == 0;
    if (target->kind == TARGET_COMMAND) {
        TRY(launch_start_from_thread(&recording->launch, options->command, before_fork, &recorder->sources));
        vector_push(&target->pids, (uint32_t)recording->launch.pid);
    } else if (options->command) {
        TRY(launch_start(&recording->launch, options->command));
    }

    uint32_t pid = target->pids.count ? target->pids.items[0] : (uint32_t)getpid();
    if (options->output)
        TRY(record_output_open(&recorder->output, options->output, pid));
    if (options->output && options->keep_last_ns)
        TRY(retention_create(&recorder->output, options->keep_last_ns, &recorder->retention));
    if (target->pids.count && embeds_source(recording))
        source_access_init(&recorder->source_access, (pid_t)pid);
    TRY(sources_attach(&recorder->sources));
    return collector_start(recording->collector);
}

struct error *recorder_start(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    TRY(signal_watch_open(&recorder->signals));
    TRY(prepare(recorder));

    run_facts_start(&recorder->facts, recording);
    recorder->facts.has_sampled = !recording->paused;
    recorder->facts.has_paused = recording->paused;
    recorder_pause(recorder, recorder->is_paused_by_user || recorder->is_delayed);
    if (recording->options->command)
        TRY(launch_release(&recording->launch));
    return recorder->output.path ? record_output_begin(&recorder->output) : NULL;
}

static struct error *finish_file(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    struct code_embedding_options options = {
        .binaries = {tracker_module_binary, recording->tracker},
        .source_access = embeds_source(recording) ? &recorder->source_access : NULL,
    };
    code_heat_observe(&recorder->heat, recording->profile);
    code_embed(recording->profile, &recorder->heat, &options);
    if (recorder->retention)
        TRY(retention_flush(recorder->retention, recording->profile, true));
    return sear_writer_finish(recorder->output.writer, recording->profile);
}

struct error *recorder_run(struct recorder *recorder, const struct recorder_observer *observer)
{
    struct recording *recording = &recorder->recording;
    struct error *error = recorder_loop(recorder, observer);

    /* The command is reaped only after this, so that its clock can still be read. */
    run_facts_update(&recorder->facts, recording, clock_now_ns());
    recorder_pause(recorder, true);
    cpu_ledger_settle(recording->ledger, SETTLE_PAUSE, collector_deliver(recording->collector));
    if (launch_has_exited(&recording->launch))
        launch_wait(&recording->launch);
    tracker_collect_names(recording->tracker);
    sources_finish(&recorder->sources);
    stop_sources(recorder);
    if (error) {
        bool runs_on = recording->target.kind != TARGET_COMMAND || recording->launch.state == LAUNCH_RUNNING;
        return error_advise(error, "The recording has ended, and what was written until now can be read.%s",
                            runs_on ? " The target runs on." : "");
    }

    tracker_finish_names(recording->tracker);
    run_facts_finish(&recorder->facts, recording);
    if (recorder->output.writer)
        TRY(finish_file(recorder));
    profile_finish(recording->profile);
    return NULL;
}

struct profile *recorder_profile(const struct recorder *recorder)
{
    return recorder->recording.profile;
}

bool recorder_kept_all_rows(const struct recorder *recorder)
{
    return !recorder->has_dropped_rows;
}

const char *recorder_output_path(const struct recorder *recorder)
{
    return recorder->output.path;
}

void recorder_signal_command(struct recorder *recorder, int signal_number)
{
    if (recorder->recording.launch.state == LAUNCH_RUNNING)
        kill(recorder->recording.launch.pid, signal_number);
}

bool recorder_command_runs(const struct recorder *recorder)
{
    return recorder->recording.launch.state == LAUNCH_RUNNING && !launch_has_exited(&recorder->recording.launch);
}

int recorder_wait(struct recorder *recorder)
{
    struct launch *launch = &recorder->recording.launch;
    if (launch->state == LAUNCH_NOT_STARTED || launch->state == LAUNCH_HELD)
        return 0;
    stop_sources(recorder);
    while (!launch_has_exited(launch)) {
        if (recorder->abandons_command)
            return 128 + SIGINT;
        poll(&(struct pollfd){recorder->signals.fd, POLLIN}, 1, -1);
        recorder->abandons_command = signal_watch_read(&recorder->signals, launch).insisted;
    }
    launch_wait(launch);
    return launch_exit_status(launch);
}

bool recorder_command_failed_to_run(const struct recorder *recorder)
{
    return recorder->recording.launch.exec_failure != 0;
}

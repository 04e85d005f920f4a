#include "record/recorder.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "binary/search/debug_search.h"
#include "embed/code_embedding.h"
#include "linux/bpf/kernel_names.h"
#include "linux/launch/signals.h"
#include "profile/builder.h"
#include "query/numeric/saturating.h"
#include "record/core/cpu_accounting.h"
#include "record/core/retention.h"
#include "record/core/run_facts.h"
#include "record/sources.h"

/* Samples are cheaper in large batches, while the unwinder's tables are in the CPU's caches. The collector asks for an
 * earlier delivery when it needs one. */
struct pace {
    int64_t delivery_ns, reconcile_ns, flush_ns;
};

static const struct pace usual_pace = {100 * NS_PER_MS, 150 * NS_PER_MS, 400 * NS_PER_MS};

/* For a running service at a low rate, as an agent records it: there, waking up would cost more than the samples. Not
 * if a source subscribes to the sink, since it must keep up with the threads. */
static const struct pace slow_pace = {400 * NS_PER_MS, 600 * NS_PER_MS, 600 * NS_PER_MS};
enum { SLOW_RATE_HZ = 100 };

/* Up to here the caller can make a summary without reading the file back. */
enum { KEPT_ROWS_LIMIT = 200000 };

/* When each thing is next due. */
struct deadlines {
    int64_t reconcile_ns, flush_ns, update_ns, resume_ns, end_ns;
    struct pace pace;
};

struct recorder {
    struct recording recording;
    source_list sources;
    struct signal_watch signals;
    struct record_output output;
    struct file_retention *retention; /* with --keep-last */
    struct run_facts facts;
    struct debug_search debug_search;
    struct kernel_names kernel_names;
    struct code_heat heat;
    struct source_access source_access;

    bool is_paused_by_user, is_delayed; /* either one pauses the recording */
    bool has_dropped_rows;
    bool abandons_command; /* the user insists on leaving while it still runs */
};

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
    recording->accounting = cpu_accounting_create(recording->profile);
    recording->sink = (struct sink){&recording->target, recording->tracker, recording->accounting};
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
    sink_deinit(&recording->sink);
    cpu_accounting_destroy(recording->accounting);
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

bool recorder_embeds_source(const struct record_options *options)
{
    return options->source == EMBED_SOURCE_ALWAYS ||
           (options->source == EMBED_SOURCE_IF_LAUNCHED && !record_options_attach(options));
}

static struct error *before_fork(void *context)
{
    struct recorder *recorder = context;
    SOURCES_TRY(&recorder->sources, before_fork);
    return NULL;
}

/* All that can fail before the command runs. */
static struct error *prepare(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    const struct record_options *options = recording->options;
    struct target *target = &recording->target;
    TRY(target_init(target, options));
    TRY(run_facts_describe(recording));
    launch_raise_own_limit(RLIMIT_NOFILE);
    launch_raise_own_limit(RLIMIT_MEMLOCK);

    recording->paused = target->kind != TARGET_COMMAND || recorder->is_paused_by_user || recorder->is_delayed;
    TRY(sources_create(&recorder->sources, recording));
    recording->launch.joins_stdout_to_stderr = options->output && strcmp(options->output, "-") == 0;
    if (target->kind == TARGET_COMMAND) {
        TRY(launch_start_from_thread(&recording->launch, options->command, before_fork, recorder));
        vector_push(&target->pids, (uint32_t)recording->launch.pid);
    } else if (options->command) {
        TRY(launch_start(&recording->launch, options->command));
    }

    uint32_t pid = recorder_target_pid(recorder);
    if (options->output)
        TRY(record_output_open(&recorder->output, options->output, pid));
    if (options->output && options->keep_last_ns)
        TRY(retention_create(&recorder->output, options->keep_last_ns, &recorder->retention));
    if (target->pids.count && recorder_embeds_source(options))
        source_access_init(&recorder->source_access, (pid_t)pid);
    SOURCES_TRY(&recorder->sources, attach);
    return collector_start(recording->collector);
}

static int64_t deliver(struct recorder *recorder)
{
    int64_t time_ns = collector_deliver(recorder->recording.collector);
    SOURCES_CALL(&recorder->sources, tick, time_ns);
    tracker_collect_names(recorder->recording.tracker);
    return time_ns;
}

static void reconcile(struct recorder *recorder, enum reconcile_mode mode)
{
    cpu_accounting_read_clocks(recorder->recording.accounting, mode);
    cpu_accounting_reconcile(recorder->recording.accounting, mode, deliver(recorder));
}

/* Hands over all events so far, and reconciles the CPU time. */
static void set_paused(struct recorder *recorder, bool paused)
{
    struct recording *recording = &recorder->recording;
    if (paused == recording->paused)
        return;

    if (paused) {
        SOURCES_CALL(&recorder->sources, set_paused, true);
        reconcile(recorder, RECONCILE_FULLY);
    } else {
        /* Threads that were born a moment ago must be known, for their clocks to be read. */
        deliver(recorder);
        reconcile(recorder, RECONCILE_PAUSE);
        SOURCES_CALL(&recorder->sources, set_paused, false);
        recorder->facts.has_sampled = true;
    }
    recording->paused = paused;
}

struct error *recorder_start(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    TRY(signal_watch_open(&recorder->signals));
    TRY(prepare(recorder));

    run_facts_start(&recorder->facts, recording);
    recorder->facts.has_sampled = !recording->paused;
    recorder->facts.has_paused = recording->paused;
    set_paused(recorder, recorder->is_paused_by_user || recorder->is_delayed);
    if (recording->options->command)
        TRY(launch_release(&recording->launch));
    return recorder->output.path ? record_output_begin(&recorder->output) : NULL;
}

bool recorder_holds_too_many_rows(const struct profile *profile)
{
    size_t row_count =
        profile->spans.count + profile->call_sums.count + profile->counter_values.count + profile->markers.count;
    vector_for_each (metric, &profile->metrics)
        row_count += (*metric)->row_count;
    return row_count > KEPT_ROWS_LIMIT;
}

static struct error *flush(struct recorder *recorder)
{
    struct profile *profile = recorder->recording.profile;
    run_facts_update(&recorder->facts, &recorder->recording, clock_now_ns());
    if (!recorder->output.writer)
        return NULL;

    recorder->has_dropped_rows |= recorder_holds_too_many_rows(profile) || recorder->retention;
    code_heat_observe(&recorder->heat, profile);
    if (recorder->retention)
        return retention_flush(recorder->retention, profile, false);
    return sear_writer_flush(recorder->output.writer, profile, recorder->has_dropped_rows);
}

static bool is_due(int64_t *due_ns, int64_t now_ns, int64_t interval_ns)
{
    if (now_ns < *due_ns)
        return false;
    *due_ns = now_ns + interval_ns;
    return true;
}

/* Returns whether the observer should be called at once. */
static bool wait_for_work(const struct recorder *recorder, const struct deadlines *due, int input_fd)
{
    int64_t now_ns = clock_now_ns();
    int64_t until_ns = MIN(now_ns + due->pace.delivery_ns, due->end_ns);
    until_ns = MIN(until_ns, MIN(due->resume_ns, due->update_ns));
    struct timespec timeout = {.tv_nsec = MAX(until_ns - now_ns, 0)};
    struct pollfd watched[] = {
        {input_fd, POLLIN},
        {recorder->signals.fd, POLLIN},
        {collector_ready_fd(recorder->recording.collector), POLLIN},
    };
    return ppoll(watched, ARRAY_COUNT(watched), &timeout, NULL) < 0 ? errno == EINTR : watched[0].revents != 0;
}

/* Returns whether the recording should end. */
static bool obey_signals(struct recorder *recorder)
{
    const struct recording *recording = &recorder->recording;
    struct signal_news news = signal_watch_read(&recorder->signals, &recording->launch);
    recorder->is_paused_by_user ^= news.toggles_pause;
    recorder->abandons_command = news.insisted;
    if (news.insisted || (news.stop && recording->target.kind != TARGET_COMMAND))
        return true;
    return launch_has_exited(&recording->launch);
}

static struct deadlines first_deadlines(const struct recorder *recorder, const struct recorder_observer *observer)
{
    const struct record_options *options = recorder->recording.options;
    int64_t start_ns = recorder->recording.profile->run.start_ns;
    int64_t resume_ns = saturating_add(start_ns, options->delay_ns);
    bool is_slow = record_options_rate(options) <= SLOW_RATE_HZ && !options->command && !observer &&
                   !recorder->recording.sink.subscribers.count;
    struct pace pace = is_slow ? slow_pace : usual_pace;
    return (struct deadlines){
        .reconcile_ns = start_ns + pace.reconcile_ns,
        .flush_ns = start_ns + pace.flush_ns,
        .update_ns = observer ? start_ns : INT64_MAX,
        .resume_ns = resume_ns,
        .end_ns = options->duration_ns ? saturating_add(resume_ns, options->duration_ns) : INT64_MAX,
        .pace = pace,
    };
}

/* Runs until it is time to stop, or the file cannot be written. */
static struct error *run_loop(struct recorder *recorder, const struct recorder_observer *observer)
{
    struct recording *recording = &recorder->recording;
    struct deadlines due = first_deadlines(recorder, observer);
    TRY(flush(recorder));
    for (;;) {
        bool has_input = wait_for_work(recorder, &due, observer ? observer->input_fd : -1);
        int64_t now_ns = clock_now_ns();
        if (obey_signals(recorder) || now_ns >= due.end_ns)
            return NULL;
        if (now_ns >= due.resume_ns) {
            recorder->is_delayed = false;
            due.resume_ns = INT64_MAX;
        }
        SOURCES_CALL(&recorder->sources, take_pause_request, &recorder->is_paused_by_user);
        set_paused(recorder, recorder->is_paused_by_user || recorder->is_delayed);
        SOURCES_CALL(&recorder->sources, answer_pause_request);
        recorder->facts.has_paused |= recording->paused;

        /* Samples become rows at a reconciliation, and the observer must have them all. */
        bool updates = observer && (is_due(&due.update_ns, now_ns, observer->interval_ns) || has_input);
        if (!is_due(&due.reconcile_ns, now_ns, due.pace.reconcile_ns) && !updates)
            deliver(recorder);
        else if (target_has_ended(&recording->target))
            return NULL;
        else if (recording->paused)
            cpu_accounting_reconcile(recording->accounting, RECONCILE_PAUSE, deliver(recorder));
        else
            reconcile(recorder, RECONCILE_RUNNING);

        if (is_due(&due.flush_ns, now_ns, due.pace.flush_ns) || (updates && recorder->output.writer))
            TRY(flush(recorder));
        if (updates && !observer->update(observer->context, recording->profile))
            return NULL;
    }
}

static struct error *finish_file(struct recorder *recorder)
{
    struct recording *recording = &recorder->recording;
    struct code_embedding_options options = {
        .binaries = {tracker_module_binary, recording->tracker},
        .source_access = recorder_embeds_source(recording->options) ? &recorder->source_access : NULL,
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
    struct error *error = run_loop(recorder, observer);

    /* The command is reaped only after this, so that its clock can still be read. */
    run_facts_update(&recorder->facts, recording, clock_now_ns());
    set_paused(recorder, true);
    cpu_accounting_reconcile(recording->accounting, RECONCILE_PAUSE, collector_deliver(recording->collector));
    if (launch_has_exited(&recording->launch))
        launch_wait(&recording->launch);
    tracker_collect_names(recording->tracker);
    SOURCES_CALL(&recorder->sources, finish);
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

uint32_t recorder_target_pid(const struct recorder *recorder)
{
    const u32_vector *pids = &recorder->recording.target.pids;
    return pids->count ? pids->items[0] : (uint32_t)getpid();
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

#include "remote/remote_recorder.h"

#include <unistd.h>

#include "base/clock.h"
#include "console/progress_line.h"
#include "profile/builder.h"
#include "record/core/retention.h"
#include "remote/advice.h"
#include "remote/local_names.h"
#include "remote/messages.h"
#include "remote/mirror.h"
#include "remote/session.h"

struct remote_recorder {
    const struct record_options *options;
    struct remote_options remote;
    struct remote_session session;
    struct remote_news last_news; /* once the recording has ended, or failed */
    uint32_t target_pid;
    bool has_begun;

    struct profile *profile;
    struct profile_mirror *mirror;
    struct debug_search search;
    struct local_names *names;

    struct record_output output;
    struct file_retention *retention;
    struct code_heat heat;
    bool has_dropped_rows;
};

struct remote_recorder *remote_recorder_create(const struct record_options *options, struct remote_options remote)
{
    struct remote_recorder *recorder = memory_new(struct remote_recorder);
    *recorder = (struct remote_recorder){options, remote, .profile = profile_create()};
    vector_for_each (folder, &options->debug_folders)
        vector_push(&recorder->search.folders, *folder);
    /* The program may have been built here, at the path that the user has typed. */
    struct stat program;
    if (options->command && stat(options->command[0], &program) == 0 && S_ISREG(program.st_mode))
        vector_push(&recorder->search.folders, options->command[0]);
    recorder->names = local_names_create(recorder->profile, &recorder->search);
    recorder->mirror =
        profile_mirror_create(recorder->profile, (struct label_editor){local_names_name_lock, recorder->names});
    return recorder;
}

void remote_recorder_destroy(struct remote_recorder *recorder)
{
    if (!recorder)
        return;
    retention_destroy(recorder->retention);
    record_output_deinit(&recorder->output);
    code_heat_deinit(&recorder->heat);
    local_names_destroy(recorder->names);
    vector_deinit(&recorder->search.folders);
    profile_mirror_destroy(recorder->mirror);
    profile_destroy(recorder->profile);
    error_destroy(recorder->last_news.error);
    remote_session_close(&recorder->session);
    memory_free(recorder);
}

/* %h is the host as the user has named it. What the host calls itself could be a path. */
static struct error *open_output(struct remote_recorder *recorder)
{
    const struct record_options *options = recorder->options;
    if (!options->output)
        return NULL;
    struct slice host = slice_basename(slice_from_string(recorder->remote.host));
    const char *sign = slice_find_last(host, '@');
    TRY(record_output_open_for_host(&recorder->output, options->output, recorder->target_pid,
                                    sign ? sign + 1 : host.data));
    if (options->keep_last_ns && !recorder->retention)
        TRY(retention_create(&recorder->output, options->keep_last_ns, &recorder->retention));
    return NULL;
}

static void take_news(struct remote_recorder *recorder)
{
    struct link *link = recorder->session.link;
    while (!recorder->last_news.kind) {
        struct slice arrived = link_peek(link, STREAM_NEWS), rest = arrived;
        struct remote_news news;
        remote_session_fail(&recorder->session, remote_news_read(&rest, &news));
        link_take(link, STREAM_NEWS, arrived.size - rest.size);
        if (news.kind != NEWS_BEGAN) {
            recorder->last_news = news;
            return;
        }
        recorder->target_pid = news.number;
        recorder->has_begun = true;
    }
}

/* Why the recording did not begin, or did not end as it should. */
static struct error *explain_failure(struct remote_recorder *recorder)
{
    const char *host = recorder->remote.host;
    const struct error *told = recorder->last_news.error;
    if (told) {
        CLEANUP(buffer_deinit) struct buffer advice = {0};
        advice_append_for_host(&advice, slice_from_string(told->advice), host);
        struct error *error = error_create(told->kind, "on %s: %s", host, told->message);
        return advice.size ? error_advise(error, "%s", buffer_string(&advice)) : error;
    }
    int status;
    return remote_session_finish(&recorder->session, &status)
               ?: error_create(ERROR_FAILED, "sear on %s has ended unexpectedly, with status %d", host, status);
}

struct error *remote_recorder_start(struct remote_recorder *recorder)
{
    const struct record_options *options = recorder->options;
    const struct remote_options *remote = &recorder->remote;
    TRY(open_output(recorder));
    struct remote_order order = {
        remote->host,
        remote->command,
        remote->arguments,
        .passes_input = options->command && !(remote->keeps_terminal && isatty(STDIN_FILENO)),
        .keeps_output = options->output && strcmp(options->output, "-") == 0,
    };
    TRY(remote_session_open(&recorder->session, &order));
    for (take_news(recorder); !recorder->has_begun; take_news(recorder)) {
        if (recorder->last_news.kind || remote_session_is_over(&recorder->session))
            return explain_failure(recorder);
        remote_session_step(&recorder->session, -1, -1);
    }
    remote_session_begin(&recorder->session);
    TRY(open_output(recorder));
    return options->output ? record_output_begin(&recorder->output) : NULL;
}

/* Whole lines, so that the command's stderr does not cut into one. */
static void take_log(struct remote_recorder *recorder)
{
    const struct trace_options *trace = recorder->options->trace;
    struct slice text = link_peek(recorder->session.link, STREAM_LOG);
    const char *last = slice_find_last(text, '\n');
    if (text.size < LINK_WINDOW / 2)
        text.size = last ? (size_t)(last + 1 - text.data) : 0;
    if (text.size && trace && trace->write_log)
        trace->write_log(trace->log_context, text);
    link_take(recorder->session.link, STREAM_LOG, text.size);
}

static void adapt_to_here(struct remote_recorder *recorder, size_t first_note)
{
    struct profile *profile = recorder->profile;
    struct slice host = slice_from_string(recorder->remote.host);
    if (!slice_equals(profile_slice(profile, profile_label_text(profile, profile->run.labels, LABEL_SSH)), host))
        profile->run.labels = profile_intern_text_label(profile, profile->run.labels, SLICE(LABEL_SSH), host);
    for (size_t i = first_note; i < profile->notes.count; i++) {
        CLEANUP(buffer_deinit) struct buffer advice = {0};
        advice_append_for_host(&advice, profile_slice(profile, profile->notes.items[i].advice), host.data);
        profile->notes.items[i].advice = profile_intern(profile, buffer_slice(&advice));
    }
}

static struct error *flush(struct remote_recorder *recorder)
{
    struct profile *profile = recorder->profile;
    if (!recorder->output.writer)
        return NULL;
    recorder->has_dropped_rows |= recorder_holds_too_many_rows(profile) || recorder->retention;
    code_heat_observe(&recorder->heat, profile);
    /* The file is cut by the run's times, which the first bytes may not have brought. */
    if (recorder->retention && profile->run.end_ns)
        return retention_flush(recorder->retention, profile, false);
    return sear_writer_flush(recorder->output.writer, profile, recorder->has_dropped_rows);
}

static struct error *take_profile(struct remote_recorder *recorder)
{
    struct link *link = recorder->session.link;
    struct slice bytes = link_peek(link, STREAM_PROFILE);
    if (!bytes.size)
        return NULL;
    CLEANUP(vector_deinit) u32_vector named = {0};
    size_t first_note = recorder->profile->notes.count;
    struct error *damage = profile_mirror_feed(recorder->mirror, bytes, &named);
    link_take(link, STREAM_PROFILE, bytes.size);
    remote_session_fail(&recorder->session, error_wrap(damage, "its profile"));
    adapt_to_here(recorder, first_note);
    local_names_add(recorder->names, &named);
    return flush(recorder);
}

/* Unless the command runs on, its last output is awaited too, so that our summary follows it. */
static bool has_come_whole(const struct remote_recorder *recorder)
{
    return recorder->last_news.kind && recorder->last_news.number &&
           (recorder->last_news.error || profile_mirror_finished(recorder->mirror)) &&
           link_has_ended(recorder->session.link, STREAM_LOG);
}

/* Sets `*has_quit` if the observer has ended it. */
static struct error *follow(struct remote_recorder *recorder, const struct recorder_observer *observer, bool *has_quit)
{
    int64_t update_ns = 0;
    for (bool has_input = false;;) {
        take_news(recorder);
        take_log(recorder);
        TRY(take_profile(recorder));
        if (has_come_whole(recorder) || remote_session_is_over(&recorder->session))
            return NULL;
        int timeout_ms = -1;
        if (observer) {
            int64_t now_ns = clock_now_ns();
            bool is_due = now_ns >= update_ns || has_input;
            if (is_due && (*has_quit = !observer->update(observer->context, recorder->profile)))
                return NULL;
            update_ns = is_due ? now_ns + observer->interval_ns : update_ns;
            timeout_ms = (int)((update_ns - now_ns) / NS_PER_MS) + 1;
        }
        has_input = remote_session_step(&recorder->session, observer ? observer->input_fd : -1, timeout_ms);
    }
}

static struct error *finish_file(struct remote_recorder *recorder, bool is_whole)
{
    struct profile *profile = recorder->profile;
    /* Only now does nothing wait while a server answers. */
    recorder->search.debuginfod = recorder->remote.debuginfod;
    progress_line_show();
    local_names_finish(recorder->names, recorder->remote.debuginfod,
                       recorder_embeds_source(recorder->options) ? &recorder->heat : NULL);
    progress_line_hide();
    if (recorder->retention && profile->run.end_ns)
        TRY(retention_flush(recorder->retention, profile, true));
    struct sear_writer *writer = recorder->output.writer;
    return is_whole ? sear_writer_finish(writer, profile) : sear_writer_flush(writer, profile, false);
}

struct error *remote_recorder_run(struct remote_recorder *recorder, const struct recorder_observer *observer)
{
    recorder->search.debuginfod = recorder->remote.debuginfod && !recorder->output.writer;
    bool has_quit = false;
    struct error *error = follow(recorder, observer, &has_quit);

    /* The host's recorder ends at its next write. */
    link_refuse(recorder->session.link, STREAM_PROFILE);
    link_refuse(recorder->session.link, STREAM_LOG);
    if (error)
        return error_advise(error,
                            "The recording has ended, and what was written until now can be read. The target runs on.");
    bool is_whole = profile_mirror_finished(recorder->mirror);
    if (recorder->output.writer)
        TRY(finish_file(recorder, is_whole));
    profile_finish(recorder->profile);
    if (is_whole || has_quit)
        return NULL;
    error = explain_failure(recorder);
    if (recorder->output.writer && !recorder->last_news.error)
        error_advise(error, "What was recorded until then is in %s.", recorder->output.file.name);
    return error;
}

struct profile *remote_recorder_profile(const struct remote_recorder *recorder)
{
    return recorder->profile;
}

bool remote_recorder_kept_all_rows(const struct remote_recorder *recorder)
{
    return !recorder->has_dropped_rows;
}

const char *remote_recorder_output_path(const struct remote_recorder *recorder)
{
    return recorder->output.path;
}

void remote_recorder_signal_command(struct remote_recorder *recorder, int signal_number)
{
    if (recorder->options->command)
        remote_session_signal(&recorder->session, signal_number);
}

bool remote_recorder_command_runs(const struct remote_recorder *recorder)
{
    return recorder->last_news.number;
}

bool remote_recorder_command_failed_to_run(const struct remote_recorder *recorder)
{
    return recorder->last_news.kind == NEWS_CANNOT_RUN && recorder->options->command;
}

struct string_table *remote_recorder_sources(const struct remote_recorder *recorder)
{
    return local_names_sources(recorder->names);
}

bool remote_recorder_was_interrupted(const struct remote_recorder *recorder)
{
    return recorder->session.login.interruption;
}

struct error *remote_recorder_wait(struct remote_recorder *recorder, int *status)
{
    if (recorder->session.link) {
        link_refuse(recorder->session.link, STREAM_PROFILE);
        link_refuse(recorder->session.link, STREAM_LOG);
        remote_session_begin(&recorder->session);
    }
    return remote_session_finish(&recorder->session, status);
}

#include "remote/host_recording.h"

#include <sys/eventfd.h>

#include "base/file.h"
#include "record/recorder.h"
#include "remote/messages.h"

/* How far `sear top` lags behind, at most. */
#define WATCHED_FLUSH_NS (100 * NS_PER_MS)

static void write_to_pipe(void *context, struct slice bytes)
{
    UNUSED int failure = fd_write_all(*(const int *)context, bytes.data, bytes.size);
}

static void tell(const struct relay_pipes *pipes, struct remote_news news)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    remote_news_write(news, &bytes);
    write_to_pipe((void *)&pipes->news_fd, buffer_slice(&bytes));
}

static bool go_on(UNUSED void *context, UNUSED struct profile *profile)
{
    return true;
}

int host_record(const struct record_options *asked, const struct relay_pipes *pipes)
{
    AUTO_FREE char *output = string_printf("/proc/self/fd/%d", pipes->profile_fd);
    struct record_options options = *asked;
    options.output = output;
    options.keep_last_ns = 0;
    options.debug_folders = (string_vector){0};
    int log_fd = pipes->log_fd;
    struct trace_options trace = asked->trace ? *asked->trace : (struct trace_options){0};
    trace.write_log = trace.write_log ? write_to_pipe : NULL;
    trace.log_context = &log_fd;
    options.trace = asked->trace ? &trace : NULL;
    bool is_watched = !asked->output;
    if (is_watched)
        options.source = EMBED_SOURCE_NEVER;

    struct recorder *recorder = recorder_create(&options);
    struct error *error = recorder_start(recorder);
    if (!error) {
        eventfd_write(pipes->target_fd, recorder_target_pid(recorder));
        tell(pipes, (struct remote_news){NEWS_BEGAN, recorder_target_pid(recorder)});
        error =
            recorder_run(recorder, is_watched ? &(struct recorder_observer){go_on, NULL, WATCHED_FLUSH_NS, -1} : NULL);
    }
    fd_close(&log_fd);
    enum remote_news_kind failure = recorder_command_failed_to_run(recorder) ? NEWS_CANNOT_RUN : NEWS_FAILED;
    tell(pipes, (struct remote_news){error ? failure : NEWS_ENDED, recorder_command_runs(recorder), error});
    error_destroy(error);
    int status = recorder_wait(recorder);
    recorder_destroy(recorder);
    return status;
}

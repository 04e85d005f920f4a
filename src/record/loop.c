#include <errno.h>
#include <poll.h>

#include "base/clock.h"
#include "record/core/cpu_ledger.h"
#include "record/recorder_state.h"
#include "record/sources/waits/source.h"

/* Samples are cheaper in large batches, while the unwinder's tables are in the CPU's caches. The collector asks for an
 * earlier delivery when it needs one. */
struct pace {
    int64_t delivery_ns, settle_ns, flush_ns;
};

static const struct pace usual_pace = {100 * NS_PER_MS, 150 * NS_PER_MS, 400 * NS_PER_MS};

/* For a running service at a low rate, as an agent records it: there, waking up would cost more than the samples. */
static const struct pace slow_pace = {400 * NS_PER_MS, 600 * NS_PER_MS, 600 * NS_PER_MS};
enum { SLOW_RATE_HZ = 100 };

/* Up to here the caller can make a summary without reading the file back. */
enum { KEPT_ROWS_LIMIT = 200000 };

/* When each thing is next due. */
struct schedule {
    int64_t settle_ns, flush_ns, update_ns, resume_ns, end_ns;
    struct pace pace;
};

static int64_t deliver(struct recorder *recorder)
{
    int64_t time_ns = collector_deliver(recorder->recording.collector);
    sources_tick(&recorder->sources, time_ns);
    tracker_collect_names(recorder->recording.tracker);
    return time_ns;
}

static void settle(struct recorder *recorder, enum settlement settlement)
{
    cpu_ledger_read_clocks(recorder->recording.ledger, settlement);
    cpu_ledger_settle(recorder->recording.ledger, settlement, deliver(recorder));
}

void recorder_pause(struct recorder *recorder, bool paused)
{
    struct recording *recording = &recorder->recording;
    if (paused == recording->paused)
        return;

    if (paused) {
        sources_set_paused(&recorder->sources, true);
        settle(recorder, SETTLE_FULLY);
    } else {
        /* Threads that were born a moment ago must be known, for their clocks to be read. */
        deliver(recorder);
        settle(recorder, SETTLE_PAUSE);
        sources_set_paused(&recorder->sources, false);
        recorder->facts.has_sampled = true;
    }
    recording->paused = paused;
}

static struct error *flush(struct recorder *recorder)
{
    struct profile *profile = recorder->recording.profile;
    run_facts_update(&recorder->facts, &recorder->recording, clock_now_ns());
    if (!recorder->output.writer)
        return NULL;

    size_t row_count =
        profile->spans.count + profile->call_sums.count + profile->counter_values.count + profile->markers.count;
    vector_for_each (metric, &profile->metrics)
        row_count += (*metric)->row_count;
    recorder->has_dropped_rows |= row_count > KEPT_ROWS_LIMIT || recorder->retention;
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

/* Returns whether the observer should look at once. */
static bool wait_for_work(const struct recorder *recorder, const struct schedule *schedule, int input_fd)
{
    int64_t now_ns = clock_now_ns();
    int64_t until_ns = MIN(now_ns + schedule->pace.delivery_ns, schedule->end_ns);
    until_ns = MIN(until_ns, MIN(schedule->resume_ns, schedule->update_ns));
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

static struct schedule make_schedule(const struct recorder *recorder, const struct recorder_observer *observer)
{
    const struct record_options *options = recorder->recording.options;
    int64_t start_ns = recorder->recording.profile->run.start_ns, resume_ns, end_ns;
    if (__builtin_add_overflow(start_ns, options->delay_ns, &resume_ns))
        resume_ns = INT64_MAX;
    if (!options->duration_ns || __builtin_add_overflow(resume_ns, options->duration_ns, &end_ns))
        end_ns = INT64_MAX;
    bool is_slow = record_options_rate(options) <= SLOW_RATE_HZ && !options->command && !observer &&
                   !recording_wants_waits(&recorder->recording);
    struct pace pace = is_slow ? slow_pace : usual_pace;
    return (struct schedule){
        .settle_ns = start_ns + pace.settle_ns,
        .flush_ns = start_ns + pace.flush_ns,
        .update_ns = observer ? start_ns : INT64_MAX,
        .resume_ns = resume_ns,
        .end_ns = end_ns,
        .pace = pace,
    };
}

struct error *recorder_loop(struct recorder *recorder, const struct recorder_observer *observer)
{
    struct recording *recording = &recorder->recording;
    struct schedule schedule = make_schedule(recorder, observer);
    TRY(flush(recorder));
    for (;;) {
        bool has_input = wait_for_work(recorder, &schedule, observer ? observer->input_fd : -1);
        int64_t now_ns = clock_now_ns();
        if (obey_signals(recorder) || now_ns >= schedule.end_ns)
            return NULL;
        if (now_ns >= schedule.resume_ns) {
            recorder->is_delayed = false;
            schedule.resume_ns = INT64_MAX;
        }
        sources_take_pause_requests(&recorder->sources, &recorder->is_paused_by_user);
        recorder_pause(recorder, recorder->is_paused_by_user || recorder->is_delayed);
        sources_answer_pause_requests(&recorder->sources);
        recorder->facts.has_paused |= recording->paused;

        /* Samples become rows at a settlement, and the observer must have them all. */
        bool updates = observer && (is_due(&schedule.update_ns, now_ns, observer->interval_ns) || has_input);
        if (!is_due(&schedule.settle_ns, now_ns, schedule.pace.settle_ns) && !updates)
            deliver(recorder);
        else if (target_has_ended(&recording->target))
            return NULL;
        else if (recording->paused)
            cpu_ledger_settle(recording->ledger, SETTLE_PAUSE, deliver(recorder));
        else
            settle(recorder, SETTLE_RUNNING);

        if (is_due(&schedule.flush_ns, now_ns, schedule.pace.flush_ns))
            TRY(flush(recorder));
        if (updates && !observer->update(observer->context, recording->profile))
            return NULL;
    }
}

#include "record/core/sink.h"

#include "record/core/cpu_accounting.h"

void sink_deinit(struct sink *sink)
{
    vector_deinit(&sink->subscribers);
}

bool sink_wants_switches(const struct sink *sink)
{
    vector_for_each (subscriber, &sink->subscribers)
        if (subscriber->wants_switches)
            return true;
    return false;
}

/* On a whole machine or in a cgroup, only a thread that gets samples enters the profile. */
static void start_clock(struct sink *sink, const struct thread_event *event)
{
    struct task_moment at = event->at;
    if (!target_is_processes(sink->target))
        return;
    if (event->type == THREAD_FOUND)
        cpu_accounting_attach_thread(sink->accounting, at.pid, at.tid, tracker_thread(sink->tracker, at));
    else if (event->type == THREAD_START || event->is_new)
        cpu_accounting_start_thread(sink->accounting, at.pid, at.tid, tracker_thread(sink->tracker, at));
    else if (event->type == THREAD_EXEC)
        cpu_accounting_exec(sink->accounting, at.pid, tracker_thread(sink->tracker, at));
}

void sink_add_thread_event(struct sink *sink, const struct thread_event *event)
{
    struct task_moment at = event->at;
    if (event->type == THREAD_START) {
        tracker_fork(sink->tracker, at, event->cause.pid, event->cause.tid);
        if (event->name.size)
            tracker_rename(sink->tracker, at, event->name);
    } else if (event->type == THREAD_EXEC) {
        tracker_exec(sink->tracker, at, event->name);
    } else if (event->type == THREAD_EXIT) {
        cpu_accounting_end_thread(sink->accounting, at.tid, at.time_ns, event->cpu_ns);
    }

    vector_for_each (subscriber, &sink->subscribers)
        if (subscriber->take_thread_event)
            subscriber->take_thread_event(subscriber->context, event);

    if (event->type == THREAD_EXIT)
        tracker_exit(sink->tracker, at);
    else
        start_clock(sink, event);
}

struct tracked_stack sink_unwind(const struct sink *sink, struct task_moment at, const struct sample *sample)
{
    sink_require_mappings(sink, at.pid, at.time_ns);
    return tracker_stack(sink->tracker, at, sample);
}

void sink_add_stack(struct sink *sink, struct task_moment at, struct tracked_stack found, int64_t period,
                    struct sample_meaning meaning)
{
    tracker_count(sink->tracker, found);
    struct row row = {at.time_ns, found.thread, found.stack, period, .samples = 1};

    /* It fails only past 63 bits, which takes a period that no counter has. */
    if (meaning.metric)
        error_destroy(metric_append(meaning.metric, row));
    if (!meaning.is_cpu_time)
        return;
    vector_for_each (subscriber, &sink->subscribers)
        if (subscriber->take_sample)
            subscriber->take_sample(subscriber->context, at, found.stack);
    cpu_accounting_add_time(sink->accounting, row);
}

struct tracked_stack sink_add_sample(struct sink *sink, struct task_moment at, const struct sample *sample,
                                     int64_t period, struct sample_meaning meaning)
{
    struct tracked_stack found = sink_unwind(sink, at, sample);
    sink_add_stack(sink, at, found, period, meaning);
    return found;
}

void sink_require_mappings(const struct sink *sink, uint32_t pid, int64_t time_ns)
{
    if (sink->require_mappings)
        sink->require_mappings(sink->engine, pid, time_ns);
}

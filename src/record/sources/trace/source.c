/* The source of `sear trace`. */
#include <errno.h>

#include "base/clock.h"
#include "base/number_format.h"
#include "profile/builder.h"
#include "record/sources/trace/links.h"
#include "record/sources/trace/log.h"

#define LEAST_PERIOD_NS (80 * NS_PER_MS)

struct tracer {
    struct recording *recording;
    struct probe_set probes;
    struct trace_program program;
    struct trace_links links;
    struct call_aggregator aggregator;
    struct call_log log;

    struct ring_buffer *events; /* see layout.h */
    struct feed feed, essential_feed;
    int64_t last_event_ns;

    struct period period; /* the last that has ended */
    bool holds_period;    /* it waits for its events */
    uint64_t resumed_ns, lost_stacks, lost[LOST_KINDS];
    int64_t paused_ns;
};

static bool is_wanted(const struct recording *recording)
{
    return recording->options->trace;
}

static void destroy(void *state)
{
    struct tracer *tracer = state;
    trace_links_close(&tracer->links);
    ring_buffer__free(tracer->events);
    trace_program_deinit(&tracer->program);
    call_log_deinit(&tracer->log);
    call_aggregator_deinit(&tracer->aggregator);
    probe_set_deinit(&tracer->probes);
    vector_deinit(&tracer->period.keys);
    vector_deinit(&tracer->period.values);
    memory_free(tracer);
}

static void take_stack(void *context, const struct ring_sample *origin, const struct sample *taken)
{
    struct tracer *tracer = context;
    struct recording *recording = tracer->recording;
    struct task_moment at = {origin->pid, origin->tid, (int64_t)origin->time_ns};
    struct sample sample = *taken;
    /* A tracepoint is no function. */
    if (sample.kernel_chain.count && !origin->kernel_frames[0])
        sample.kernel_chain = (struct call_chain){origin->kernel_frames + 1, sample.kernel_chain.count - 1};
    if (at.pid)
        sink_require_mappings(&recording->sink, at.pid, at.time_ns);
    /* The profile's quality is that of its default metric. */
    bool is_alone = recording->engine->takes_no_samples;
    call_aggregator_add_stack(&tracer->aggregator, origin,
                              (is_alone ? tracker_sample : tracker_stack)(recording->tracker, at, &sample));
}

static void take_call(struct tracer *tracer, const struct call_event *call)
{
    if (call->is_span)
        call_aggregator_add_span(&tracer->aggregator, call);
    if (tracer->log.options->write_log)
        call_log_add_call(&tracer->log, call);
}

/* `bytes` starts with the event's struct, and has all its text. */
static void take_event(void *context, struct slice bytes, int64_t time_ns)
{
    struct tracer *tracer = context;
    const void *event = bytes.data;
    const struct event_header *header = event;
    switch (header->type) {
    case EVENT_THREAD:
        if (header->pid)
            sink_require_mappings(&tracer->recording->sink, header->pid, time_ns);
        call_aggregator_add_thread(
            &tracer->aggregator, header->serial,
            tracker_thread(tracer->recording->tracker, (struct task_moment){header->pid, header->tid, time_ns}));
        break;
    case EVENT_FORK:
        trace_links_add_child(&tracer->links, header->pid);
        break;
    case EVENT_FILE:
        file_names_add(&tracer->aggregator.files, event, slice_skip(bytes, offsetof(struct file_event, text)));
        break;
    case EVENT_TEXT:
        call_log_add_text(&tracer->log, event, slice_skip(bytes, offsetof(struct text_event, text)));
        break;
    default:
        take_call(tracer, event);
    }
}

/* Events with text have room for more than they hold. */
static size_t used_size(const struct event_header *header, size_t size)
{
    if (header->type == EVENT_FILE)
        return MIN(size, offsetof(struct file_event, text) + ((const struct file_event *)header)->size);
    if (header->type == EVENT_TEXT)
        return MIN(size, offsetof(struct text_event, text) + ((const struct text_event *)header)->size);
    return size;
}

static int queue_event(void *context, void *data, size_t size)
{
    struct tracer *tracer = context;
    const struct event_header *header = data;
    /* This ring is one for all CPUs, and libbpf reads it in the order of reservation, up to the first record that is
     * not yet submitted. The queue orders by time instead, so times are nudged to keep the ring's order: a file may be
     * told by one thread and used by another. */
    tracer->last_event_ns = MAX(tracer->last_event_ns + 1, (int64_t)header->time_ns);
    bool is_single_call = header->type == EVENT_CALL || header->type == EVENT_TEXT;
    size = used_size(header, size);
    void *copy =
        collector_reserve(tracer->recording->collector, is_single_call ? &tracer->feed : &tracer->essential_feed,
                          tracer->last_event_ns, size);
    if (copy)
        memcpy(copy, data, size);
    else if (header->type == EVENT_CALL)
        __atomic_fetch_add(&tracer->program.control->lost[LOST_EVENTS], 1, __ATOMIC_RELAXED);
    return 0;
}

static void drain(void *context, UNUSED struct collector *collector)
{
    struct tracer *tracer = context;
    ring_buffer__consume(tracer->events);
}

/* Without the privilege, that is the error to give, and not an engine's. */
static struct error *before_engine(UNUSED struct recording *recording, UNUSED void **state)
{
    return trace_program_check();
}

static struct error *create(struct recording *recording, void **state)
{
    struct tracer *tracer = *state = memory_new(struct tracer);
    tracer->recording = recording;
    tracer->program.stacks = (struct stack_ring){take_stack, tracer};
    tracer->feed = (struct feed){drain, take_event, tracer};
    tracer->essential_feed = (struct feed){NULL, take_event, tracer, .essential = true};
    tracer->links = (struct trace_links){&tracer->program, &tracer->probes, recording};
    tracer->log = (struct call_log){&tracer->aggregator, recording->options->trace};
    TRY(probe_set_init(&tracer->probes, recording));
    TRY(trace_program_load(&tracer->program, &tracer->probes, recording));
    call_aggregator_init(&tracer->aggregator, recording, &tracer->probes);
    return NULL;
}

static void set_paused(void *state, bool paused)
{
    struct tracer *tracer = state;
    if (paused)
        tracer->paused_ns = clock_now_ns();
    else
        tracer->resumed_ns = (uint64_t)clock_now_ns();
    __atomic_store_n(&tracer->program.control->resumed_ns, paused ? 0 : tracer->resumed_ns, __ATOMIC_SEQ_CST);
}

static struct error *attach(void *state)
{
    struct tracer *tracer = state;
    struct recording *recording = tracer->recording;
    tracer->events = ring_buffer__new(trace_program_map_fd(&tracer->program, "events"), queue_event, tracer, NULL);
    if (!tracer->events)
        return error_from_system(errno, "cannot map the ring of traced calls");
    collector_add_feed(recording->collector, &tracer->feed);
    collector_watch(recording->collector, ring_buffer__epoll_fd(tracer->events));
    stack_ring_start(&tracer->program.stacks, recording->collector);
    TRY(trace_program_aim(&tracer->program, recording));
    TRY(trace_links_attach(&tracer->links));
    tracer->period.end_ns = clock_now_ns();
    set_paused(tracer, recording->paused);
    return NULL;
}

/* The count goes into the file as it grows, so that one that is cut short has it too. */
static void count_losses(struct tracer *tracer)
{
    uint64_t lost = stack_ring_take_lost(&tracer->program.stacks);
    tracer->lost_stacks += lost;
    for (size_t kind = 0; kind < LOST_KINDS; kind++) {
        uint64_t more = __atomic_exchange_n(&tracer->program.control->lost[kind], 0, __ATOMIC_RELAXED);
        tracer->lost[kind] += more;
        lost += more;
    }
    tracer->recording->profile->quality.lost += lost;
}

static void turn_period(struct tracer *tracer, int64_t handled_ns, bool is_last)
{
    if (tracer->holds_period && handled_ns >= tracer->period.end_ns) {
        call_aggregator_add_period(&tracer->aggregator, &tracer->period);
        tracer->holds_period = false;
    }
    if (!tracer->holds_period && (is_last || handled_ns - tracer->period.end_ns >= LEAST_PERIOD_NS)) {
        trace_program_end_period(&tracer->program, &tracer->period);
        tracer->period.start_ns =
            MIN(MAX(tracer->period.start_ns, tracer->recording->profile->run.start_ns), tracer->period.end_ns);
        tracer->holds_period = true;
    }
}

static void tick(void *state, int64_t time_ns)
{
    struct tracer *tracer = state;
    turn_period(tracer, time_ns, false);
    count_losses(tracer);
    call_log_flush(&tracer->log);
}

/* It joins the last period, with its time so far. A function that was left long ago by an exception cannot be told from
 * one that still runs, but a thread that has ended runs none. */
static void take_open_call(void *context, const struct pending_call *call)
{
    struct tracer *tracer = context;
    const struct thread *thread =
        &tracer->recording->profile->threads.items[call_aggregator_thread(&tracer->aggregator, call->serial)];
    bool is_syscall = call->probe < PROBE_FIRST_OTHER;
    if (is_syscall && call->start_ns < tracer->resumed_ns)
        return;
    uint64_t length_ns =
        is_syscall && !thread->end_ns ? (uint64_t)MAX(tracer->paused_ns - (int64_t)call->start_ns, 0) : 0;
    const struct trace_options *options = tracer->log.options;
    bool is_wanted_call = !options->slower_than_ns || length_ns > (uint64_t)options->slower_than_ns;
    int64_t binned = options->binned_argument ? (int64_t)call->arguments[options->binned_argument - 1] : 0;
    uint8_t bin = binned < 0 ? NEGATIVE_BIN : binned ? (uint8_t)(64 - __builtin_clzll((uint64_t)binned)) : 0;
    uint16_t flags = call->flags | SUM_UNFINISHED;
    vector_push(&tracer->period.keys, {call->file, call->serial, call->probe, .argument_bin = bin,
                                       .flags = flags | (is_wanted_call ? 0U : SUM_TOO_FAST)});
    vector_push(&tracer->period.values, {1, length_ns, length_ns});
    struct call_event event = {{call->start_ns + length_ns, EVENT_CALL, call->serial, call->pid, call->tid},
                               call->start_ns,
                               .file = call->file,
                               .probe = call->probe,
                               .flags = flags};
    memcpy(event.arguments, call->arguments, sizeof event.arguments);
    if (is_wanted_call)
        take_call(tracer, &event);
}

static void note_loss(struct profile *profile, uint64_t count, const char *what, const char *advice)
{
    AUTO_FREE char *text = string_printf("%s %s", format_count(count).text, what);
    if (count)
        profile_add_note(profile, NOTE_WARNING, text, advice);
}

static void finish(void *state)
{
    struct tracer *tracer = state;
    struct profile *profile = tracer->recording->profile;
    trace_links_close(&tracer->links);
    turn_period(tracer, INT64_MAX, true);
    trace_program_visit_open_calls(&tracer->program, take_open_call, tracer);
    tracer->period.end_ns = MAX(profile->run.end_ns, tracer->period.start_ns);
    call_aggregator_add_period(&tracer->aggregator, &tracer->period);
    count_losses(tracer);
    call_log_flush(&tracer->log);

    note_loss(profile, tracer->lost[LOST_CALLS], "calls were dropped, as the kernel had no room to count them.",
              "Trace fewer threads or calls.");
    note_loss(
        profile, trace_program_skipped_runs(&tracer->program),
        "probes were skipped by the kernel, in this or other processes, so the counts may be too low.",
        tracer->program.lacks_syscall_events
            ? "On this kernel, exact counts take root and tracefs: sudo mount -t tracefs tracefs /sys/kernel/tracing"
            : NULL);
    note_loss(profile, tracer->lost[LOST_EVENTS],
              "calls came too fast, and were dropped from the log or the spans. The counts have them.",
              "Narrow them with --slower-than or --syscall.");
    note_loss(profile, tracer->lost_stacks, "callers' stacks were dropped. The counts have their calls.", NULL);
    size_t children = tracer->links.child_count;
    if (children)
        profile_add_note(
            profile, NOTE_WARNING,
            "Child processes got their probes a moment after they began, and calls before that are not counted.",
            "With --cgroup, every process has them from its start.");
    note_loss(profile, children - MIN(children, (size_t)MAX_PROBED_CHILDREN), "further children got no probes.", NULL);
}

const struct source_type trace_source = {
    .rank = 40,
    .is_wanted = is_wanted,
    .before_engine = before_engine,
    .create = create,
    .attach = attach,
    .set_paused = set_paused,
    .tick = tick,
    .finish = finish,
    .destroy = destroy,
};

#include "record/engines/perf/engine.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/number_format.h"
#include "linux/permissions/permissions.h"
#include "linux/procfs/procfs.h"
#include "profile/builder.h"
#include "record/core/cpu_accounting.h"
#include "record/engines/perf/bpf_mode.h"
#include "record/engines/perf/deep_stacks.h"
#include "record/engines/perf/headroom.h"
#include "record/engines/perf/period_ledger.h"
#include "record/engines/perf/sample_feed.h"
#include "record/engines/perf/sampled_events.h"
#include "record/engines/perf/switch_cost.h"
#include "record/engines/perf/task_feed.h"

/* The cost of context switches is mentioned from so many on, both in all and for each second of CPU time. It is a
 * warning from this share of that time on. */
enum { NOTABLE_SWITCHES = 2000, HARMFUL_PERCENT = 5 };

struct perf_sampler {
    struct recording *recording;
    struct bpf_mode *bpf;     /* NULL if the kernel copies stacks */
    int bpf_program;          /* or -1 */
    struct deep_stacks *deep; /* or NULL */
    struct sampled_events chosen;
    struct sample_budget budget;
    struct sample_meaning meanings[MAX_SAMPLED_EVENTS];
    struct ring_set rings;
    struct perf_rings filler;
    struct attachment attachment;
    struct task_feed tasks;
    struct sample_feed samples;
    struct overlap_filter overlap;
    struct period_ledger ledger;
    struct thread_filter filter;
    bool has_clocks_on_whole_cpus;
    uint64_t reported_lost; /* our part of the profile's count, to which others add too */
};

/* A clock with a frequency fills a CPU's ring no faster for others than it could for the target. With any other event,
 * their load would decide how often the target is sampled, or crowd its samples out. */
static bool is_on_whole_cpus(const struct perf_sampler *sampler, const struct event *event)
{
    return sampler->has_clocks_on_whole_cpus && event_is_clock(&event->attributes) && event->attributes.freq;
}

static size_t count_on_whole_cpus(const struct perf_sampler *sampler)
{
    size_t count = 0;
    vector_for_each (event, &sampler->chosen.events)
        count += is_on_whole_cpus(sampler, event);
    return count;
}

/* Others' samples would crowd the target's out of a small ring, so its clocks then stay on its threads if they can. */
static struct error *choose_layout(struct perf_sampler *sampler)
{
    struct switch_reader *reader = &sampler->recording->sink.switch_reader;
    size_t clocks = count_on_whole_cpus(sampler);
    bool is_roomy = sampler->bpf || sampler->rings.samples.size >= ROOMY_RING;
    struct event_needs needs = {sampler->chosen.events.count - clocks, is_roomy ? 0 : clocks,
                                reader->take_rings != NULL, sampler->has_clocks_on_whole_cpus,
                                .may_join_mappings = !sampler->bpf};
    struct event_layout *layout = &sampler->attachment.layout;
    TRY(event_layout_choose(layout, sampler->recording, needs));
    sampler->has_clocks_on_whole_cpus &= is_roomy || layout->is_on_whole_cpus;
    if (layout->without_switches) {
        *reader = (struct switch_reader){.refusal = layout->without_switches};
        perf_rings_close(&sampler->rings.switches);
    }
    return NULL;
}

/* Finds out which events and attributes are allowed, and maps the rings. */
static struct error *create(struct recording *recording, void **state)
{
    struct perf_sampler *sampler = *state = memory_new(struct perf_sampler);
    sampler->recording = recording;
    sampler->bpf_program = -1;
    if (recording->engine->uses_bpf)
        TRY(bpf_mode_create(sampler, recording, &sampler->bpf, &sampler->bpf_program));
    TRY(sampled_events_choose(&sampler->chosen, recording));
    vector_for_each (event, &sampler->chosen.events) {
        if (sampler->bpf && event->attributes.type == PERF_TYPE_TRACEPOINT)
            return error_create(ERROR_UNSUPPORTED, "the bpf engine cannot sample the tracepoint %s", event->name);
        /* The program sees the registers of the interrupt, and not those that the CPU has saved at the event. */
        if (sampler->bpf && event->attributes.precise_ip)
            return error_create(ERROR_UNSUPPORTED, "the bpf engine cannot sample the precise event %s", event->name);
    }

    sampler->has_clocks_on_whole_cpus = event_layout_may_use_whole_cpus(recording);

    headroom_reserve(&sampler->filler, recording);

    /* Others' samples get room of their own. */
    int64_t rate_hz = sampler->chosen.rate_hz;
    int64_t ring_rate_hz = rate_hz * (int64_t)(sampler->chosen.events.count + count_on_whole_cpus(sampler));
    TRY(ring_set_open(&sampler->rings, &recording->cpus, sampler->bpf ? 0 : ring_rate_hz,
                      recording->sink.switch_reader.take_rings != NULL));
    sampler->budget = sampler->bpf ? (struct sample_budget){FULL_STACK_COPY, rate_hz}
                                   : sample_budget_for(sampler->rings.samples.size, rate_hz);
    TRY(choose_layout(sampler));
    if (!sampler->bpf)
        sampler->deep = deep_stacks_create(recording, sampler->budget, sampler->chosen.kernel_mode);
    return NULL;
}

static void destroy(void *state)
{
    struct perf_sampler *sampler = state;
    attachment_close(&sampler->attachment);
    ring_set_close(&sampler->rings);
    perf_rings_close(&sampler->filler);
    task_feed_deinit(&sampler->tasks);
    overlap_filter_deinit(&sampler->overlap);
    period_ledger_deinit(&sampler->ledger);
    thread_filter_deinit(&sampler->filter);
    sampled_events_deinit(&sampler->chosen);
    if (sampler->bpf)
        bpf_mode_destroy(sampler->bpf);
    if (sampler->deep)
        deep_stacks_destroy(sampler->deep);
    memory_free(sampler);
}

static void note_denial(struct profile *profile, enum permission_topic topic, const char *text)
{
    AUTO_FREE char *fix = permission_quick_fix(topic);
    profile_add_note(profile, NOTE_DENIED, text, fix);
}

static void note_limits(const struct perf_sampler *sampler)
{
    struct profile *profile = sampler->recording->profile;
    if (!sampler->chosen.kernel_mode)
        note_denial(profile, PERMISSION_KERNEL_STACKS, "The kernel may not be sampled: its time is under [unsampled].");

    if (sampler->chosen.rate_hz < record_options_rate(sampler->recording->options)) {
        AUTO_FREE char *text =
            string_printf("The kernel allows at most %lld samples a second.", (long long)sampler->chosen.rate_hz);
        profile_add_note(profile, NOTE_DENIED, text, "Raise kernel.perf_event_max_sample_rate with sysctl.");
    }
    bool is_shorter = sampler->budget.stack_bytes < FULL_STACK_COPY;
    bool is_slower = sampler->budget.rate_hz < sampler->chosen.rate_hz;
    if (is_shorter || is_slower) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        buffer_printf(&text, "Little memory may be locked, so %s%u KiB of each stack is copied",
                      is_shorter ? "only " : "", (sampler->budget.stack_bytes + 512) / 1024);
        if (is_slower)
            buffer_printf(&text, ", %s%lld times a second", is_shorter ? "" : "only ",
                          (long long)sampler->budget.rate_hz);
        buffer_append_char(&text, '.');
        note_denial(profile, PERMISSION_LOCKED_MEMORY, buffer_string(&text));
    }
}

static int64_t read_time_so_far(void *attachment, uint32_t tid)
{
    return attachment_read_cpu_time(attachment, tid);
}

static void open_metrics(struct perf_sampler *sampler)
{
    struct recording *recording = sampler->recording;
    struct profile *profile = recording->profile;
    for (size_t i = 0; i < sampler->chosen.named_count; i++) {
        const struct event *event = &sampler->chosen.events.items[i];
        struct slice unit = event_is_clock(&event->attributes) ? SLICE(UNIT_NANOSECONDS) : SLICE(UNIT_COUNT);
        sampler->meanings[i].metric = profile_intern_metric(profile, slice_from_string(event->name), unit,
                                                            METRIC_TIMED | (i == 0 ? METRIC_DEFAULT : 0));
    }
    const struct event *cpu_event = &sampler->chosen.events.items[sampler->chosen.cpu_index];
    sampler->meanings[sampler->chosen.cpu_index].is_cpu_time = true;
    bool sees_every_period = cpu_event->attributes.freq && !cpu_event->attributes.exclude_kernel;
    struct cpu_accounting_options options = {
        .period_ns = NS_PER_SECOND / sampler->budget.rate_hz,
        .charge_unsampled = target_is_processes(&recording->target),
        .sampled_cpus = sees_every_period ? recording->cpus.online.count : 0,
        .shares_timers = true,
        .read_time_so_far = read_time_so_far,
        .is_asleep = procfs_thread_is_asleep,
        .context = &sampler->attachment,
    };
    cpu_accounting_open(recording->accounting, &options);

    profile->quality.event = profile_intern_string(profile, cpu_event->name);
    profile->quality.rate_hz = (uint32_t)sampler->budget.rate_hz;
    profile->quality.kernel_stacks = !cpu_event->attributes.exclude_kernel;
}

static struct event_plan plan_event(const struct perf_sampler *sampler, size_t index)
{
    const struct event *event = &sampler->chosen.events.items[index];
    struct event_plan plan = {event->name,
                              event->attributes,
                              &sampler->rings.samples,
                              .writes_records = true,
                              .is_pausable = true,
                              .bpf_program = sampler->bpf_program};
    plan.is_on_whole_cpus = is_on_whole_cpus(sampler, event);
    plan.attributes.sample_stack_user = sampler->budget.stack_bytes;
    if (plan.attributes.freq)
        plan.attributes.sample_freq = (uint64_t)sampler->budget.rate_hz;
    if (sampler->bpf) {
        plan.attributes.sample_type &=
            ~(uint64_t)(PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
        plan.rings = &sampler->rings.tasks;
        plan.writes_records = false;
    }
    return plan;
}

static struct error *open_events(void *state)
{
    struct perf_sampler *sampler = state;
    struct recording *recording = sampler->recording;
    struct event_plan plans[MAX_SAMPLED_EVENTS + TASK_FEED_MAX_PLANS + 1];
    sampler->samples = (struct sample_feed){sampler, &sampler->rings.samples, &sampler->attachment, &sampler->tasks};
    size_t count = 0;
    for (; count < sampler->chosen.events.count; count++) {
        plans[count] = plan_event(sampler, count);
        sampler->samples.layouts[count] = perf_layout_from(&plans[count].attributes);
    }
    count += task_feed_init(&sampler->tasks, recording, &sampler->rings, &sampler->attachment,
                            sampler->chosen.build_ids, plans + count);
    struct event_layout *layout = &sampler->attachment.layout;
    if (layout->joins_mappings)
        task_feed_join(&sampler->tasks, &plans[sampler->chosen.cpu_index].attributes);
    if (recording->sink.switch_reader.take_rings)
        plans[count++] = (struct event_plan){"for context switches",   recording->sink.switch_reader.attributes,
                                             &sampler->rings.switches, .writes_records = true,
                                             .bpf_program = -1,        .is_on_whole_cpus = layout->is_on_whole_cpus};

    size_t on_whole_cpus = count_on_whole_cpus(sampler);
    bool filters_early = on_whole_cpus && !layout->is_on_whole_cpus; /* by the events on the target's threads */
    if (filters_early && sampler->bpf) {
        sampler->attachment.mark = pack_ids((uint32_t)getpid(), (uint32_t)clock_now_ns());
    } else if (filters_early) {
        sampler->filter.start_ns = clock_now_ns();
        sampler->tasks.filter = &sampler->filter;
    }
    ring_set_arrange(&sampler->rings, layout, on_whole_cpus < sampler->chosen.events.count);
    struct error *error = attachment_open(&sampler->attachment, recording, plans, count);
    perf_rings_close(&sampler->filler);
    return error;
}

static struct error *attach(void *state)
{
    struct perf_sampler *sampler = state;
    struct recording *recording = sampler->recording;
    open_metrics(sampler);
    note_limits(sampler);
    if (recording->target.kind != TARGET_COMMAND)
        TRY(open_events(sampler));
    else if (!recording->paused)
        attachment_set_paused(&sampler->attachment, false);
    TRY(task_feed_start(&sampler->tasks));
    const struct switch_reader *reader = &recording->sink.switch_reader;
    if (reader->take_rings)
        reader->take_rings(reader->context, &sampler->rings.switches, sampler->attachment.threads.items,
                           sampler->attachment.threads.count);
    if (sampler->bpf)
        bpf_mode_start(sampler->bpf, recording->collector);
    else
        sample_feed_start(&sampler->samples, recording->collector);
    if (sampler->deep)
        deep_stacks_start(sampler->deep);
    return NULL;
}

static void set_paused(void *state, bool paused)
{
    struct perf_sampler *sampler = state;
    attachment_set_paused(&sampler->attachment, paused);
    if (sampler->deep)
        deep_stacks_set_paused(sampler->deep, paused);
    if (!paused && sampler->attachment.layout.joins_mappings)
        task_feed_mend_gap(&sampler->tasks);
}

static bool needs_ledger(const struct perf_event_attr *attributes)
{
    return attributes->freq && !event_is_clock(attributes) && event_is_software(attributes);
}

void perf_sampler_add(struct perf_sampler *sampler, const struct sample_origin *origin, const struct sample *sample)
{
    const struct opened_event *event = attachment_find(&sampler->attachment, origin->event_id);
    if (!event || event->plan >= sampler->chosen.events.count)
        return;
    int64_t period = (int64_t)origin->period;
    struct event_stream unkept, *stream = &unkept;
    if (needs_ledger(&sampler->chosen.events.items[event->plan].attributes))
        stream = period_ledger_add(&sampler->ledger, origin->event_id, origin->stream_id, &period);
    stream->time_ns = origin->at.time_ns;

    /* The idle task, one outside our pid namespace, or a command before its exec. */
    if (origin->at.pid == 0 || origin->at.pid == UINT32_MAX || sampler->tasks.awaits_exec ||
        task_feed_is_stranger(&sampler->tasks, origin->at.pid))
        return;
    stream->is_duplicate =
        sampler->attachment.may_overlap && !overlap_filter_accepts(&sampler->overlap, origin->at.tid, event->cpu,
                                                                   event->plan, origin->event_id, origin->at.time_ns);
    if (sampler->deep)
        deep_stacks_add_sample(sampler->deep, origin->at, sample, period);
    else if (!stream->is_duplicate)
        sink_add_sample(&sampler->recording->sink, origin->at, sample, period, sampler->meanings[event->plan]);
}

static void tick(void *state, UNUSED int64_t time_ns)
{
    struct perf_sampler *sampler = state;
    struct quality *quality = &sampler->recording->profile->quality;
    uint64_t lost = sampler->samples.lost + __atomic_load_n(&sampler->samples.dropped, __ATOMIC_RELAXED);
    quality->lost += lost - sampler->reported_lost + (sampler->bpf ? bpf_mode_take_lost(sampler->bpf) : 0);
    sampler->reported_lost = lost;
    if (sampler->deep)
        deep_stacks_tick(sampler->deep);
    quality->throttled = sampler->samples.throttled;
    if (quality->lost || quality->throttled || __atomic_load_n(&sampler->samples.ring_was_full, __ATOMIC_RELAXED))
        cpu_accounting_note_loss(sampler->recording->accounting);
}

/* The threads of a command can trade their events instead. */
static void note_switch_cost(const struct perf_sampler *sampler)
{
    const struct recording *recording = sampler->recording;
    int64_t switches = (int64_t)cpu_accounting_count_runs(recording->accounting);
    int64_t cpu_ns = profile_find_metric(recording->profile, "cpu")->total, each_ns = 0;
    if (recording->target.kind != TARGET_PROCESSES || switches < NOTABLE_SWITCHES ||
        cpu_ns / switches > NS_PER_SECOND / NOTABLE_SWITCHES ||
        is_on_whole_cpus(sampler, &sampler->chosen.events.items[sampler->chosen.cpu_index]))
        return;
    vector_for_each (event, &sampler->chosen.events)
        if (!is_on_whole_cpus(sampler, event))
            each_ns += switch_cost_measure(&recording->cpus, &event->attributes);
    int64_t cost_ns = MIN(each_ns * switches, cpu_ns - 1);
    AUTO_FREE char *text = string_printf("Sampling was stopped and started at %s context switches of the target, for "
                                         "about %s each. That is at least %s of the CPU time shown.",
                                         format_count((uint64_t)switches).text, format_duration(each_ns).text,
                                         format_share(cost_ns, cpu_ns, 0).text);
    profile_add_note(recording->profile, 100 * cost_ns >= HARMFUL_PERCENT * cpu_ns ? NOTE_WARNING : NOTE_INFO, text,
                     "Attach as root, or let sear start the program.");
}

static int64_t read_count(const void *attachment, uint64_t event_id)
{
    return attachment_read_count(attachment, event_id);
}

/* The kernel counts for all threads together, so these go to no thread unless there is only one. */
static void add_unsampled_events(struct perf_sampler *sampler)
{
    struct profile *profile = sampler->recording->profile;
    thread_id thread = profile->threads.count == 2 ? 1 : 0;
    period_ledger_settle(&sampler->ledger, read_count, &sampler->attachment);
    vector_for_each (stream, &sampler->ledger.streams) {
        if (!stream->unsampled || stream->is_duplicate)
            continue;
        stack_id stack = profile_intern_stack(profile, 0, profile_intern_synthetic_frame(profile, FRAME_UNSAMPLED));
        struct metric *metric = sampler->meanings[attachment_find(&sampler->attachment, stream->event_id)->plan].metric;
        error_destroy(metric_append(metric, (struct row){stream->time_ns, thread, stack, stream->unsampled}));
    }
}

static void finish(void *state)
{
    struct perf_sampler *sampler = state;
    struct profile *profile = sampler->recording->profile;
    uint64_t lost = attachment_count_lost(&sampler->attachment);
    sampler->samples.lost = MAX(sampler->samples.lost, lost);
    tick(sampler, 0);
    if (target_is_processes(&sampler->recording->target))
        add_unsampled_events(sampler);

    note_switch_cost(sampler);
    sampled_events_note_gaps(&sampler->chosen, sampler->recording, sampler->meanings);
    if (sampler->samples.throttled)
        profile_add_note(profile, NOTE_WARNING, "The kernel throttled the sampling, which took too much of the CPU.",
                         "Lower the rate with -F.");
    if (sampler->tasks.has_lost_records)
        profile_add_note(
            profile, NOTE_WARNING,
            "Some records of mappings and exits were lost, so short-lived processes may lack stacks or time.", NULL);
}

#define IN_BOTH_MODES                                                                                                  \
    .create = create, .before_fork = open_events, .attach = attach, .set_paused = set_paused, .tick = tick,            \
    .finish = finish, .destroy = destroy

const struct source_type perf_engine = {
    .name = "perf",
    .advantage = "the full rate, static programs and running processes",
    IN_BOTH_MODES,
};

const struct source_type bpf_engine = {
    .name = "bpf",
    .advantage = "who woke each wait, and whole stacks of any program",
    .uses_bpf = true,
    IN_BOTH_MODES,
};

#include "record/engines/perf/sampled_events.h"

#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number_format.h"
#include "linux/permissions/permissions.h"
#include "profile/builder.h"
#include "record/engines/perf/ring_budget.h"
#include "unwind/cpu.h"

/* A counter that is sampled by frequency starts with the shortest period, so by then it has fired if it ever will. */
#define SILENCE_NS (50 * NS_PER_MS)

/* Opens the event on one CPU: on all that runs there, or on ourselves. Returns 0 or an errno. */
static int try_event_on_cpu(const struct cpu_set *cpus, const struct cpu *cpu, bool is_per_cpu,
                            struct perf_event_attr attributes)
{
    attributes.disabled = 1;
    if (!cpu_set_aim_event(cpus, cpu->core_pmu, &attributes))
        return ENODEV;
    CLEANUP(fd_close) int fd = event_open(&attributes, is_per_cpu ? -1 : 0, cpu->number, -1, 0);
    return fd < 0 ? errno : 0;
}

/* It is enough that one type of core has the event. */
static int try_event(const struct recording *recording, const struct perf_event_attr *attributes)
{
    const struct cpu_set *cpus = &recording->cpus;
    int failure = ENODEV;
    vector_for_each (cpu, &cpus->online) {
        if (cpu > cpus->online.items && cpu[-1].core_pmu == cpu->core_pmu)
            continue;
        int result = try_event_on_cpu(cpus, cpu, !target_is_processes(&recording->target), *attributes);
        if (!event_is_lacking(result))
            return result;
        failure = result == ENODEV ? failure : result;
    }
    return failure;
}

static struct perf_event_attr basic_attributes(int64_t rate_hz)
{
    struct perf_event_attr attributes = perf_idle_attributes();
    attributes.config = PERF_COUNT_SW_CPU_CLOCK;
    attributes.freq = 1;
    attributes.sample_freq = (uint64_t)rate_hz;
    attributes.sample_id_all = 1;
    attributes.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_STREAM_ID |
                             PERF_SAMPLE_IP | PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = NATIVE_CPU->perf_mask;
    attributes.sample_stack_user = FULL_STACK_COPY;
    attributes.exclude_callchain_user = 1;
    return attributes;
}

/* Keeps the change in `trial` if the kernel takes it. */
static bool try_change(const struct recording *recording, struct perf_event_attr *granted,
                       struct perf_event_attr *trial)
{
    bool works = try_event(recording, trial) == 0;
    if (works)
        *granted = *trial;
    else
        *trial = *granted;
    return works;
}

static struct error *find_granted(struct sampled_events *chosen, const struct recording *recording,
                                  struct perf_event_attr *granted)
{
    *granted = basic_attributes(chosen->rate_hz);
    int failure = try_event(recording, granted);
    if (failure && !target_is_processes(&recording->target))
        return permission_advise(error_from_system(failure, "cannot open perf events on whole CPUs"),
                                 PERMISSION_WHOLE_MACHINE);
    if (failure)
        return permission_advise(error_from_system(failure, "cannot open perf events"), PERMISSION_PERF_EVENTS);

    struct perf_event_attr trial = *granted;
    trial.exclude_kernel = 0;
    chosen->kernel_mode = try_change(recording, granted, &trial);
    if (chosen->kernel_mode) {
        trial.sample_type |= PERF_SAMPLE_CALLCHAIN;
        try_change(recording, granted, &trial);
    }
    trial.read_format = PERF_FORMAT_LOST;
    try_change(recording, granted, &trial);

    trial = perf_idle_attributes();
    trial.mmap = trial.mmap2 = trial.build_id = 1;
    chosen->build_ids = try_event(recording, &trial) == 0;
    return NULL;
}

/* Fills in an event as it was parsed with the attributes that all share. */
static void complete_event(struct perf_event_attr *event, const struct perf_event_attr *granted)
{
    struct perf_event_attr whole = *granted;
    whole.type = event->type;
    whole.config = event->config;
    whole.config1 = event->config1;
    whole.config2 = event->config2;
    /* What the kernel counts itself has its exact address anyway. */
    whole.precise_ip = event_is_software(event) ? 0 : event->precise_ip;
    whole.exclude_user = event->exclude_user;
    whole.exclude_kernel = event->exclude_kernel || (granted->exclude_kernel && !event->exclude_user);
    whole.exclude_hv = whole.exclude_kernel || whole.exclude_user;
    if (event->sample_period) {
        whole.freq = 0;
        whole.sample_period = event->sample_period;

        /* Asked for its period, a software event ignores a fixed one. Another field keeps the samples' layout. */
        whole.sample_type ^= PERF_SAMPLE_PERIOD | PERF_SAMPLE_CPU;
    }
    *event = whole;
}

static struct error *check_named_event(const struct recording *recording, const struct event *event)
{
    if (event->attributes.exclude_kernel && event_happens_in_kernel(&event->attributes))
        return permission_advise(error_create(ERROR_UNSUPPORTED,
                                              "cannot use the event %s: it happens in the kernel, which is not sampled",
                                              event->name),
                                 PERMISSION_KERNEL_STACKS);
    int failure = try_event(recording, &event->attributes);
    return failure ? event_open_error(event->name, &event->attributes, failure) : NULL;
}

static struct error *choose_cpu_event(struct sampled_events *chosen, const struct perf_event_attr *granted)
{
    for (chosen->cpu_index = 0; chosen->cpu_index < chosen->named_count; chosen->cpu_index++) {
        const struct perf_event_attr *named = &chosen->events.items[chosen->cpu_index].attributes;
        if (event_is_clock(named) && !named->exclude_user)
            return NULL;
    }
    TRY(event_list_parse(&chosen->events, SLICE("cpu-clock")));
    complete_event(&vector_last(&chosen->events)->attributes, granted);
    return NULL;
}

static struct error *parse_named_events(struct sampled_events *chosen, const struct record_options *options)
{
    vector_for_each (list, &options->events)
        TRY(event_list_parse(&chosen->events, slice_from_string(*list)));
    chosen->named_count = chosen->events.count;
    if (chosen->named_count >= MAX_SAMPLED_EVENTS)
        return error_create(ERROR_USAGE, "too many events: at most %d can be named", MAX_SAMPLED_EVENTS - 1);
    vector_for_each (event, &chosen->events)
        for (const struct event *earlier = chosen->events.items; earlier < event; earlier++)
            if (strcmp(earlier->name, event->name) == 0)
                return error_create(ERROR_USAGE, "the event %s is named twice", event->name);
    return NULL;
}

struct error *sampled_events_choose(struct sampled_events *chosen, const struct recording *recording)
{
    *chosen = (struct sampled_events){.rate_hz = record_options_rate(recording->options)};
    int64_t limit_hz;
    if (file_read_integer("/proc/sys/kernel/perf_event_max_sample_rate", &limit_hz) && limit_hz > 0)
        chosen->rate_hz = MIN(chosen->rate_hz, limit_hz);

    TRY(parse_named_events(chosen, recording->options));
    struct perf_event_attr granted;
    TRY(find_granted(chosen, recording, &granted));
    vector_for_each (event, &chosen->events) {
        complete_event(&event->attributes, &granted);
        TRY(check_named_event(recording, event));
    }
    return choose_cpu_event(chosen, &granted);
}

static void note_lacking_cpus(const struct recording *recording, const struct event *event)
{
    const struct cpu_set *cpus = &recording->cpus;
    size_t count = 0;
    if (!cpus->core_pmus.count)
        return;
    vector_for_each (cpu, &cpus->online)
        count += !event_is_lacking(try_event_on_cpu(cpus, cpu, false, event->attributes));
    if (count == cpus->online.count)
        return;
    AUTO_FREE char *text =
        string_printf("Only %zu of the %zu CPUs have the event %s, so it misses what ran on the others.", count,
                      cpus->online.count, event->name);
    profile_add_note(recording->profile, NOTE_WARNING, text, "Keep the program on those CPUs with taskset.");
}

static void note_silence(struct profile *profile, const struct event *event, const struct metric *metric)
{
    int64_t cpu_ns = profile_find_metric(profile, "cpu")->total;
    if (metric->total || cpu_ns < SILENCE_NS)
        return;
    AUTO_FREE char *text = string_printf(
        "The event %s opened, but never fired in %s of CPU time. If it must have occurred, this machine's "
        "counters do not work, as in some virtual machines.",
        event->name, format_duration(cpu_ns).text);
    profile_add_note(profile, NOTE_WARNING, text, "CPU time was sampled all the same: sear report --metric cpu");
}

void sampled_events_note_gaps(const struct sampled_events *chosen, const struct recording *recording,
                              const struct sample_meaning *meanings)
{
    for (size_t i = 0; i < chosen->named_count; i++) {
        const struct event *event = &chosen->events.items[i];
        if (event_is_software(&event->attributes))
            continue;
        note_lacking_cpus(recording, event);
        note_silence(recording->profile, event, meanings[i].metric);
    }
}

void sampled_events_deinit(struct sampled_events *chosen)
{
    event_list_deinit(&chosen->events);
}

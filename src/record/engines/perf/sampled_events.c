#include "record/engines/perf/sampled_events.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "linux/permissions/permissions.h"
#include "record/engines/perf/ring_budget.h"
#include "unwind/cpu.h"

/* Opens the event once on each type of core that has it: on a whole CPU, or on ourselves. Returns 0 or an errno. */
static int try_event_on(const struct cpu_set *cpus, bool is_per_cpu, const struct perf_event_attr *attributes)
{
    int failure = ENODEV;
    vector_for_each (cpu, &cpus->online) {
        struct perf_event_attr aimed = *attributes;
        aimed.disabled = 1;
        bool is_same_type = cpu > cpus->online.items && cpu[-1].core_pmu == cpu->core_pmu;
        if (is_same_type || !cpu_set_aim_event(cpus, cpu->core_pmu, &aimed))
            continue;
        int fd = event_open(&aimed, is_per_cpu ? -1 : 0, cpu->number, -1, 0);
        if (fd < 0)
            return errno;
        close(fd);
        failure = 0;
    }
    return failure;
}

static int try_event(const struct recording *recording, const struct perf_event_attr *attributes)
{
    return try_event_on(&recording->cpus, !target_is_processes(&recording->target), attributes);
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

    chosen->whole_cpus =
        recording->target.kind == TARGET_PROCESSES && try_event_on(&recording->cpus, true, granted) == 0;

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
    whole.precise_ip = event->precise_ip;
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

static bool is_cycles(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_HARDWARE && attributes->config == PERF_COUNT_HW_CPU_CYCLES;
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

static struct error *choose_cpu_event(struct sampled_events *chosen, const struct recording *recording,
                                      const struct perf_event_attr *granted)
{
    for (chosen->cpu_index = 0; chosen->cpu_index < chosen->named_count; chosen->cpu_index++) {
        const struct perf_event_attr *named = &chosen->events.items[chosen->cpu_index].attributes;
        if ((event_is_clock(named) || is_cycles(named)) && !named->exclude_user)
            return NULL;
    }
    struct perf_event_attr cycles = {.type = PERF_TYPE_HARDWARE, .config = PERF_COUNT_HW_CPU_CYCLES};
    complete_event(&cycles, granted);
    TRY(event_list_parse(&chosen->events, try_event(recording, &cycles) == 0 ? SLICE("cycles") : SLICE("cpu-clock")));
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
    return choose_cpu_event(chosen, recording, &granted);
}

void sampled_events_deinit(struct sampled_events *chosen)
{
    event_list_deinit(&chosen->events);
}

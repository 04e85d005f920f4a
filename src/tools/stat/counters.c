#include "tools/stat/counters.h"

#include <errno.h>
#include <unistd.h>

#include "linux/permissions/permissions.h"
#include "linux/procfs/cpus.h"

struct opening {
    counter_set *counters;
    const u32_vector *threads;
    struct cpu_set cpus;
    bool on_exec;
};

static void close_from(counter_set *counters, size_t first)
{
    while (counters->count > first)
        close(vector_pop(counters).fd);
}

/* Returns 0, or an errno with nothing left open. */
static int open_on_threads(struct opening *opening, struct figure *figure)
{
    struct perf_event_attr attributes = figure->event->attributes;
    attributes.sample_period = attributes.precise_ip = 0;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attributes.inherit = 1;
    attributes.disabled = attributes.enable_on_exec = opening->on_exec;
    attributes.exclude_kernel |= figure->user_only;
    attributes.exclude_hv |= figure->user_only;
    const u32_vector *pmus = &opening->cpus.core_pmus;
    size_t first = opening->counters->count, kinds = event_needs_counters(&attributes) ? MAX(pmus->count, 1) : 1;
    vector_for_each (thread, opening->threads) {
        for (size_t kind = 0; kind < kinds; kind++) {
            struct perf_event_attr aimed = attributes;
            if (!cpu_set_aim_event(&opening->cpus, kinds > 1 ? pmus->items[kind] : 0, &aimed))
                continue;
            int fd = event_open(&aimed, (pid_t)*thread, -1, -1, 0), failure = errno;
            if (fd >= 0) {
                vector_push(opening->counters, (struct open_counter){figure, *thread, fd});
            } else if (failure != ESRCH) {
                close_from(opening->counters, first);
                return failure;
            }
        }
    }
    return opening->counters->count > first ? 0 : ESRCH;
}

static void open_figure(struct opening *opening, struct figure *figure)
{
    const struct perf_event_attr *event = &figure->event->attributes;
    int failure = open_on_threads(opening, figure);
    bool is_denied = failure == EACCES || failure == EPERM;
    bool needs_kernel = event->exclude_user || event_happens_in_kernel(event);
    if (is_denied && !needs_kernel && !figure->user_only) {
        figure->user_only = true;
        failure = open_on_threads(opening, figure);
        /* A clock counts the kernel's time whatever it is told. */
        figure->user_only = !failure && !event_is_clock(event);
    }
    if (!failure)
        return;
    if (figure->account != ACCOUNT_COUNT)
        figure->from_account = true;
    else if (is_denied && needs_kernel)
        figure->problem = permission_advise(
            error_create(ERROR_UNSUPPORTED, "this user may not count events in the kernel"), PERMISSION_KERNEL_STACKS);
    else
        figure->problem = event_open_error(figure->name, event, failure);
}

void counter_set_open(counter_set *counters, figure_list *figures, const u32_vector *threads, bool on_exec)
{
    struct opening opening = {counters, threads, .on_exec = on_exec};
    cpu_set_init(&opening.cpus, SYSFS_ROOT);
    vector_for_each (figure, figures)
        if (figure->event && !figure->from_account && !figure->problem)
            open_figure(&opening, figure);
    cpu_set_deinit(&opening.cpus);
}

static void add_value(struct figure *figure, struct counter_reading sum)
{
    if (sum.enabled_ns && !sum.running_ns) {
        figure->running = 0;
        return;
    }
    if (sum.enabled_ns)
        figure->running = MIN(figure->running, (double)sum.running_ns / (double)sum.enabled_ns);
    vector_push(&figure->values, sum.value);
}

void counter_set_read(const counter_set *counters)
{
    CLEANUP(vector_deinit) VECTOR(struct counter_reading) readings = {0};
    struct counter_reading sum = {0};
    vector_for_each (counter, counters) {
        struct counter_reading reading;
        if (read(counter->fd, &reading, sizeof reading) == sizeof reading)
            vector_push(&readings, reading);
        bool ends_figure = counter == vector_last(counters) || counter[1].figure != counter->figure;
        if (ends_figure || counter[1].thread != counter->thread) {
            reading = counter_reading_scale(readings.items, readings.count);
            sum = (struct counter_reading){sum.value + reading.value, sum.enabled_ns + reading.enabled_ns,
                                           sum.running_ns + reading.running_ns};
            readings.count = 0;
        }
        if (ends_figure) {
            add_value(counter->figure, sum);
            sum = (struct counter_reading){0};
        }
    }
}

void counter_set_deinit(counter_set *counters)
{
    close_from(counters, 0);
    vector_deinit(counters);
}

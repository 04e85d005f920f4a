#include "record/engines/perf/switch_cost.h"

#include <sched.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "base/file.h"
#include "linux/perf_event/events.h"
#include "linux/perf_event/rings.h"

enum { BATCHES = 16, RESTARTS_PER_BATCH = 8 };

/* Noise only adds time, so the fastest batch counts. */
static int64_t time_restart(struct perf_event_attr attributes)
{
    attributes.disabled = 1;
    CLEANUP(fd_close) int fd = event_open(&attributes, 0, -1, -1, 0);
    if (fd < 0)
        return 0;
    int64_t fastest_ns = INT64_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t start_ns = clock_now_ns();
        for (int i = 0; i < RESTARTS_PER_BATCH; i++) {
            ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
            ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
        }
        int64_t elapsed_ns = clock_now_ns() - start_ns;
        fastest_ns = MIN(fastest_ns, elapsed_ns);
    }
    return fastest_ns / RESTARTS_PER_BATCH;
}

int64_t switch_cost_measure(const struct cpu_set *cpus, const struct perf_event_attr *attributes)
{
    struct perf_event_attr aimed = *attributes;
    int here = sched_getcpu();
    vector_for_each (cpu, &cpus->online)
        if (cpu->number == here && !cpu_set_aim_event(cpus, cpu->core_pmu, &aimed))
            return 0;
    int64_t cost_ns = time_restart(aimed) - time_restart(perf_idle_attributes());
    return MAX(cost_ns, 0);
}

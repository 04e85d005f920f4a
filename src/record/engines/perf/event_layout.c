#include "record/engines/perf/event_layout.h"

#include <sys/resource.h>

#include "base/file.h"
#include "base/number_format.h"
#include "linux/perf_event/events.h"
#include "linux/procfs/procfs.h"

enum {
    OWN_DESCRIPTORS = 48, /* for files, pipes and BPF */
    RINGS_PER_CPU = 4,

    /* Opening and closing more would take seconds, and hundreds of megabytes of the kernel's. */
    MOST_BEFORE_WHOLE_CPUS = 1 << 17,
};

bool event_layout_may_use_whole_cpus(const struct recording *recording)
{
    if (recording->target.kind != TARGET_PROCESSES)
        return false;
    struct perf_event_attr attributes = perf_idle_attributes();
    CLEANUP(fd_close) int fd = event_open(&attributes, -1, recording->cpus.online.items[0].number, -1, 0);
    return fd >= 0;
}

static size_t count_threads(const struct target *target)
{
    size_t total = 0;
    uint64_t count;
    vector_for_each (pid, &target->pids)
        total += procfs_status_number(*pid, "Threads", &count) ? count : 0;
    return total;
}

static struct error *name_limit(const char *what, size_t threads, size_t cpus, size_t needed, size_t limit)
{
    struct error *error =
        error_create(ERROR_FAILED, "%s: %s threads on %zu CPUs need %s descriptors, and the hard limit is %s", what,
                     format_count(threads).text, cpus, format_count(needed).text, format_count(limit).text);
    return error_advise(error, "Raise it in this shell, or run sear as root: sudo prlimit --nofile=%zu --pid $$",
                        needed);
}

struct error *event_layout_choose(struct event_layout *layout, const struct recording *recording,
                                  struct event_needs needs)
{
    struct rlimit limits;
    getrlimit(RLIMIT_NOFILE, &limits);
    size_t limit = limits.rlim_cur, cpus = recording->cpus.online.count, threads = count_threads(&recording->target);
    *layout = (struct event_layout){.spare_descriptors = limit, .threads = threads};
    if (recording->target.kind != TARGET_PROCESSES)
        return NULL;

    /* Two more threads may be born meanwhile. */
    size_t own = OWN_DESCRIPTORS + RINGS_PER_CPU * cpus, each = (threads + 2) * cpus;
    size_t sampled = own + (needs.sampled + needs.clocks) * each, switches = needs.with_switches * each;
    size_t needed = sampled + switches + each + threads;
    if (needs.may_use_whole_cpus && needed > MIN(limit, (size_t)MOST_BEFORE_WHOLE_CPUS)) {
        layout->is_on_whole_cpus = true;
        needed = own + needs.sampled * each + RINGS_PER_CPU * cpus;
    } else if (needs.may_join_mappings && needed > limit) {
        layout->joins_mappings = true;
        needed = sampled + switches > limit ? sampled : sampled + switches;
        if (needed <= limit && needed < sampled + switches)
            layout->without_switches = name_limit("Waits are left out", threads, cpus, sampled + switches, limit);
    }
    if (needed > limit)
        return name_limit("cannot attach", threads, cpus, needed, limit);
    layout->spare_descriptors = (limit - needed) / 2;
    return NULL;
}

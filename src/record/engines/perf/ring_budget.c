#include "record/engines/perf/ring_budget.h"

#include <errno.h>
#include <unistd.h>

#include "linux/permissions/permissions.h"

enum {
    FEWEST_SAMPLES = 4,    /* that a ring must hold */
    SAMPLE_OVERHEAD = 512, /* registers, a kernel stack and the rest */
    WHOLE_SAMPLE = 64 << 10,
    WANTED_MILLISECONDS = 60, /* in which a ring fills */
    FEWEST_MILLISECONDS = 8,

    LARGEST_RING = 32 << 20,
    SMALLEST_RING = 8 << 10,
    ALL_RINGS_LIMIT = 128 << 20,
    TASK_RING = 256 << 10,
    SMALL_TASK_RING = 16 << 10,
    TASK_WAKEUP = 256, /* less than an exec writes, so its files are opened while they still exist */

    THREADS_PER_SHARD = 128,
};

static size_t wanted_ring_size(size_t cpu_count, int64_t rate_hz)
{
    size_t size = ROOMY_RING, needed = (size_t)rate_hz * FULL_STACK_COPY / 1000 * WANTED_MILLISECONDS;
    while (size < needed && size < LARGEST_RING && 2 * size * cpu_count <= ALL_RINGS_LIMIT)
        size *= 2;
    return size;
}

static int open_task_rings(struct ring_set *rings, const struct cpu_set *cpus, size_t smallest, bool with_switches)
{
    bool follows = perf_rings_can_follow_children();
    int failure = ENOMEM;
    for (size_t size = TASK_RING; failure == ENOMEM && size >= MAX(smallest, (size_t)getpagesize()); size /= 2) {
        failure = perf_rings_open(&rings->tasks, cpus->online.items, cpus->online.count, size, TASK_WAKEUP);
        if (!failure && follows)
            failure = perf_rings_open(&rings->exits, &any_cpu, 1, size, 0);
        else if (!failure)
            failure = perf_rings_open(&rings->exits, cpus->online.items, cpus->online.count,
                                      MAX(size / 2, (size_t)getpagesize()), 0);
        if (!failure && with_switches)
            failure = perf_rings_open(&rings->switches, cpus->online.items, cpus->online.count, 2 * size, size);
        if (failure) {
            perf_rings_close(&rings->tasks);
            perf_rings_close(&rings->exits);
        }
    }
    return failure;
}

static int open_rings(struct ring_set *rings, const struct cpu_set *cpus, int64_t rate_hz, bool with_switches)
{
    if (!rate_hz)
        return open_task_rings(rings, cpus, 0, with_switches);
    int failure = ENOMEM;
    for (size_t size = wanted_ring_size(cpus->online.count, rate_hz); failure == ENOMEM && size >= SMALLEST_RING;
         size /= 2) {
        failure = perf_rings_open(&rings->samples, cpus->online.items, cpus->online.count, size, size / 4);
        if (!failure)
            failure = open_task_rings(rings, cpus, MIN(size / 4, (size_t)SMALL_TASK_RING), with_switches);
        if (failure)
            perf_rings_close(&rings->samples);
    }
    return failure;
}

struct error *ring_set_open(struct ring_set *rings, const struct cpu_set *cpus, int64_t rate_hz, bool with_switches)
{
    int failure = open_rings(rings, cpus, rate_hz, with_switches);
    if (failure == ENOMEM)
        return permission_advise(
            error_create(ERROR_FAILED, "cannot map the rings of perf events: too little memory may be locked"),
            PERMISSION_LOCKED_MEMORY);
    return failure ? error_from_system(failure, "cannot map the rings of perf events") : NULL;
}

void ring_set_close(struct ring_set *rings)
{
    perf_rings_close(&rings->samples);
    perf_rings_close(&rings->tasks);
    perf_rings_close(&rings->exits);
    perf_rings_close(&rings->switches);
}

static void divide_exit_rings(struct perf_rings *exits, size_t threads)
{
    struct perf_rings divided = {.cpus = exits->cpus, .size = exits->size, .rings_per_shard = exits->rings_per_shard};
    while (divided.size > MAX((size_t)SMALLEST_RING, (size_t)getpagesize()) && divided.size * threads > exits->size)
        divided.size /= 2;
    divided.wakeup_size = divided.size / 4;
    perf_rings_close(exits);
    *exits = divided;
}

void ring_set_arrange(struct ring_set *rings, struct event_layout *layout, bool with_samples)
{
    if (layout->joins_mappings)
        perf_rings_close(&rings->tasks);
    if (!event_layout_is_whole(layout))
        perf_rings_close(&rings->exits);
    rings->switches.has_strangers = layout->is_on_whole_cpus;

    struct perf_rings *kinds[] = {&rings->tasks, &rings->switches, &rings->samples};
    size_t room = FURTHER_SHARDS_LIMIT;
    for (size_t left = layout->threads; left > THREADS_PER_SHARD; left -= THREADS_PER_SHARD) {
        for (size_t i = layout->is_on_whole_cpus ? 2 : 0; i < ARRAY_COUNT(kinds) - !with_samples; i++) {
            size_t count = kinds[i]->rings_per_shard, size = kinds[i]->size * count;
            if (count && size <= room && count <= layout->spare_descriptors && perf_rings_add_shard(kinds[i], 0) == 0) {
                room -= size;
                layout->spare_descriptors -= count;
            }
        }
    }
    divide_exit_rings(&rings->exits, layout->threads);
}

struct sample_budget sample_budget_for(size_t ring_size, int64_t rate_hz)
{
    size_t sample_size = MIN(ring_size / FEWEST_SAMPLES, (size_t)WHOLE_SAMPLE);
    if (ring_size < ROOMY_RING)
        rate_hz = MIN(rate_hz, (int64_t)(ring_size / sample_size) * 1000 / FEWEST_MILLISECONDS);
    return (struct sample_budget){
        sample_size == WHOLE_SAMPLE ? FULL_STACK_COPY : (uint32_t)(sample_size - SAMPLE_OVERHEAD), rate_hz};
}

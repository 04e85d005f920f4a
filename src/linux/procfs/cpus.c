#include "linux/procfs/cpus.h"

#include <glob.h>
#include <sched.h>

#include "linux/procfs/procfs.h"

enum { CPU_NUMBER_LIMIT = 1 << 16 };

/* "0-3,8" */
static void parse_cpu_list(struct slice text, u32_vector *numbers)
{
    for (struct slice range, start; slice_split(&text, ',', &range);) {
        uint64_t first, last;
        if (!slice_split(&range, '-', &start) || !slice_to_u64(start, 10, &first))
            continue;
        if (!slice_to_u64(range, 10, &last))
            last = first;
        for (uint64_t number = first; number <= last && number < CPU_NUMBER_LIMIT; number++)
            vector_push(numbers, (uint32_t)number);
    }
}

static void find_online(struct cpu_set *cpus, const char *root)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    CLEANUP(vector_deinit) u32_vector numbers = {0};
    parse_cpu_list(procfs_read(&storage, "%s/devices/system/cpu/online", root), &numbers);
    cpu_set_t allowed;
    if (!numbers.count && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        for (uint32_t number = 0; number < CPU_SETSIZE; number++)
            if (CPU_ISSET(number, &allowed))
                vector_push(&numbers, number);
    vector_for_each (number, &numbers)
        vector_push(&cpus->online, (struct cpu){.number = (int)*number});
}

static void add_core_pmu(struct cpu_set *cpus, const char *list_path)
{
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    struct slice folder = slice_between(list_path, strrchr(list_path, '/'));
    uint64_t type;
    if (!slice_to_u64(procfs_read(&storage, "%.*s/type", SLICE_ARGUMENTS(folder)), 10, &type))
        return;
    vector_push(&cpus->core_pmus, (uint32_t)type);

    CLEANUP(vector_deinit) u32_vector numbers = {0};
    parse_cpu_list(procfs_read(&storage, "%s", list_path), &numbers);
    vector_for_each (number, &numbers)
        vector_for_each (cpu, &cpus->online)
            if (cpu->number == (int)*number)
                cpu->core_pmu = (uint32_t)type;
}

void cpu_set_init(struct cpu_set *cpus, const char *root)
{
    *cpus = (struct cpu_set){0};
    find_online(cpus, root);

    /* Only a core's PMU has a file called "cpus"; the others have "cpumask". */
    AUTO_FREE char *pattern = string_printf("%s/bus/event_source/devices/*/cpus", root);
    glob_t lists = {0};
    if (glob(pattern, 0, NULL, &lists) == 0 && lists.gl_pathc > 1)
        for (size_t i = 0; i < lists.gl_pathc; i++)
            add_core_pmu(cpus, lists.gl_pathv[i]);
    globfree(&lists);
}

void cpu_set_deinit(struct cpu_set *cpus)
{
    vector_deinit(&cpus->online);
    vector_deinit(&cpus->core_pmus);
}

bool cpu_set_aim_event(const struct cpu_set *cpus, uint32_t core_pmu, struct perf_event_attr *attributes)
{
    if (!core_pmu)
        return true;
    if (attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE) {
        attributes->config = (attributes->config & PERF_HW_EVENT_MASK) | (uint64_t)core_pmu << PERF_PMU_TYPE_SHIFT;
        return true;
    }
    vector_for_each (pmu, &cpus->core_pmus)
        if (*pmu == attributes->type)
            return *pmu == core_pmu;
    return true;
}

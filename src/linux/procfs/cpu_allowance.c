#include "linux/procfs/cpu_allowance.h"

#include "linux/procfs/procfs.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* No quota reads "max" or "-1". */
static uint32_t cpus_of(struct slice quota_text, struct slice period_text)
{
    uint64_t quota, period;
    if (!slice_to_u64(quota_text, 10, &quota) || !slice_to_u64(period_text, 10, &period) || !quota || !period)
        return CGROUP_NO_QUOTA;
    return (uint32_t)MIN((quota - 1) / period + 1, CGROUP_NO_QUOTA);
}

static uint32_t own_quota(const char *root, struct slice path, bool is_version_1)
{
    CLEANUP(buffer_deinit) struct buffer first = {0};
    CLEANUP(buffer_deinit) struct buffer second = {0};
    if (is_version_1)
        return cpus_of(procfs_read(&first, "%s/cpu%.*s/cpu.cfs_quota_us", root, SLICE_ARGUMENTS(path)),
                       procfs_read(&second, "%s/cpu%.*s/cpu.cfs_period_us", root, SLICE_ARGUMENTS(path)));
    struct slice rest = procfs_read(&first, "%s%.*s/cpu.max", root, SLICE_ARGUMENTS(path)), quota;
    return slice_split(&rest, ' ', &quota) ? cpus_of(quota, rest) : CGROUP_NO_QUOTA;
}

static bool names_cpu(struct slice controllers)
{
    for (struct slice name; slice_split(&controllers, ',', &name);)
        if (slice_is(name, "cpu"))
            return true;
    return false;
}

/* In a container the path may be the host's, and the mount its last folder. The way up ends there all the same. */
uint32_t cgroup_cpu_quota(const char *root, struct slice membership)
{
    uint32_t least = CGROUP_NO_QUOTA;
    for (struct slice path, number, controllers; slice_split(&membership, '\n', &path);) {
        if (!slice_split(&path, ':', &number) || !slice_split(&path, ':', &controllers) ||
            (controllers.size && !names_cpu(controllers)) || slice_starts_with(path, "/.."))
            continue;
        for (const char *end = path.data + path.size; end; end = slice_find_last(path, '/')) {
            path = slice_between(path.data, end);
            uint32_t quota = own_quota(root, path, controllers.size);
            least = MIN(least, quota);
        }
    }
    return least;
}

static uint32_t count_mask(const struct cpu_allowance *allowance)
{
    return (uint32_t)CPU_COUNT_S(sizeof allowance->mask, allowance->mask);
}

static void add_mask(struct cpu_allowance *allowance, uint32_t tid)
{
    cpu_set_t mask[ARRAY_COUNT(allowance->mask)];
    if (sched_getaffinity((pid_t)tid, sizeof mask, mask) == 0)
        CPU_OR_S(sizeof mask, allowance->mask, allowance->mask, mask);
}

void cpu_allowance_observe(struct cpu_allowance *allowance, const u32_vector *pids, uint32_t online_count)
{
    /* Processes that share a quota count it twice, so the sum is never too low. */
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    if (!allowance->quota)
        vector_for_each (pid, pids)
            allowance->quota += cgroup_cpu_quota(CGROUP_ROOT, procfs_read(&storage, "/proc/%u/cgroup", *pid));
    vector_for_each (pid, pids) {
        /* The first thread may be bound to one CPU, and each of the others to another. */
        add_mask(allowance, *pid);
        CLEANUP(vector_deinit) u32_vector tids = {0};
        if (count_mask(allowance) < online_count)
            procfs_list_threads(*pid, &tids);
        vector_for_each (tid, &tids)
            add_mask(allowance, *tid);
    }
}

uint32_t cpu_allowance_count(const struct cpu_allowance *allowance)
{
    uint32_t count = count_mask(allowance);
    return (uint32_t)MIN(count, allowance->quota);
}

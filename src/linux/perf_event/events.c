#include "linux/perf_event/events.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/edit_distance.h"
#include "linux/perf_event/pmu_terms.h"
#include "linux/permissions/permissions.h"
#include "linux/procfs/cpus.h"
#include "linux/procfs/procfs.h"

static const struct generic_event {
    const char *name, *alias;
    uint32_t type, config;
} generic_events[] = {
    {"cycles", "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", "idle-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", "idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", NULL, PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"alignment-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", NULL, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
};

/* In the order of enum perf_hw_cache_id; and by perf_hw_cache_op_id, then perf_hw_cache_op_result_id. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
static const char *const cache_operations[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

static bool set_event(struct perf_event_attr *attributes, uint32_t type, uint64_t config)
{
    attributes->type = type;
    attributes->config = config;
    return true;
}

/* Offers each name that does not match to `suggestion`, whose best may then lie in `names`. */
static bool find_known(struct slice name, struct perf_event_attr *attributes, struct suggestion *suggestion,
                       struct arena *names)
{
    uint64_t raw;
    if (slice_starts_with(name, "r") && slice_to_u64(slice_skip(name, 1), 16, &raw))
        return set_event(attributes, PERF_TYPE_RAW, raw);
    for (size_t i = 0; i < ARRAY_COUNT(generic_events); i++) {
        const struct generic_event *event = &generic_events[i];
        if (slice_is(name, event->name) || (event->alias && slice_is(name, event->alias)))
            return set_event(attributes, event->type, event->config);
        suggestion_offer(suggestion, event->name);
    }
    for (size_t cache = 0; cache < ARRAY_COUNT(caches); cache++) {
        for (size_t i = 0; i < 2 * ARRAY_COUNT(cache_operations); i++) {
            AUTO_FREE char *candidate = string_printf("%s-%s", caches[cache], cache_operations[i / 2][i % 2]);
            if (slice_is(name, candidate))
                return set_event(attributes, PERF_TYPE_HW_CACHE, cache | (i / 2) << 8 | (i % 2) << 16);
            suggestion_offer(suggestion, arena_copy(names, slice_from_string(candidate)));
        }
    }
    return false;
}

static struct error *find_by_name(struct slice name, struct perf_event_attr *attributes)
{
    CLEANUP(arena_deinit) struct arena names = {0};
    struct suggestion suggestion = {.typed = name};
    if (find_known(name, attributes, &suggestion, &names))
        return NULL;

    struct error *error = error_create(ERROR_USAGE, "unknown event '%.*s'", SLICE_ARGUMENTS(name));
    if (suggestion.best)
        return error_advise(error, "Did you mean %s?", suggestion.best);
    return error_advise(error, "Software events: cpu-clock, task-clock, page-faults, minor-faults, major-faults, "
                               "context-switches, cpu-migrations.\n"
                               "Hardware events: cycles, instructions, cache-misses, branch-misses, "
                               "L1-dcache-load-misses and their like, rHEX, PMU/TERMS/.");
}

static struct error *find_tracepoint(struct slice group, struct slice name, struct perf_event_attr *attributes)
{
    static const char *const mounts[] = {SYSFS_ROOT "/kernel/tracing", SYSFS_ROOT "/kernel/debug/tracing"};
    CLEANUP(buffer_deinit) struct buffer storage = {0};
    for (size_t i = 0; i < ARRAY_COUNT(mounts); i++) {
        uint64_t id;
        struct slice text =
            procfs_read(&storage, "%s/events/%.*s/%.*s/id", mounts[i], SLICE_ARGUMENTS(group), SLICE_ARGUMENTS(name));
        if (slice_to_u64(text, 10, &id)) {
            set_event(attributes, PERF_TYPE_TRACEPOINT, id);
            return NULL;
        }
    }
    return error_advise(
        error_create(ERROR_USAGE, "unknown event '%.*s:%.*s'", SLICE_ARGUMENTS(group), SLICE_ARGUMENTS(name)),
        "The modifiers are :u, :k and :p. Tracepoints are listed in %s/events, which usually takes root.", mounts[0]);
}

/* False, with nothing changed, unless all of `letters` are modifiers. */
static bool apply_modifiers(struct slice letters, struct perf_event_attr *attributes)
{
    unsigned user = 0, kernel = 0, precision = 0;
    for (size_t i = 0; i < letters.size; i++) {
        user += letters.data[i] == 'u';
        kernel += letters.data[i] == 'k';
        precision += letters.data[i] == 'p';
    }
    if (user + kernel + precision != letters.size || precision > 3)
        return false;
    attributes->exclude_user = kernel && !user;
    attributes->exclude_kernel = user && !kernel;
    attributes->exclude_hv = user || kernel;
    attributes->precise_ip = precision;
    return true;
}

static struct error *find_event(struct slice name, struct perf_event_attr *attributes)
{
    const char *colon = slice_find(name, ":");
    if (!colon)
        return find_by_name(name, attributes);
    return find_tracepoint(slice_between(name.data, colon), slice_between(colon + 1, name.data + name.size),
                           attributes);
}

static struct error *parse_with_terms(struct slice text, struct perf_event_attr *attributes)
{
    struct slice rest = text, name = {0}, terms = {0};
    slice_split(&rest, '/', &name);
    if (!slice_find(rest, "/") || !slice_split(&rest, '/', &terms) ||
        !apply_modifiers(slice_skip(rest, slice_starts_with(rest, ":")), attributes))
        return error_create(ERROR_USAGE, "bad event '%.*s': expected NAME/TERMS/", SLICE_ARGUMENTS(text));

    bool is_pmu = pmu_find(SYSFS_ROOT, name, attributes);
    if (!is_pmu)
        TRY(find_event(name, attributes));
    return error_wrap(pmu_apply_terms(SYSFS_ROOT, is_pmu ? name : SLICE(""), terms, attributes), "bad event '%.*s'",
                      SLICE_ARGUMENTS(text));
}

static struct error *parse_event(struct slice text, struct perf_event_attr *attributes)
{
    if (slice_find(text, "/"))
        return parse_with_terms(text, attributes);
    const char *colon = slice_find_last(text, ':');
    if (colon && apply_modifiers(slice_between(colon + 1, text.data + text.size), attributes))
        text = slice_between(text.data, colon);
    return find_event(text, attributes);
}

struct error *event_list_parse(event_list *events, struct slice text)
{
    bool in_terms = false;
    for (size_t start = 0, at = 0; at <= text.size; at++) {
        if (at < text.size && (text.data[at] != ',' || in_terms)) {
            in_terms ^= text.data[at] == '/';
            continue;
        }
        struct slice name = slice_trim(slice_skip(slice_take(text, at), start));
        struct event event = {.attributes.size = sizeof event.attributes};
        TRY(parse_event(name, &event.attributes));
        event.name = memory_copy_text(name.data, name.size);
        vector_push(events, event);
        start = at + 1;
    }
    return NULL;
}

void event_list_deinit(event_list *events)
{
    vector_for_each (event, events)
        memory_free(event->name);
    vector_deinit(events);
}

bool event_is_clock(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_SOFTWARE &&
           (attributes->config == PERF_COUNT_SW_CPU_CLOCK || attributes->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_software(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_SOFTWARE || attributes->type == PERF_TYPE_TRACEPOINT;
}

bool event_happens_in_kernel(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_TRACEPOINT ||
           (attributes->type == PERF_TYPE_SOFTWARE && (attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                                       attributes->config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

bool event_needs_counters(const struct perf_event_attr *attributes)
{
    return attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE ||
           attributes->type == PERF_TYPE_RAW;
}

int event_open(const struct perf_event_attr *attributes, pid_t pid, int cpu, int group_fd, unsigned long flags)
{
    /* The kernel writes its own size into attributes that it finds too large. */
    struct perf_event_attr copy = *attributes;
    for (;; copy.exclude_guest = 1) {
        int fd = (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC);

        /* Apple's PMU cannot count in a guest, and must be told not to. Some others refuse to be told. */
        if (fd >= 0 || errno != EOPNOTSUPP || copy.exclude_guest)
            return fd;
    }
}

/* x86 gives EINVAL for a cache event that a core's table marks as absent. */
bool event_is_lacking(int system_code)
{
    return system_code == ENOENT || system_code == ENODEV || system_code == EOPNOTSUPP || system_code == EINVAL;
}

struct error *event_open_error(const char *name, const struct perf_event_attr *attributes, int system_code)
{
    if (event_is_lacking(system_code) && system_code != EINVAL && event_needs_counters(attributes))
        return permission_advise(error_create(ERROR_UNSUPPORTED,
                                              "cannot use the event %s: this machine has no hardware counter for it",
                                              name),
                                 PERMISSION_COUNTERS);

    struct error *error = error_from_system(system_code, "cannot use the event %s", name);
    if (system_code == EMFILE)
        return error_advise(error, "Each thread needs a few descriptors for each CPU. Raise the limit: ulimit -n");
    if (system_code != EACCES && system_code != EPERM && system_code != ENOSYS)
        return error;
    return permission_advise(error, attributes->exclude_user ? PERMISSION_KERNEL_STACKS : PERMISSION_PERF_EVENTS);
}

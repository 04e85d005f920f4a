#include "tools/stat/figures.h"

#include <math.h>

#include "profile/metric.h"

static enum account account_for(const struct perf_event_attr *attributes)
{
    if (event_is_clock(attributes))
        return ACCOUNT_CPU;
    if (attributes->type != PERF_TYPE_SOFTWARE || attributes->exclude_user || attributes->exclude_kernel)
        return ACCOUNT_COUNT;
    switch (attributes->config) {
    case PERF_COUNT_SW_PAGE_FAULTS:
        return ACCOUNT_FAULTS;
    case PERF_COUNT_SW_PAGE_FAULTS_MIN:
        return ACCOUNT_MINOR_FAULTS;
    case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
        return ACCOUNT_MAJOR_FAULTS;
    case PERF_COUNT_SW_CONTEXT_SWITCHES:
        return ACCOUNT_SWITCHES;
    default:
        return ACCOUNT_COUNT;
    }
}

void figure_list_init(figure_list *figures, const event_list *events)
{
    static const char *const names[] = {"elapsed", "user", "system", "peak-memory"};
    *figures = (figure_list){0};
    for (enum account account = ACCOUNT_ELAPSED; account <= ACCOUNT_PEAK_MEMORY; account++)
        vector_push(figures,
                    (struct figure){names[account], account == ACCOUNT_PEAK_MEMORY ? UNIT_BYTES : UNIT_NANOSECONDS,
                                    .account = account, .from_account = true, .running = 1});
    vector_for_each (event, events)
        vector_push(figures,
                    (struct figure){event->name, event_is_clock(&event->attributes) ? UNIT_NANOSECONDS : UNIT_COUNT,
                                    event, account_for(&event->attributes), .running = 1});
}

void figure_list_deinit(figure_list *figures)
{
    vector_for_each (figure, figures) {
        error_destroy(figure->problem);
        vector_deinit(&figure->values);
    }
    vector_deinit(figures);
}

struct counter_reading counter_reading_scale(const struct counter_reading *readings, size_t count)
{
    struct counter_reading sum = {0};
    for (size_t index = 0; index < count; index++) {
        sum.value += readings[index].value;
        sum.running_ns += readings[index].running_ns;
        sum.enabled_ns = MAX(sum.enabled_ns, readings[index].enabled_ns);
    }
    sum.running_ns = MIN(sum.running_ns, sum.enabled_ns);
    if (sum.running_ns && sum.running_ns < sum.enabled_ns) {
        unsigned __int128 scaled =
            ((unsigned __int128)sum.value * sum.enabled_ns + sum.running_ns / 2) / sum.running_ns;
        sum.value = scaled > INT64_MAX ? INT64_MAX : (uint64_t)scaled;
    }
    return sum;
}

struct spread figure_spread(const struct figure *figure)
{
    size_t count = figure->values.count;
    struct spread spread = {.minimum = count ? UINT64_MAX : 0};
    double sum = 0, squares = 0;
    vector_for_each (value, &figure->values) {
        sum += (double)*value;
        spread.minimum = MIN(spread.minimum, *value);
        spread.maximum = MAX(spread.maximum, *value);
    }
    spread.mean = count ? sum / (double)count : 0;
    vector_for_each (value, &figure->values)
        squares += pow((double)*value - spread.mean, 2);
    spread.deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
    return spread;
}

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name

static const struct hardware_ratio {
    uint32_t type, config, base_type, base_config;
    struct ratio ratio;
} hardware_ratios[] = {
    {HARDWARE(INSTRUCTIONS), HARDWARE(CPU_CYCLES), {"instructions-per-cycle", "per cycle"}},
    {HARDWARE(BRANCH_MISSES), HARDWARE(BRANCH_INSTRUCTIONS), {"branch-miss-ratio", "of branches", true}},
    {HARDWARE(CACHE_MISSES), HARDWARE(CACHE_REFERENCES), {"cache-miss-ratio", "of cache references", true}},
    {HARDWARE(STALLED_CYCLES_FRONTEND), HARDWARE(CPU_CYCLES), {"frontend-stall-ratio", "of cycles", true}},
    {HARDWARE(STALLED_CYCLES_BACKEND), HARDWARE(CPU_CYCLES), {"backend-stall-ratio", "of cycles", true}},
};

/* The mean of an event that counts in the same modes as `like`; 0 if there is none. */
static double mean_of(const figure_list *figures, uint32_t type, uint64_t config, const struct figure *like)
{
    const struct perf_event_attr *modes = &like->event->attributes;
    vector_for_each (figure, figures) {
        const struct perf_event_attr *other = figure->event ? &figure->event->attributes : NULL;
        if (other && other->type == type && other->config == config && other->exclude_user == modes->exclude_user &&
            (other->exclude_kernel || figure->user_only) == (modes->exclude_kernel || like->user_only))
            return figure_spread(figure).mean;
    }
    return 0;
}

/* By the task clock if it was counted, since the account of an attached process moves in steps of 10 ms. */
static double cpu_time_ns(const figure_list *figures, bool user_only)
{
    double user_ns = figure_spread(&figures->items[ACCOUNT_USER]).mean;
    if (user_only)
        return user_ns;
    vector_for_each (figure, figures)
        if (figure->account == ACCOUNT_CPU && figure->values.count)
            return figure_spread(figure).mean;
    return user_ns + figure_spread(&figures->items[ACCOUNT_SYSTEM]).mean;
}

/* Returns what to divide by. */
static double choose_ratio(const figure_list *figures, const struct figure *figure, struct ratio *ratio)
{
    const uint64_t miss = (uint64_t)PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
    const struct perf_event_attr *event = &figure->event->attributes;
    if (figure->account == ACCOUNT_CPU) {
        *ratio = (struct ratio){"cpus-utilized", "CPUs busy"};
        return figure_spread(&figures->items[ACCOUNT_ELAPSED]).mean;
    }
    for (const struct hardware_ratio *row = hardware_ratios; row < hardware_ratios + ARRAY_COUNT(hardware_ratios);
         row++) {
        if (event->type == row->type && event->config == row->config) {
            *ratio = row->ratio;
            return mean_of(figures, row->base_type, row->base_config, figure);
        }
    }
    if (event->type == PERF_TYPE_HW_CACHE && (event->config & miss)) {
        *ratio = (struct ratio){"miss-ratio", "of accesses", true};
        return mean_of(figures, event->type, event->config & ~miss, figure);
    }
    if (event->type == PERF_TYPE_HARDWARE && event->config == PERF_COUNT_HW_CPU_CYCLES) {
        *ratio = (struct ratio){"gigahertz", "GHz"};
        return event->exclude_user ? 0 : cpu_time_ns(figures, figure->user_only || event->exclude_kernel);
    }
    *ratio = (struct ratio){"per-cpu-second", "per CPU second"};
    return cpu_time_ns(figures, false) / NS_PER_SECOND;
}

bool figure_ratio(const figure_list *figures, const struct figure *figure, struct ratio *ratio)
{
    double base = figure->event && figure->values.count ? choose_ratio(figures, figure, ratio) : 0;
    if (base > 0)
        ratio->value = figure_spread(figure).mean / base;
    return base > 0;
}

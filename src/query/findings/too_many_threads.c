/* More threads that want to run than there are cores. Threads wait for a CPU on a busy machine too, so this counts how
 * many of the profile's own wanted one at the same time. */
#include "query/findings/rule.h"
#include "query/numeric/buckets.h"
#include "query/ranks/ranks.h"

/* Threads that run or are ready to, over cores, for a stretch of time to count as crowded. */
#define LEAST_CROWDING 1.5

/* Waits for a CPU in those stretches, as a share of CPU time. */
#define LEAST_OF_CPU 0.25

/* The same for all such waits, where the profile's own threads do not explain them. */
#define LEAST_FROM_OUTSIDE 1.0
#define LEAST_OUTSIDE_NS (100 * NS_PER_MS)

/* The cores do the same work in any order, so only the switches and the delays are at stake. */
#define QUEUE_WEIGHT 0.25
#define OUTSIDE_WEIGHT 0.01

enum { STRETCHES = 50 };

struct demand {
    int64_t from_ns;
    double stretch_ns;
    double running[STRETCHES], ready[STRETCHES];
};

static void spread(const struct demand *demand, const struct query *query, double *stretches)
{
    for (struct row_cursor row = {0}; query_next_row(query, &row);) {
        double start = ((double)query_row_time(query, &row) - (double)demand->from_ns) / demand->stretch_ns;
        double end = start + (double)row.value / demand->stretch_ns;
        if (row.metric->flags & METRIC_INTERVALS)
            buckets_spread(stretches, STRETCHES, 1, start, end, 1);
        else if (start < STRETCHES && end >= 0)
            stretches[(int)MAX(start, 0)] += end - start;
    }
}

static bool measure_demand(const struct finding_context *context, struct demand *demand)
{
    CLEANUP(selection_deinit) struct selection selection;
    selection_copy(&selection, &context->cpu->selection);
    error_destroy(selection_set(&selection, "metric", METRIC_NAME_WAIT));
    error_destroy(selection_set(&selection, "where", LABEL_WAIT "=preempted"));
    CLEANUP(query_destroy_at) struct query *ready = NULL;
    error_destroy(query_create(context->cpu->engine, &selection, &ready));
    if (!ready || !(ready->metric->flags & context->cpu->metric->flags & METRIC_TIMED))
        return false;
    *demand = (struct demand){MAX(context->profile->run.start_ns, context->cpu->rows.from_ns),
                              (double)context->elapsed_ns / STRETCHES};
    spread(demand, context->cpu, demand->running);
    spread(demand, ready, demand->ready);
    return true;
}

/* On each host. A program that ran on more than the recorder saw it allowed has children with masks of their own. */
static uint32_t cores_per_host(const struct finding_context *context, size_t hosts)
{
    const struct run *run = &context->profile->run;
    double used = (double)context->cpu->total / (double)context->elapsed_ns / (double)hosts;
    return used < run_usable_cpus(run) + 0.5 ? run_usable_cpus(run) : run->cpu_count;
}

static void report_crowding(const struct finding_context *context, int64_t wait_ns, double threads, size_t hosts)
{
    uint32_t usable = cores_per_host(context, hosts), online = context->profile->run.cpu_count;
    uint64_t cores = (uint64_t)usable * hosts;
    struct code_site site = attribution_sum(&context->attribution, ~0U, 0, 0).top.site;
    struct draft draft = draft_for_wait(context, FINDING_OVERSUBSCRIBED, wait_ns,
                                        (struct wait_place){site.function, site.file, site.line});
    draft.finding.stake =
        QUEUE_WEIGHT * MIN((double)wait_ns, (double)context->cpu->total / QUEUE_WEIGHT) / context->whole;
    buffer_printf(&draft.text, "%.0f threads wanted %s core%s, and waited %s for one", threads,
                  format_count(cores).text, cores == 1 ? "" : "s", format_duration(wait_ns).text);
    if (usable < online)
        buffer_printf(&draft.evidence, "An affinity mask or a CPU quota leaves them %u of the machine's %u", usable,
                      online);
    draft_say_known_site(&draft, &draft.evidence, site, "%sThey are busiest in ", draft.evidence.size ? ". " : "");
    draft_next_report(&draft, "--view threads --where wait=preempted", 0);
    draft_submit(&draft, "Size pools to the cores, and do not nest them");
}

static void report_busy_machine(const struct finding_context *context, int64_t wait_ns)
{
    struct draft draft = draft_for_wait(context, FINDING_QUALITY, wait_ns, (struct wait_place){0});
    draft.finding.stake = OUTSIDE_WEIGHT * (double)MIN(wait_ns, context->cpu->total) / context->whole;
    buffer_printf(&draft.text,
                  "Threads waited %s for a CPU because of other programs or a limit, so waits are stretched",
                  format_duration(wait_ns).text);
    draft_next_report(&draft, "--view threads --where wait=preempted", 0);
    draft_submit(&draft, "Record on a quieter machine, or look for a CPU quota or an affinity mask");
}

void find_too_many_threads(const struct finding_context *context)
{
    const struct query *cpu = context->cpu;
    int64_t ready_ns = context->waits.active_ns[WAIT_PREEMPTED];
    struct demand demand;
    if (!cpu || !context->profile->run.cpu_count || !context->elapsed_ns || !finding_is_large(context, cpu->total, 0) ||
        (double)ready_ns < LEAST_OF_CPU * (double)cpu->total || !measure_demand(context, &demand))
        return;
    CLEANUP(rank_table_deinit) struct rank_table ranks;
    query_ranks(cpu, &ranks);
    size_t hosts = MAX(ranks.host_count, 1);
    uint64_t cores = (uint64_t)cores_per_host(context, hosts) * hosts;
    double ready = 0, threads = 0, stretches = 0;
    for (size_t at = 0; at < STRETCHES; at++) {
        if (demand.running[at] + demand.ready[at] < LEAST_CROWDING * (double)cores)
            continue;
        ready += demand.ready[at] * demand.stretch_ns;
        threads += demand.running[at] + demand.ready[at];
        stretches++;
    }
    if (ready >= LEAST_OF_CPU * (double)cpu->total && ready >= (double)ready_ns / 2)
        report_crowding(context, ready < (double)ready_ns ? (int64_t)ready : ready_ns, threads / stretches, hosts);
    else if ((double)ready_ns >= LEAST_FROM_OUTSIDE * (double)cpu->total && ready_ns >= LEAST_OUTSIDE_NS)
        report_busy_machine(context, ready_ns);
}

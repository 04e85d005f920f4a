/* An MPI rank that the others wait for. They spin while they wait, so time in MPI is not counted as work. */
#include "query/findings/rule.h"
#include "query/ranks/ranks.h"

/* The busiest rank's work, over the mean. */
#define LEAST_RATIO 1.2

/* What it does beyond the mean, as a share of all its time. */
#define LEAST_EXCESS_SHARE 0.1

/* Time without stacks may be MPI's as well as work, and an interrupt may come while a rank spins. */
static bool is_work(enum cause cause)
{
    return cause != CAUSE_MPI && cause != CAUSE_OPENMP && cause != CAUSE_UNSAMPLED && cause != CAUSE_INTERRUPT;
}

/* Where the slow rank does the most beyond the mean. */
static struct top_site find_excess(const struct finding_context *context, const struct rank_table *table, size_t slow)
{
    const struct attribution *attribution = &context->attribution;
    AUTO_FREE double *excess = memory_new_array(double, context->cpu->frames->count);
    for (struct row_cursor row = {0}; query_next_row(context->cpu, &row);) {
        struct blame blame = attribution->blames[row.node];
        uint32_t place = table->rank_of_thread[row.thread];
        if (place && is_work(blame.cause))
            excess[blame.site] += (double)row.value * ((place == slow + 1) - 1 / (double)table->ranks.count);
    }
    CLEANUP(tally_deinit) struct tally frames = {0};
    for (uint32_t frame = 1; frame < context->cpu->frames->count; frame++)
        if (excess[frame] != 0)
            tally_add(&frames, frame, (int64_t)excess[frame]);
    return attribution_top_site(attribution, &frames);
}

static void report(const struct finding_context *context, const struct rank_table *table, const int64_t *work,
                   size_t slow, int64_t mean)
{
    const struct query_metric *metric = context->cpu->metric;
    const struct rank *rank = &table->ranks.items[slow];
    struct top_site top = find_excess(context, table, slow);
    struct draft draft = draft_for_cpu(context, FINDING_IMBALANCE, work[slow] - mean, top.site);
    /* Every rank is held up for that long. */
    draft.finding.stake = MIN(draft.finding.stake * (double)table->ranks.count, 1);
    buffer_printf(&draft.text, "The slowest is rank %llu", (unsigned long long)rank->number);
    if (table->host_count > 1 && rank->host)
        buffer_printf(&draft.text, " on %s", profile_text(context->profile, rank->host));
    buffer_append_string(&draft.text, ": it ");
    draft_say_work(&draft, &draft.text, work[slow]);
    buffer_printf(&draft.text, ", %.1f times the mean of %s ranks", (double)work[slow] / (double)mean,
                  format_count(table->ranks.count).text);
    draft_say_known_site(&draft, &draft.evidence, top.site, "%s of its extra work is in ",
                         format_metric(metric, top.value).text);
    int64_t in_mpi = 0;
    for (size_t i = 0; i < table->ranks.count; i++)
        in_mpi += i == slow ? 0 : table->ranks.items[i].in_mpi;
    in_mpi /= MAX((int64_t)table->ranks.count - 1, 1);
    if (in_mpi > rank->in_mpi)
        buffer_printf(&draft.evidence, "%sThe others average %s in MPI", draft.evidence.size ? ". " : "",
                      format_metric(metric, in_mpi).text);
    draft_next_report(&draft, "--view ranks", 0);
    draft_submit(&draft, "Divide the work by its cost, or let ranks take more as they finish");
}

void find_slow_rank(const struct finding_context *context)
{
    const struct query *cpu = context->cpu;
    if (!cpu)
        return;
    CLEANUP(rank_table_deinit) struct rank_table table;
    query_ranks(cpu, &table);
    if (!table.ranks.count)
        return;
    AUTO_FREE int64_t *work = memory_new_array(int64_t, table.ranks.count);
    for (struct row_cursor row = {0}; query_next_row(cpu, &row);) {
        enum cause cause = context->attribution.blames[row.node].cause;
        uint32_t place = table.rank_of_thread[row.thread];
        if (!place)
            continue;
        work[place - 1] += is_work(cause) ? row.value : 0;
        table.ranks.items[place - 1].in_mpi += cause == CAUSE_MPI ? row.value : 0;
    }
    size_t slow = 0;
    int64_t sum = 0;
    for (size_t i = 0; i < table.ranks.count; i++) {
        sum += work[i];
        slow = work[i] > work[slow] ? i : slow;
    }
    int64_t mean = sum / (int64_t)table.ranks.count, excess = work[slow] - mean;
    if (mean > 0 && (double)work[slow] >= LEAST_RATIO * (double)mean &&
        (double)excess >= LEAST_EXCESS_SHARE * (double)table.ranks.items[slow].total &&
        finding_is_large(context, excess / 2, 0))
        report(context, &table, work, slow, mean);
}

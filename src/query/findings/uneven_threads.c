/* Threads that share a job unevenly. A team is the threads of one process and pool that run one job together: the
 * function that they were started on, or one OpenMP region. */
#include "query/findings/rule.h"
#include "query/timeline/threads.h"

/* The busiest thread's work, over the team's mean. */
#define LEAST_RATIO 1.4

/* What it does beyond the mean, as a share of the time of the profile's busiest thread. */
#define LEAST_EXCESS_SHARE 0.2

/* Of its lifetime, running or ready to: a thread with time to spare holds no one up. Where waits are not known, a busy
 * machine makes it seem less. */
#define LEAST_BUSY 0.5
#define LEAST_BUSY_WITHOUT_WAITS 0.1

/* Of the busiest one's lifetime: a thread that starts later than this is not of its team. */
#define LATEST_START 0.25

/* A job is a function, with this bit for a region. OPENMP_JOB alone is the runtime's own time. */
#define OPENMP_JOB (UINT32_C(1) << 31)

/* Each row costs two cache misses, and this many give every share to within a point. */
enum { ENOUGH_ROWS = 200000 };

struct team_member {
    uint64_t team;
    thread_id thread;
    uint32_t job;
    int64_t work;
    double full_work; /* with its share of the thread's time that has no known job, such as that without stacks */
};

struct survey {
    const struct finding_context *context;
    struct thread_table threads;
    uint32_t *jobs;    /* by node */
    struct tally work; /* by thread and job */
    VECTOR(struct team_member) members;
};

static void survey_deinit(struct survey *survey)
{
    thread_table_deinit(&survey->threads);
    memory_free(survey->jobs);
    tally_deinit(&survey->work);
    vector_deinit(&survey->members);
}

/* Some runtimes start every thread on the same few functions, whatever it is for. */
static bool tells_the_job(const struct attribution *attribution, uint32_t frame)
{
    return !name_is_among(
        slice_from_string(query_function_short_name(attribution->query, attribution_function(attribution, frame))),
        "start_thread clone clone3 runtime.goexit* runtime.mstart* java_start thread_native_entry Thread::call_run "
        "core::* alloc::* <alloc::* <core::* <std::*");
}

static uint32_t *find_jobs(const struct attribution *attribution)
{
    const struct stack_trie *trie = &attribution->query->trie;
    uint32_t *jobs = memory_new_array(uint32_t, trie->count);
    for (uint32_t node = 1; node < trie->count; node++) {
        struct blame blame = attribution->blames[node];
        uint32_t job = jobs[trie->parents[node]];
        if (blame.cause == CAUSE_OPENMP)
            job = OPENMP_JOB;
        else if (!(job & ~OPENMP_JOB) && blame.site == trie->frames[node] && tells_the_job(attribution, blame.site))
            job |= attribution_function(attribution, blame.site);
        jobs[node] = job;
    }
    return jobs;
}

/* Of very many samples it takes some, at uneven steps, each with the weight of the step. */
static bool next_row(const struct query *cpu, struct row_cursor *row)
{
    const struct metric *metric = cpu->metric->parts[0];
    size_t step = (size_t)MIN(cpu->samples, metric->row_count) / ENOUGH_ROWS;
    if (step < 2 || !metric->times_ns || metric->magnitude > INT64_MAX / (2 * step))
        return query_next_row(cpu, row);
    for (size_t at; (at = row->next + hash_u64(row->next) % (2 * step - 1)) < metric->row_count;) {
        row->next = at + 1;
        if (query_seek_row(cpu, metric, at, row)) {
            row->value *= (int64_t)step;
            return true;
        }
    }
    return false;
}

static void measure_work(struct survey *survey)
{
    const struct query *cpu = survey->context->cpu;
    for (struct row_cursor row = {0}; next_row(cpu, &row);)
        tally_add(&survey->work, pack_ids(row.thread, survey->jobs[row.node]), row.value);

    /* A thread that only ever waited in the job is of the team too. */
    const struct metric *wait = survey->context->wait ? survey->context->wait->parts[0] : NULL;
    for (size_t row = 0; wait && row < wait->row_count; row++) {
        uint32_t node = query_find_node(cpu, wait->stacks[row]);
        if (node != NO_NODE)
            tally_add(&survey->work, pack_ids(wait->threads[row], survey->jobs[node]), 0);
    }
}

static uint64_t team_of(const struct survey *survey, thread_id id, uint32_t job)
{
    const struct thread *thread = &survey->context->profile->threads.items[id];
    return hash_combine(hash_u64(pack_ids(thread->pid, thread->labels)),
                        pack_ids(survey->threads.pool_of_thread[id], job));
}

static int compare_members(const void *left, const void *right)
{
    const struct team_member *a = left, *b = right;
    return COMPARE(a->team, b->team) ?: COMPARE(b->work, a->work) ?: COMPARE(a->thread, b->thread);
}

/* Team by team, the busiest first. */
static void list_members(struct survey *survey)
{
    AUTO_FREE double *in_jobs = memory_new_array(double, survey->context->profile->threads.count);
    u64_map_for_each (entry, &survey->work.sums) {
        thread_id thread = (thread_id)(entry->key >> 32);
        uint32_t job = (uint32_t)entry->key;
        in_jobs[thread] += job ? (double)(int64_t)entry->value : 0;
        if ((job & ~OPENMP_JOB) && survey->threads.pool_of_thread[thread])
            vector_push(&survey->members, {team_of(survey, thread, job), thread, job, (int64_t)entry->value});
    }
    vector_for_each (member, &survey->members) {
        double total = (double)query_thread_weights(survey->context->cpu)[member->thread].value;
        member->full_work =
            in_jobs[member->thread] > 0 ? total * (double)member->work / in_jobs[member->thread] : total;
    }
    vector_sort(&survey->members, compare_members);
}

struct team {
    const struct team_member *busiest;
    uint32_t count;
    int64_t mean;
    double full_mean;
};

static int64_t lifetime(const struct profile *profile, thread_id id)
{
    const struct thread *thread = &profile->threads.items[id];
    return (thread->end_ns ? thread->end_ns : profile->run.end_ns) -
           (thread->start_ns ? thread->start_ns : profile->run.start_ns);
}

static bool started_together(const struct profile *profile, thread_id busiest, thread_id other)
{
    const struct thread *a = &profile->threads.items[busiest], *b = &profile->threads.items[other];
    int64_t slack = (int64_t)(LATEST_START * (double)lifetime(profile, busiest));
    return !a->start_ns || (b->start_ns <= a->start_ns + slack && (!b->end_ns || b->end_ns >= a->start_ns));
}

/* Threads of the same runtime that did too little of a region to be sampled in it. */
static uint32_t count_bystanders(const struct survey *survey, const struct team_member *busiest)
{
    uint32_t count = 0;
    vector_for_each (cost, &survey->threads.threads)
        count += team_of(survey, cost->thread, busiest->job) == busiest->team &&
                 u64_map_find(&survey->work.sums, pack_ids(cost->thread, OPENMP_JOB)) &&
                 !u64_map_find(&survey->work.sums, pack_ids(cost->thread, busiest->job));
    return count;
}

static struct team measure_team(const struct survey *survey, const struct team_member *busiest)
{
    struct team team = {busiest, busiest->job & OPENMP_JOB ? count_bystanders(survey, busiest) : 0};
    for (const struct team_member *member = busiest;
         member <= vector_last(&survey->members) && member->team == busiest->team; member++) {
        if (member == busiest || started_together(survey->context->profile, busiest->thread, member->thread)) {
            team.count++;
            team.mean += member->work;
            team.full_mean += member->full_work;
        }
    }
    team.mean /= MAX(team.count, 1);
    team.full_mean /= MAX(team.count, 1);
    return team;
}

static bool is_busy(const struct finding_context *context, thread_id thread)
{
    double time = (double)MIN(lifetime(context->profile, thread), context->elapsed_ns);
    if (!context->wait)
        return !query_metric_is_time(context->cpu->metric) ||
               (double)query_thread_weights(context->cpu)[thread].value >= LEAST_BUSY_WITHOUT_WAITS * time;
    AUTO_FREE int64_t *totals = memory_new_array(int64_t, context->profile->threads.count * THREAD_STATE_COUNT);
    query_thread_state_totals(context->query, totals);
    const int64_t *states = &totals[(size_t)thread * THREAD_STATE_COUNT];
    return (double)states[THREAD_RUNNING] + (double)states[THREAD_RUNNABLE] >= LEAST_BUSY * time;
}

static void report(const struct survey *survey, struct team team)
{
    const struct finding_context *context = survey->context;
    const struct team_member *busiest = team.busiest;
    CLEANUP(tally_deinit) struct tally frames = {0};
    for (struct row_cursor row = {0}; next_row(context->cpu, &row);)
        if (row.thread == busiest->thread && survey->jobs[row.node] == busiest->job)
            tally_add(&frames, context->attribution.blames[row.node].site, row.value);
    struct code_site site = attribution_top_site(&context->attribution, &frames).site;
    struct draft draft = draft_for_cpu(context, FINDING_IMBALANCE, busiest->work - team.mean, site);
    /* Every core that the team could use is held up for that long. */
    uint32_t cores = run_usable_cpus(&context->profile->run) ?: team.count;
    draft.finding.stake = MIN(draft.finding.stake * MIN(team.count, cores), 1);

    const struct thread *thread = &context->profile->threads.items[busiest->thread];
    const char *name = profile_text(context->profile, thread->name);
    const char *pool = survey->threads.pools.items[survey->threads.pool_of_thread[busiest->thread] - 1].name;
    if (strcmp(name, pool) != 0 || !thread->tid)
        draft_say_threads(&draft.text, name, 1);
    else
        buffer_printf(&draft.text, "Thread %u", thread->tid);
    buffer_append_char(&draft.text, ' ');
    draft_say_work(&draft, &draft.text, busiest->work);
    buffer_printf(&draft.text, ", %.1f times the mean of ", (double)busiest->work / (double)team.mean);
    draft_say_threads(&draft.text, busiest->job & OPENMP_JOB ? "its OpenMP team" : pool, team.count);
    buffer_append_string(&draft.evidence, "It is busy in ");
    draft_say_site(&draft, &draft.evidence, site);
    draft_next_report(&draft, "--view threads", 0);
    draft_submit(&draft, busiest->job & OPENMP_JOB
                             ? "Try schedule(dynamic) or schedule(guided), or divide the loop by its cost"
                             : "Cut the work into smaller pieces, and let threads take them from a queue");
}

void find_uneven_threads(const struct finding_context *context)
{
    if (!context->cpu)
        return;
    CLEANUP(survey_deinit) struct survey survey = {context};
    query_thread_costs(context->cpu, &survey.threads);
    if (survey.threads.pools.count == survey.threads.threads.count)
        return;
    survey.jobs = find_jobs(&context->attribution);
    measure_work(&survey);
    list_members(&survey);

    struct team worst = {0};
    double excess = LEAST_EXCESS_SHARE * (double)survey.threads.threads.items[0].total;
    vector_for_each (member, &survey.members) {
        if ((member > survey.members.items && member[-1].team == member->team) || (double)member->work < excess)
            continue;
        struct team team = measure_team(&survey, member);
        if (team.mean > 0 && (double)member->work >= LEAST_RATIO * (double)team.mean &&
            member->full_work >= LEAST_RATIO * team.full_mean && (double)(member->work - team.mean) >= excess) {
            worst = team;
            excess = (double)(member->work - team.mean);
        }
    }
    if (worst.count && finding_is_large(context, (int64_t)excess / 2, 0) && is_busy(context, worst.busiest->thread))
        report(&survey, worst);
}

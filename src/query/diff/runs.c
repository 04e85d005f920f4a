#include "query/diff/runs.h"

#include <math.h>

#include "profile/heap.h"

static const char *const side_names[DIFF_SIDES] = {"base", "new"};

static const struct query_engine *first_engine(const diff_run_vector *runs, enum diff_side side)
{
    return runs->items[side == DIFF_BASE ? 0 : (size_t)runs->items->side_count].engine;
}

static bool all_have(const diff_run_vector *runs, const char *name)
{
    vector_for_each (run, runs)
        if (!query_engine_find_metric(run->engine, name))
            return false;
    return true;
}

static struct error *refuse_metrics(const diff_run_vector *runs)
{
    struct error *error = error_create(ERROR_FAILED, "the profiles cannot be compared: they have no metric in common");
    for (enum diff_side side = 0; side < DIFF_SIDES; side++) {
        CLEANUP(buffer_deinit) struct buffer list = {0};
        vector_for_each (metric, &first_engine(runs, side)->metrics)
            buffer_printf(&list, "%s%s (%s)", list.size ? ", " : "", metric->name, metric->unit);
        error_advise(error, "The %s side has %s.", side_names[side], buffer_string(&list));
    }
    return error;
}

/* NULL leaves each run its default. */
static struct error *choose_metric(const diff_run_vector *runs, const char **name)
{
    const struct query_engine *base = first_engine(runs, DIFF_BASE), *new = first_engine(runs, DIFF_NEW);
    const char *preferred[] = {base->default_metric->name, new->default_metric->name, "cpu"};
    for (size_t i = 0; i < ARRAY_COUNT(preferred); i++)
        if (all_have(runs, *name = preferred[i]))
            return NULL;
    vector_for_each (metric, &base->metrics)
        if (all_have(runs, *name = metric->name))
            return NULL;
    *name = NULL;
    bool base_is_memory = strcmp(base->default_metric->unit, UNIT_BYTES) == 0;
    bool new_is_memory = strcmp(new->default_metric->unit, UNIT_BYTES) == 0;
    bool one_each = base->metrics.count == 1 && new->metrics.count == 1;
    return one_each || base_is_memory == new_is_memory ? NULL : refuse_metrics(runs);
}

static void drop_transforms(struct selection *selection, size_t kept)
{
    while (selection->transforms.count > kept)
        memory_free(vector_pop(&selection->transforms).pattern);
}

/* What a transform does to a run that lacks its function: excluding nothing, or focusing on nothing. */
static void replace_last_transform(struct selection *selection)
{
    enum transform_kind kind = vector_last(&selection->transforms)->kind;
    drop_transforms(selection, selection->transforms.count - 1);
    if (kind == TRANSFORM_FOCUS_SUBTREE || kind == TRANSFORM_FOCUS_CALL) {
        selection_add_transform(selection, TRANSFORM_EXCLUDE_SUBTREE, "/^/");
        selection_add_transform(selection, TRANSFORM_EXCLUDE_SUBTREE, FRAME_NO_STACK);
    }
}

/* `misses` counts, for each transform, the runs that lack its function. It is an error only if all do. */
static struct error *select_run(struct diff_run *run, const struct selection *selection, size_t *misses,
                                size_t run_count)
{
    struct error *error = query_create(run->engine, selection, &run->query);
    if (!error || !selection->transforms.count)
        return error;
    error_destroy(error);
    CLEANUP(selection_deinit) struct selection own;
    selection_copy(&own, selection);
    drop_transforms(&own, 0);
    TRY(query_create(run->engine, &own, &run->query));
    for (size_t i = 0; i < selection->transforms.count; i++) {
        selection_add_transform(&own, selection->transforms.items[i].kind, selection->transforms.items[i].pattern);
        query_destroy_at(&run->query);
        if (!(error = query_create(run->engine, &own, &run->query)))
            continue;
        if (++misses[i] == run_count || strstr(error->message, "is ambiguous"))
            return error;
        error_destroy(error);
        replace_last_transform(&own);
        TRY(query_create(run->engine, &own, &run->query));
    }
    return NULL;
}

struct error *diff_select(const diff_run_vector *runs, const struct selection *selection)
{
    struct selection shared = *selection;
    const char *metric = selection->metric;
    if (!metric)
        TRY(choose_metric(runs, &metric));
    shared.metric = (char *)metric;
    AUTO_FREE size_t *misses = memory_new_array(size_t, selection->transforms.count + 1);
    vector_for_each (run, runs)
        TRY(error_wrap(select_run(run, &shared, misses, runs->count), "cannot compare the %s side",
                       side_names[run->side]));
    return NULL;
}

/* Folded text may hold sums of periods in place of counts. So many rows do not share so large a factor by chance. */
enum { LEAST_PERIOD = 50000, LEAST_PERIOD_ROWS = 10 };

static bool is_exact(const struct profile *profile, const struct metric *metric)
{
    if (!metric->total_samples || metric->flags & (METRIC_INTERVALS | METRIC_DERIVED))
        return true;
    struct slice name = profile_slice(profile, metric->name);
    bool of_heap = slice_is(profile_slice(profile, metric->unit), UNIT_BYTES) || slice_is(name, METRIC_ALLOC_COUNT) ||
                   slice_is(name, METRIC_TEMPORARY_COUNT);
    return of_heap && !(metric->flags & METRIC_ESTIMATED);
}

static uint64_t common_period(const struct metric *metric)
{
    uint64_t period = 0;
    for (size_t row = 0; row < metric->row_count && (!period || period >= LEAST_PERIOD); row++)
        for (uint64_t other = (uint64_t)llabs(metric->values[row]), rest; other; period = other, other = rest)
            rest = period % other;
    return period >= LEAST_PERIOD && metric->row_count >= LEAST_PERIOD_ROWS ? period : 0;
}

static double find_quantum(const struct query *query)
{
    const struct metric *metric = query_whole_metric(query)->parts[0];
    if (!metric || is_exact(query->profile, metric))
        return 0;
    double mean = (double)metric->magnitude / (double)metric->total_samples;
    return metric->magnitude == metric->total_samples ? fmax(mean, (double)common_period(metric)) : mean;
}

static void describe_sides(struct comparison *comparison)
{
    comparison->exact = comparison->timed = true;
    for (enum diff_side side = 0; side < DIFF_SIDES; side++)
        comparison->sides[side] = (struct diff_side_facts){.run_count = comparison->sides[side].run_count};
    vector_for_each (run, &comparison->runs) {
        const struct profile *profile = run->query->profile;
        struct diff_side_facts *side = &comparison->sides[run->side];
        if (!side->metric) {
            side->metric = run->query->metric;
            side->title = profile_text(profile, profile->run.command ? profile->run.command : profile->run.title);
        }
        side->samples += (double)run->query->samples / run->side_count;
        side->duration_ns += (double)query_duration_ns(run->query) / run->side_count;
        side->rate_hz += profile->quality.rate_hz / run->side_count;
        run->quantum = find_quantum(run->query);
        comparison->exact &= !run->quantum;
        comparison->timed &= (run->query->metric->flags & METRIC_TIMED) != 0;
    }
}

static bool are_sequential(const struct comparison *comparison)
{
    int64_t first[DIFF_SIDES] = {INT64_MAX, INT64_MAX}, last[DIFF_SIDES] = {0};
    vector_for_each (run, &comparison->runs) {
        int64_t start = run->query->profile->run.start_unix_ns;
        if (start <= 0)
            return false;
        first[run->side] = MIN(first[run->side], start);
        last[run->side] = MAX(last[run->side], start);
    }
    return last[DIFF_BASE] < first[DIFF_NEW] || last[DIFF_NEW] < first[DIFF_BASE];
}

static bool same_metric(const struct query_metric *a, const struct query_metric *b)
{
    bool both_cpu = query_metric_is_cpu(a) && query_metric_is_cpu(b);
    return strcmp(a->unit, b->unit) == 0 && (both_cpu || strcmp(a->name, b->name) == 0);
}

/* A level, unlike a flow, does not grow with the length of the recording. */
static bool is_level(const struct query_metric *metric)
{
    return strcmp(metric->name, METRIC_PEAK_BYTES) == 0 || strcmp(metric->name, METRIC_LIVE_BYTES) == 0;
}

static enum diff_scaling choose_scaling(const struct comparison *comparison)
{
    const struct query *first = comparison->runs.items->query;
    const struct query_metric *metric = first->metric;
    bool all_last = true, any_cut = false, all_have_rates = true, rates_differ = false;
    vector_for_each (run, &comparison->runs) {
        const struct profile *profile = run->query->profile;
        if (!same_metric(metric, run->query->metric))
            return DIFF_AS_SHARES;
        all_last &= query_duration_ns(run->query) > 0;
        any_cut |= profile->run.ending == RUN_DETACHED || (profile->quality.unfinished && !profile->run.origin);
        all_have_rates &= profile->quality.rate_hz > 0;
        rates_differ |= profile->quality.rate_hz != first->profile->quality.rate_hz;
    }
    if (all_last && any_cut && !is_level(metric))
        return DIFF_PER_DURATION;
    return all_have_rates && rates_differ && strcmp(metric->name, "samples") == 0 ? DIFF_PER_RATE : DIFF_AS_MEASURED;
}

static double find_scale(const struct comparison *comparison, const struct query *query, double base_total)
{
    const struct diff_side_facts *base = &comparison->sides[DIFF_BASE];
    double scale = pow(10, (double)comparison->runs.items->query->metric->scale - query->metric->scale);
    switch (comparison->scaling) {
    case DIFF_PER_DURATION:
        return scale * base->duration_ns / (double)query_duration_ns(query);
    case DIFF_PER_RATE:
        return scale * base->rate_hz / query->profile->quality.rate_hz;
    case DIFF_AS_SHARES:
        return query->total > 0 && base_total > 0 ? base_total / (double)query->total : scale;
    default:
        return scale;
    }
}

struct error *diff_normalize(struct comparison *comparison)
{
    describe_sides(comparison);
    comparison->scaling = choose_scaling(comparison);
    comparison->sequential = comparison->basis == DIFF_BY_REPEATS && are_sequential(comparison);
    double totals[DIFF_SIDES] = {0};
    vector_for_each (run, &comparison->runs) {
        if (!run->query->metric->part_count)
            return error_create(ERROR_FAILED, "there is nothing to compare: a profile of the %s side is empty",
                                side_names[run->side]);
        totals[run->side] += (double)run->query->total / run->side_count;
    }
    if (!totals[DIFF_BASE] && !totals[DIFF_NEW] && !comparison->exact)
        return error_create(ERROR_FAILED, "there is nothing to compare: no sample is selected on either side");
    vector_for_each (run, &comparison->runs)
        run->scale = find_scale(comparison, run->query, totals[DIFF_BASE]);
    return NULL;
}

/* The figures of each zone: its lengths, and how its time divides into CPU and wait. */
#include "profile/wait.h"
#include "query/numeric/arrays.h"
#include "query/numeric/percentile.h"
#include "query/zones/zones.h"

span_kind_id query_zone_of(const struct query *query, span_kind_id kind)
{
    return query_engine_spans(query->engine)->zone_of_kind[kind];
}

span_kind_id query_find_zone(const struct query *query, const char *name)
{
    for (span_kind_id id = 1; id < query->profile->span_kinds.count; id++)
        if (slice_is(profile_slice(query->profile, query->profile->span_kinds.items[id].name), name))
            return id;
    return 0;
}

struct tally_row {
    int64_t start_ns, end_ns, before_ns, value_ns;
};

/* One thread's rows of one metric, in order and apart, with their running sum. */
struct time_tally {
    VECTOR(struct tally_row) rows;
    size_t near; /* where the last search ended */
};

/* Divides the time of spans into CPU and wait. */
struct zone_splitter {
    const struct profile *profile;
    enum zone_split basis;

    /* Two for each thread: single rows, and then sums of short waits, which may overlap those. */
    struct time_tally *tallies;
    size_t count;
};

static int compare_rows(const void *left, const void *right)
{
    return COMPARE(((const struct tally_row *)left)->start_ns, ((const struct tally_row *)right)->start_ns);
}

/* A row that overlaps the one before it is pressed into the time that is left. */
static void sum_up(struct time_tally *tally)
{
    vector_sort(&tally->rows, compare_rows);
    int64_t sum_ns = 0, end_ns = INT64_MIN;
    vector_for_each (row, &tally->rows) {
        row->start_ns = MAX(row->start_ns, end_ns);
        end_ns = row->end_ns = MAX(row->end_ns, row->start_ns);
        row->before_ns = sum_ns;
        sum_ns += row->value_ns;
    }
}

static const struct metric *find_timed(const struct profile *profile, const char *name)
{
    const struct metric *metric = profile_find_metric(profile, name);
    bool serves = metric && (metric->flags & METRIC_TIMED) && !metric->scale &&
                  slice_is(profile_slice(profile, metric->unit), UNIT_NANOSECONDS);
    return serves ? metric : NULL;
}

/* With a thread of 0, for all. */
static void zone_splitter_init(struct zone_splitter *splitter, const struct profile *profile, thread_id only_thread)
{
    /* Estimated waits are not where they happened, and samples are. */
    const struct metric *waits = find_timed(profile, METRIC_NAME_WAIT);
    bool counts_waits = waits && !(waits->flags & METRIC_ESTIMATED);
    const struct metric *metric = counts_waits ? waits : find_timed(profile, "cpu");
    *splitter = (struct zone_splitter){profile};
    if (!metric)
        return;
    splitter->basis = counts_waits ? ZONE_SPLIT_MEASURED : ZONE_SPLIT_ESTIMATED;
    splitter->count = 2 * profile->threads.count;
    splitter->tallies = memory_new_array(struct time_tally, splitter->count);
    for (size_t index = 0; index < metric->row_count; index++) {
        struct row row = metric_row(metric, index);
        if (row.value <= 0 || (only_thread && row.thread != only_thread))
            continue;
        int64_t length_ns = metric->flags & METRIC_INTERVALS ? MIN(row.value, PROFILE_MAX_TIME_NS) : 0;
        struct time_tally *tally = &splitter->tallies[2 * (size_t)row.thread + (row.samples > 1)];
        vector_push(&tally->rows, (struct tally_row){row.time_ns, row.time_ns + length_ns, 0, row.value});
    }
    for (size_t i = 0; i < splitter->count; i++)
        sum_up(&splitter->tallies[i]);
}

static void zone_splitter_deinit(struct zone_splitter *splitter)
{
    for (size_t i = 0; i < splitter->count; i++)
        vector_deinit(&splitter->tallies[i].rows);
    memory_free(splitter->tallies);
}

/* How many rows start before `time_ns`. */
static inline size_t count_before(struct time_tally *tally, int64_t time_ns)
{
    const struct tally_row *rows = tally->rows.items;
    size_t low = tally->near, high = tally->rows.count;
    if ((!low || rows[low - 1].start_ns < time_ns) && (low == high || rows[low].start_ns >= time_ns))
        return low;
    return tally->near = partition_point(at, 0, high, rows[at].start_ns < time_ns);
}

static inline int64_t sum_until(struct time_tally *tally, int64_t time_ns)
{
    size_t count = count_before(tally, time_ns);
    if (!count)
        return 0;
    const struct tally_row *row = &tally->rows.items[count - 1];
    return row->before_ns + row->value_ns - MAX(row->end_ns - time_ns, 0);
}

/* The wait or CPU time in a span. Samples make it more than the span's length at times, so sum it first. */
static int64_t zone_splitter_measure(struct zone_splitter *splitter, const struct span *span)
{
    if (!splitter->tallies)
        return 0;
    struct time_tally *single = &splitter->tallies[2 * (size_t)span->thread], *summed = single + 1;
    int64_t end_ns = span_end_ns(span);
    int64_t until_end_ns = sum_until(single, end_ns) + sum_until(summed, end_ns);
    return until_end_ns - sum_until(single, span->start_ns) - sum_until(summed, span->start_ns);
}

/* Divides `length_ns`, of spans in which `measured_ns` was found. */
static void zone_splitter_divide(const struct zone_splitter *splitter, int64_t length_ns, int64_t measured_ns,
                                 int64_t *cpu_ns, int64_t *wait_ns)
{
    measured_ns = MIN(measured_ns, length_ns);
    *wait_ns = splitter->basis == ZONE_SPLIT_MEASURED ? measured_ns : length_ns - measured_ns;
    *cpu_ns = length_ns - *wait_ns;
    if (splitter->basis == ZONE_SPLIT_NONE)
        *cpu_ns = *wait_ns = 0;
}

bool query_span_split(const struct query *query, const struct span *span, int64_t *cpu_ns, int64_t *wait_ns)
{
    CLEANUP(zone_splitter_deinit) struct zone_splitter splitter;
    zone_splitter_init(&splitter, query->profile, span->thread);
    zone_splitter_divide(&splitter, span->duration_ns, zone_splitter_measure(&splitter, span), cpu_ns, wait_ns);
    return splitter.basis != ZONE_SPLIT_NONE && span_ending_thread(query->profile, span) == span->thread;
}

/* A zone while its spans are being gone through. */
struct zone_sums {
    struct zone_cost cost;
    VECTOR(int64_t) lengths;
    double sum_ns;
    int64_t split_ns, measured_ns;
    uint32_t open; /* instances around the span in hand */
};

static inline void offer_slowest(struct zone_cost *cost, const struct span *spans, uint32_t index)
{
    size_t at = cost->slowest_count;
    if (at < ZONE_SLOWEST_KEPT)
        cost->slowest_count++;
    else if (spans[cost->slowest[--at]].duration_ns >= spans[index].duration_ns)
        return;
    for (; at && spans[cost->slowest[at - 1]].duration_ns < spans[index].duration_ns; at--)
        cost->slowest[at] = cost->slowest[at - 1];
    cost->slowest[at] = index;
}

static void add_instance(struct zone_sums *sums, struct zone_splitter *splitter, uint32_t index, bool is_detached)
{
    const struct profile *profile = splitter->profile;
    const struct span *span = &profile->spans.items[index];
    vector_push(&sums->lengths, span->duration_ns);
    offer_slowest(&sums->cost, profile->spans.items, index);
    sums->sum_ns += (double)span->duration_ns;
    sums->cost.self_ns = saturating_add(sums->cost.self_ns, span->duration_ns);
    if (sums->open && !is_detached)
        return;
    sums->cost.total_ns = saturating_add(sums->cost.total_ns, span->duration_ns);
    if (is_detached && span_ending_thread(profile, span) != span->thread)
        return;
    sums->split_ns = saturating_add(sums->split_ns, span->duration_ns);
    sums->measured_ns = saturating_add(sums->measured_ns, zone_splitter_measure(splitter, span));
}

static void add_spans(const struct query *query, struct zone_sums *zones, struct zone_splitter *splitter)
{
    const struct span_index *index = query_engine_spans(query->engine);
    const struct span_nesting *nesting = &index->nesting;
    CLEANUP(vector_deinit) VECTOR(struct zone_sums *) open = {0}; /* NULL for a span that does not count */
    for (size_t at = 0; at < query->profile->spans.count; at++) {
        const struct span *span = &query->profile->spans.items[nesting->order[at]];
        struct zone_sums *sums = query_keeps_span(query, span) ? &zones[index->zone_of_kind[span->kind]] : NULL;
        bool is_detached = nesting->depths[at] == SPAN_DETACHED;
        for (; open.count > nesting->depths[at]; open.count--)
            if (*vector_last(&open))
                (*vector_last(&open))->open--;
        if (sums)
            add_instance(sums, splitter, nesting->order[at], is_detached);
        if (is_detached)
            continue;
        struct zone_sums *parent = open.count ? *vector_last(&open) : NULL;
        if (parent)
            parent->cost.self_ns = saturating_subtract(parent->cost.self_ns, span->duration_ns);
        if (sums)
            sums->open++;
        vector_push(&open, sums);
    }
}

static void find_percentiles(struct zone_cost *cost, int64_t *lengths, size_t count)
{
    const struct {
        uint32_t millionths;
        int64_t *length_ns;
    } wanted[] = {{500000, &cost->p50_ns},
                  {900000, &cost->p90_ns},
                  {990000, &cost->p99_ns},
                  {999000, &cost->p999_ns},
                  {1000000, &cost->max_ns}};
    cost->min_ns = lengths[0];
    for (size_t i = 0; i < count; i++)
        cost->min_ns = MIN(cost->min_ns, lengths[i]);
    for (size_t i = 0, first = 0; i < ARRAY_COUNT(wanted); i++) {
        size_t rank = percentile_rank(count, wanted[i].millionths);
        *wanted[i].length_ns = select_rank(lengths + first, count - first, rank - first);
        first = rank;
    }
}

static int compare_zones(const void *left, const void *right)
{
    const struct zone_cost *a = left, *b = right;
    return COMPARE(b->total_ns, a->total_ns) ?: strcmp(a->name, b->name) ?: COMPARE(a->zone, b->zone);
}

void query_zone_costs(const struct query *query, struct zone_table *table)
{
    const struct profile *profile = query->profile;
    *table = (struct zone_table){0};
    if (!profile->spans.count)
        return;
    CLEANUP(zone_splitter_deinit) struct zone_splitter splitter;
    zone_splitter_init(&splitter, profile, 0);
    table->split = splitter.basis;
    AUTO_FREE struct zone_sums *zones = memory_new_array(struct zone_sums, profile->span_kinds.count);
    add_spans(query, zones, &splitter);

    for (span_kind_id id = 0; id < profile->span_kinds.count; id++) {
        struct zone_sums *sums = &zones[id];
        struct zone_cost *cost = &sums->cost;
        if (!sums->lengths.count)
            continue;
        cost->zone = id;
        cost->name = profile_text(profile, profile->span_kinds.items[id].name);
        cost->category = profile->span_kinds.items[id].category;
        cost->count = sums->lengths.count;
        cost->mean_ns = (int64_t)(sums->sum_ns / (double)cost->count + 0.5);
        /* Zones cross the edges of frames, and so are not their children. */
        if (span_kind_is_frame(profile, id))
            cost->self_ns = 0;
        find_percentiles(cost, sums->lengths.items, sums->lengths.count);
        zone_splitter_divide(&splitter, sums->split_ns, sums->measured_ns, &cost->cpu_ns, &cost->wait_ns);
        vector_deinit(&sums->lengths);
        vector_push(&table->zones, *cost);
    }
    vector_sort(&table->zones, compare_zones);
}

void zone_table_deinit(struct zone_table *table)
{
    vector_deinit(&table->zones);
}

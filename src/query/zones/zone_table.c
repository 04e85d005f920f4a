#include "query/numeric/percentile.h"
#include "query/select/span_index.h"
#include "query/zones/zone_split.h"

const char *const zone_order_names[ZONE_ORDER_COUNT + 1] = {"total", "self", "count", "mean", "p50", "p99",
                                                            "p999",  "max",  "cpu",   "wait", "name"};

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
    zone_table_sort(table, ZONE_BY_TOTAL);
}

void zone_table_deinit(struct zone_table *table)
{
    vector_deinit(&table->zones);
}

struct ranked_zone {
    int64_t key;
    struct zone_cost cost;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_zone *a = left, *b = right;
    return COMPARE(b->key, a->key) ?: strcmp(a->cost.name, b->cost.name) ?: COMPARE(a->cost.zone, b->cost.zone);
}

void zone_table_sort(struct zone_table *table, enum zone_order order)
{
    CLEANUP(vector_deinit) VECTOR(struct ranked_zone) ranked = {0};
    vector_for_each (cost, &table->zones) {
        const int64_t keys[ZONE_ORDER_COUNT] = {cost->total_ns, cost->self_ns, (int64_t)cost->count, cost->mean_ns,
                                                cost->p50_ns,   cost->p99_ns,  cost->p999_ns,        cost->max_ns,
                                                cost->cpu_ns,   cost->wait_ns};
        vector_push(&ranked, (struct ranked_zone){keys[order], *cost});
    }
    vector_sort(&ranked, compare_ranked);
    for (size_t i = 0; i < ranked.count; i++)
        table->zones.items[i] = ranked.items[i].cost;
}

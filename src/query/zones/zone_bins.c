/* One zone's instances, by length and over time. */
#include <math.h>

#include "query/zones/zones.h"

void query_zone_instances(const struct query *query, span_kind_id zone, u32_vector *instances)
{
    const span_kind_id *zone_of_kind = query_engine_spans(query->engine)->zone_of_kind;
    const struct span *spans = query->profile->spans.items;
    instances->count = 0;
    for (size_t index = 0; index < query->profile->spans.count; index++)
        if (zone_of_kind[spans[index].kind] == zone && query_keeps_span(query, &spans[index]))
            vector_push(instances, (uint32_t)index);
}

static inline void add_to_bin(struct zone_bin *bin, const struct span *spans, uint32_t index)
{
    if (!bin->count++ || spans[index].duration_ns > spans[bin->slowest].duration_ns)
        bin->slowest = index;
}

/* Each bin is a constant factor wider than the one before, and at least a nanosecond. */
static void lay_out_bins(int64_t least_ns, int64_t most_ns, size_t limit, zone_bins *bins)
{
    for (int64_t from_ns = least_ns; from_ns <= most_ns; from_ns = vector_last(bins)->to_ns) {
        double base = (double)MAX(from_ns, 1), left = (double)(limit - bins->count);
        int64_t to_ns = left > 1 ? (int64_t)(base * pow((double)(most_ns + 1) / base, 1 / left) + 0.5) : most_ns + 1;
        vector_push(bins, (struct zone_bin){from_ns, MAX(to_ns, from_ns + 1)});
    }
}

void zone_histogram(const struct profile *profile, const u32_vector *instances, size_t limit, zone_bins *bins)
{
    const struct span *spans = profile->spans.items;
    int64_t least_ns = INT64_MAX, most_ns = -1;
    vector_for_each (index, instances) {
        least_ns = MIN(least_ns, spans[*index].duration_ns);
        most_ns = MAX(most_ns, spans[*index].duration_ns);
    }
    bins->count = 0;
    lay_out_bins(least_ns, most_ns, MAX(limit, 1), bins);
    vector_for_each (index, instances) {
        struct zone_bin *bin = bins->items;
        for (size_t count = bins->count; count > 1; count -= count / 2)
            bin += bin[count / 2].from_ns <= spans[*index].duration_ns ? count / 2 : 0;
        add_to_bin(bin, spans, *index);
    }
}

void zone_series(const struct profile *profile, const u32_vector *instances, int64_t from_ns, int64_t to_ns,
                 size_t count, zone_bins *bins)
{
    bins->count = 0;
    if (to_ns <= from_ns || !count)
        return;
    const double width_ns = ((double)to_ns - (double)from_ns) / (double)count;
    for (size_t i = 0; i < count; i++)
        vector_push(bins, (struct zone_bin){from_ns + (int64_t)(width_ns * (double)i),
                                            from_ns + (int64_t)(width_ns * (double)(i + 1))});
    vector_for_each (index, instances) {
        int64_t start_ns = profile->spans.items[*index].start_ns - profile->run.start_ns;
        if (start_ns < from_ns || start_ns >= to_ns)
            continue;
        size_t bin = (size_t)(((double)start_ns - (double)from_ns) / width_ns);
        add_to_bin(&bins->items[MIN(bin, count - 1)], profile->spans.items, *index);
    }
}

/* How often a call was made, over time. */
#include "query/numeric/buckets.h"
#include "query/traced/calls.h"

struct buckets {
    double *counts;
    double from_ns, width_ns; /* on the profile's clock */
    size_t count;
};

static void spread(const struct buckets *buckets, int64_t start_ns, int64_t duration_ns, int64_t calls)
{
    double start = ((double)start_ns - buckets->from_ns) / buckets->width_ns;
    double length = (double)MAX(duration_ns, 1) / buckets->width_ns;
    buckets_spread(buckets->counts, buckets->count, 1, start, start + length, (double)calls / length);
}

/* Returns how many calls the rows stand for. */
static int64_t place_rows(const struct query *query, span_kind_id kind, const struct buckets *buckets)
{
    const struct profile *profile = query->profile;
    const struct metric *metric = profile_find_metric(profile, METRIC_NAME_CALLS);
    const struct span_kind *wanted = &profile->span_kinds.items[kind];
    const char *key = wanted->category == SPAN_SYSCALL ? LABEL_SYSCALL : LABEL_CALL;
    int64_t total = 0, value;
    for (size_t row = 0; metric && metric->times_ns && row < metric->row_count; row++) {
        if (row_filter_keeps(&query->rows, metric, row, &value) &&
            profile_label_text(profile, metric_row_labels(metric, row), key) == wanted->name) {
            spread(buckets, metric->times_ns[row], 1, value);
            total += value;
        }
    }
    return total;
}

void query_call_rate(const struct query *query, span_kind_id kind, double from_ns, double to_ns, size_t bucket_count,
                     double *counts)
{
    const struct profile *profile = query->profile;
    struct buckets buckets = {counts, (double)profile->run.start_ns + from_ns,
                              MAX(to_ns - from_ns, 1) / (double)bucket_count, bucket_count};
    memset(counts, 0, bucket_count * sizeof *counts);
    int64_t total = 0;
    vector_for_each (sum, &profile->call_sums)
        if (sum->kind == kind && query_keeps_call_sum(query, sum))
            total = saturating_add(total, sum->count);
    if (place_rows(query, kind, &buckets) == total)
        return;
    memset(counts, 0, bucket_count * sizeof *counts);
    vector_for_each (sum, &profile->call_sums)
        if (sum->kind == kind && query_keeps_call_sum(query, sum))
            spread(&buckets, sum->start_ns, sum->duration_ns, sum->count);
}

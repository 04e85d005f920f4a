#include "http/server/core/statistics.h"

#include <inttypes.h>

static const int64_t bucket_limits_ms[] = {1, 5, 25, 100, 500, 2500, 10000};

struct request_tally {
    const char *method, *route;
    unsigned status;
    int64_t count, duration_ns;
    int64_t within[ARRAY_COUNT(bucket_limits_ms)];
};

void statistics_deinit(struct statistics *statistics)
{
    vector_deinit(&statistics->requests);
}

static struct request_tally *find_tally(struct statistics *statistics, struct request_tally wanted)
{
    vector_for_each (tally, &statistics->requests)
        if (tally->route == wanted.route && tally->method == wanted.method && tally->status == wanted.status)
            return tally;
    vector_push(&statistics->requests, wanted);
    return vector_last(&statistics->requests);
}

void statistics_count_request(struct statistics *statistics, const char *method, const char *route, unsigned status,
                              int64_t duration_ns)
{
    pthread_mutex_lock(&statistics->lock);
    struct request_tally *tally = find_tally(statistics, (struct request_tally){method, route, status});
    tally->count++;
    tally->duration_ns += duration_ns;
    for (size_t i = 0; i < ARRAY_COUNT(bucket_limits_ms); i++)
        tally->within[i] += duration_ns <= bucket_limits_ms[i] * NS_PER_MS;
    pthread_mutex_unlock(&statistics->lock);
}

void statistics_write_value(struct buffer *out, const char *name, const char *type, const char *help, int64_t value)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n%s %" PRId64 "\n", name, help, name, type, name, value);
}

#define REQUESTS "sear_request_duration_seconds"

static void write_tally(struct buffer *out, const struct request_tally *tally)
{
    AUTO_FREE char *labels =
        string_printf("method=\"%s\",route=\"%s\",status=\"%u\"", tally->method, tally->route, tally->status);
    for (size_t i = 0; i < ARRAY_COUNT(bucket_limits_ms); i++)
        buffer_printf(out, REQUESTS "_bucket{%s,le=\"%g\"} %" PRId64 "\n", labels, (double)bucket_limits_ms[i] / 1000,
                      tally->within[i]);
    buffer_printf(out, REQUESTS "_bucket{%s,le=\"+Inf\"} %" PRId64 "\n", labels, tally->count);
    buffer_printf(out, REQUESTS "_sum{%s} %.6f\n", labels, (double)tally->duration_ns / NS_PER_SECOND);
    buffer_printf(out, REQUESTS "_count{%s} %" PRId64 "\n", labels, tally->count);
}

void statistics_write(struct statistics *statistics, struct buffer *out)
{
    statistics_write_value(out, "sear_uploads_total", "counter", "Profiles stored.", statistics->stored_profiles);
    statistics_write_value(out, "sear_uploaded_bytes_total", "counter", "Their size as stored.",
                           statistics->stored_bytes);
    statistics_write_value(out, "sear_comparisons_total", "counter", "Scheduled profiles compared.",
                           statistics->comparisons);
    statistics_write_value(out, "sear_flagged_total", "counter", "Those that changed.", statistics->flagged_profiles);
    statistics_write_value(out, "sear_webhooks_total", "counter", "Webhooks delivered.", statistics->webhooks);
    statistics_write_value(out, "sear_job_failures_total", "counter", "Failed attempts at background work.",
                           statistics->failed_jobs);
    buffer_append_string(out, "# HELP " REQUESTS " From a request's first line to its answer.\n"
                              "# TYPE " REQUESTS " histogram\n");
    pthread_mutex_lock(&statistics->lock);
    vector_for_each (tally, &statistics->requests)
        write_tally(out, tally);
    pthread_mutex_unlock(&statistics->lock);
}

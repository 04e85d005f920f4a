/* What this process has done, for Prometheus. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/vector.h"

/* Initialize `lock`, and leave the rest zero. */
struct statistics {
    pthread_mutex_t lock;
    VECTOR(struct request_tally) requests;
    atomic_llong stored_profiles, stored_bytes, comparisons, flagged_profiles, webhooks, failed_jobs;
};

void statistics_deinit(struct statistics *statistics);

/* `method` and `route` are constants of the table of routes. */
void statistics_count_request(struct statistics *statistics, const char *method, const char *route, unsigned status,
                              int64_t duration_ns);

/* Both append Prometheus's text format. */
void statistics_write(struct statistics *statistics, struct buffer *out);
void statistics_write_value(struct buffer *out, const char *name, const char *type, const char *help, int64_t value);

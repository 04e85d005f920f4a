/* What this process has done, for Prometheus. Thread-safe. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/vector.h"

/* Start with STATISTICS_EMPTY. */
struct statistics {
    pthread_mutex_t lock;
    VECTOR(struct request_tally) requests;
    atomic_llong stored_profiles, stored_bytes, comparisons, flagged_profiles, webhooks, failed_jobs;
};

#define STATISTICS_EMPTY                                                                                               \
    {                                                                                                                  \
        PTHREAD_MUTEX_INITIALIZER                                                                                      \
    }

void statistics_deinit(struct statistics *statistics);

/* `method` and `route` are constants of the table of routes. */
void statistics_count_request(struct statistics *statistics, const char *method, const char *route, unsigned status,
                              int64_t duration_ns);

/* Both append Prometheus's text format. */
void statistics_write(struct statistics *statistics, struct buffer *out);
void statistics_write_gauge(struct buffer *out, const char *name, const char *help, int64_t value);
